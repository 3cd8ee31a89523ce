"""What CXR-QBA's tab says."""

import pytest

import backend
from components.tabs.cxr_qba import collection, report


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"report": "Left pleural effusion."}, "Its <b>1 observation</b> gives <b>"),
        ({"report": "A prominent thymus."}, "1 observation (grey) matches no known finding."),
        ({"report": "No pneumothorax."}, "names no region limits every question to B."),
        ({"fault": "negation"}, "answers contradict the report (grade D)."),
    ],
)
def test_the_sentence_fits_the_graph(settings, words):
    assert words in report.VIEW.say(backend.run("cxr-qba.report", **settings))


def test_one_report_is_singular():
    result = backend.run("cxr-qba.collection", limit=1, readers="rules")
    assert collection.VIEW.say(result).startswith("1 report gives ")
