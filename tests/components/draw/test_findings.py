import json
import re

import pytest

from backend.core import catalog, recorded
from backend.core.contract.results import Result
from components.draw import charts, findings
from components.export import formats, scoreboard
from components.page import placement

PAPER = catalog.paper("polyshap")
VIEW = placement.view("polyshap.claim").view
HOSTILE = "<img src=x onerror=alert(1)>"


def edited(change):
    content = json.loads(recorded.read(PAPER, "polyshap.claim").to_json())
    change(content)
    return Result.from_json(json.dumps(content))


def headline(result):
    return findings.cards(result, PAPER.findings[:1])


def place(card, part):
    style = re.search(f'class="pp-{part}" style="([^"]*)"', card)[1]
    return [float(share) / 100 for share in re.findall(r"([\d.]+)%", style)]


def test_the_plot_puts_each_mark_where_its_axis_says():
    numbers = {"effect": -0.2, "low": -0.8, "high": 0.4, "margin": 0.1}
    card = headline(edited(lambda content: content["claims"][0].update(numbers)))
    assert "<span>-1: against the finding</span>" in card
    assert place(card, "point") == pytest.approx([0.4])
    assert place(card, "reach") == pytest.approx([0.1, 0.3])
    assert place(card, "margin") == pytest.approx([0.45, 0.45])


def test_a_test_of_equality_has_no_side_that_favours_it():
    card = headline(edited(lambda content: content["claims"][0].update(kind="equivalence")))
    assert "favour" not in card
    assert "against the finding" not in card


@pytest.mark.parametrize("paper", catalog.PAPERS)
def test_the_headlines_rival_has_the_colour_of_a_baseline(paper):
    result = recorded.read(catalog.paper(paper), f"{paper}.claim")
    dots = placement.view(result.experiment).view.panels[1].draw(result).data
    colours = {
        row["method"]: dot.marker.color
        for row, dot in zip(result.tables["methods"], dots, strict=True)
    }
    assert colours[result.claims[0].baseline] == charts.BASELINE


def test_a_count_of_outcomes_cannot_be_taken_for_the_number_of_a_finding():
    for paper in catalog.papers():
        result = recorded.read(paper, f"{paper.id}.claim")
        assert not re.search(r"\d", placement.view(result.experiment).view.say(result))


def test_a_change_that_alters_the_outcome_is_named():
    def change(content):
        content["tables"]["sensitivity"][1].update(outcome="undecided")

    assert "It would be “undecided” at twice the margin." in headline(edited(change))


def test_a_failed_control_is_the_reason_given():
    def change(content):
        content["tables"]["controls"][0]["passed"] = False
        content["claims"][0]["outcome"] = "not testable here"

    result = edited(change)
    assert "The positive control did not pass" in headline(result)
    assert "1 of 2 controls passed" in findings.checks(result)


def test_a_result_from_before_findings_has_its_effect_and_no_outcome():
    result = edited(lambda content: content.pop("claims"))
    assert result.claims == []
    assert "No outcome" in headline(result)
    assert "the effect is <b>+" in VIEW.say(result)


def test_an_edited_file_stays_text():
    def change(content):
        content["claims"][0].update(dict.fromkeys(("statement", "baseline", "metric"), HOSTILE))
        content["tables"]["controls"][0]["compares"] = HOSTILE
        content["tables"]["sensitivity"][0]["change"] = HOSTILE

    assert HOSTILE not in formats.report(VIEW, edited(change))


def test_people_see_sentences_and_outcomes_and_never_a_verdict():
    papers = catalog.papers()
    shown = [scoreboard.section(papers), scoreboard.markdown(scoreboard.rows(papers))]
    for paper in papers:
        result = recorded.read(paper, f"{paper.id}.claim")
        shown.append(placement.view(result.experiment).view.say(result))
        assert "No outcome" not in shown[-1]
        (line,) = (line for line in shown[1].splitlines() if line.startswith(f"| {paper.short} |"))
        assert paper.findings[0].statement in line
        assert paper.findings[0].theirs in line
    assert not re.search("reversed|unresolved|>holds", " ".join(shown), re.IGNORECASE)
