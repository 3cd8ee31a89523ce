"""What HaDola's tab says, and which settings a file makes void."""

import re

import backend
from backend.engines.hadola.spec import PAPER
from components.tabs.hadola import funnel


def test_the_sentence_counts_the_digits_in_the_picture():
    result = backend.run("hadola.funnel", rounds=2)
    fates = [row["fate"] for row in result.tables["drawn"]]
    assert f"keeps <b>{fates.count('kept')} of {len(fates)} digits</b>" in funnel.VIEW.say(result)


def test_the_bars_of_right_labels_are_the_results_own():
    result = backend.run("hadola.funnel", rounds=2)
    widths = re.findall(r'<rect width="(\d+)%"', funnel.VIEW.panels[1].draw(result))
    shares = result.metrics["kept_right"], result.metrics["dropped_right"]
    assert list(map(int, widths)) == [round(100 * share) for share in shares]


def test_an_undefined_share_is_a_dash():
    result = backend.run("hadola.funnel", rounds=2)
    empty = result.model_copy(update={"metrics": result.metrics | {"kept": None}})
    assert "the gates keep <b>–</b>" in funnel.VIEW.say(empty)


def test_no_simulated_doubt_reaches_a_file():
    file = PAPER.assets / "template.csv"
    usual, doubtful = (backend.run("hadola.train", input=file, rounds=1, doubt=d) for d in (1, 2))
    assert usual.metrics == doubtful.metrics


def test_a_check_on_a_small_file_says_what_share_of_the_labels_it_really_used():
    template = PAPER.assets / PAPER.experiment("claim").input.template
    notes = backend.run("hadola.claim", input=template, items=2).notes
    assert "HaDola gets the labels of 10 of the 30 training texts, which is 33%." in notes
