import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import matthews_corrcoef

import backend
from backend.core import recorded
from backend.core.contract.errors import InputError
from backend.core.models import generation
from backend.core.stats import pairing
from backend.engines.cxr_qba import agreement, exporting, method, prompting, reports, rules
from backend.engines.cxr_qba.observations import GraphObservation
from backend.engines.cxr_qba.rules import FindingMention, ReportSentence
from backend.engines.cxr_qba.spec import GRADES, PAPER
from backend.engines.cxr_qba.vocabulary import FINDINGS, REGIONS, ancestors
from tests.engines.results import saved_file

SENTENCES = sorted(
    {s.text for one in reports.model_written() for s in one.sentences if s.has_observations}
)


def mentions_of(report):
    sentences = rules.sentences(report)
    return [(s, rules.mentions(s.text) if s.has_observations else []) for s in sentences]


def graph_of(report):
    return method.scene_graph(mentions_of(report))


def study(report):
    graph, pairs = method.build_study(mentions_of(report), pairing.stream(0, "extras"))
    return exporting.study_tables(rules.sentences(report), graph, pairs)


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("No effusion or pneumothorax.", ["no pleural effusion", "no pneumothorax"]),
        ("No change in the effusion.", ["pleural effusion"]),
        ("Cannot exclude pneumonia.", ["possible pneumonia"]),
        ("Pneumonia is not excluded.", ["possible pneumonia"]),
        ("No edema, but mild atelectasis.", ["no edema", "mild atelectasis"]),
        ("Consolidation without effusion.", ["consolidation", "no pleural effusion"]),
        ("The pneumothorax has resolved.", ["no pneumothorax"]),
        ("The heart is not enlarged.", ["no cardiomegaly"]),
        ("Heart size is normal.", ["no cardiomegaly"]),
        ("Small pericardial effusion.", ["small pericardial effusion"]),
    ],
)
def test_what_a_sentence_says(sentence, expected):
    assert [one.name for one in graph_of(sentence) if one.sentences] == expected


def test_each_finding_gets_its_own_side_and_an_explanation_its_parents():
    found = graph_of("Right basilar opacity, likely atelectasis, and a left apical nodule.")[:3]
    assert [(one.id, one.regions) for one in found] == [
        ("O01", ["right base"]),
        ("O01.01", ["right base"]),
        ("O02", ["left apex"]),
    ]


def test_swapping_the_sides_mirrors_the_boxes():
    (x1, y1, x2, y2), left = (
        study(f"A {side} apical nodule.")["observations"][0]["localization"][0]
        for side in ("right", "left")
    )
    assert left == [400 - x2, y1, 400 - x1, y2]
    assert x2 < 200


def test_only_what_is_present_spreads_upwards():
    present, absent = (graph_of(f"{word} left basilar atelectasis.")[0] for word in ("Some", "No"))
    assert (present.entities, absent.entities) == (["atelectasis", "lung opacity"], ["atelectasis"])
    assert (
        present.lies_in("left lung"),
        present.lies_in("right lung"),
        absent.lies_in("left lung"),
    ) == (True, False, False)


def test_the_trees_have_no_cycle_and_each_box_lies_in_the_picture():
    assert all(ancestors(name, REGIONS)[-1:] in ([], ["chest"]) for name in REGIONS)
    assert all(len(ancestors(name, FINDINGS)) < 3 for name in FINDINGS)
    assert all(
        0 <= x1 < x2 <= 400 and 0 <= y1 < y2 <= 400
        for x1, y1, x2, y2 in (r.box for r in REGIONS.values())
    )


@given(st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=4))
def test_every_answer_comes_from_the_graph(sentences):
    found = study("INDICATION: Cough. FINDINGS: " + " ".join(sentences))
    nodes = {row["id"]: row for row in found["observations"]}
    pairs = {row["id"]: row for row in found["questions"]}
    assert (len(nodes), len(pairs)) == (len(found["observations"]), len(found["questions"]))
    assert all(one["parent"] in (None, *nodes) for one in nodes.values())
    for name, pair in pairs.items():
        assert pair["answer"][0]["type"] == "main_answer"
        for part in pair["answer"]:
            assert set(map(tuple, part["boxes"])) == {
                tuple(box) for node in part["observations"] for box in nodes[node]["localization"]
            }
            assert set(part["tags"]) == {
                tag for node in part["observations"] for tag in nodes[node]["obs_entities"]
            }
        if name.startswith("is_normal"):
            said = {
                one["answer"][0]["text"]
                for one in (pair, pairs[name.replace("normal", "abnormal", 1)])
            }
            assert said in ({"Yes.", "No."}, {"Possibly."})
    assert all(
        one in exporting.at_least(pairs.values(), "B")
        for one in exporting.at_least(pairs.values(), "A")
    )


def test_a_report_copied_from_a_pdf_reads_as_if_typed():
    copied = "Left eﬀusion. Hyper\u00adinﬂated\u200b lungs. Ground\u2010glass opacity."
    assert study(copied) == study("Left effusion. Hyperinflated lungs. Ground-glass opacity.")


def test_no_report_is_asked_one_question_twice():
    for report in reports.model_written():
        text = " ".join(sentence.text for sentence in report.sentences)
        asked = [one["question"] for one in study(text)["questions"]]
        assert len(set(asked)) == len(asked)


def test_all_27_templates_are_asked():
    asked = {
        one["id"] for one in study("INDICATION: Pain. FINDINGS: A pacemaker. Edema.")["questions"]
    }
    twice = ("describe_all", "describe_abnormal", "is_abnormal", "is_normal", "describe_device")
    kinds = {
        (name, bool(subject) and name in twice)
        for name, _, subject in (one.partition(":") for one in asked)
    }
    assert len(kinds) == 27


@given(st.lists(st.sampled_from(GRADES), min_size=1), st.sampled_from(GRADES))
def test_a_further_criterion_never_raises_a_grade(grades, further):
    assert GRADES.index(method.worst([*grades, further])) == max(
        map(GRADES.index, [method.worst(grades), further])
    )


@pytest.mark.parametrize(
    ("changed", "sentence", "graded"),
    [
        ({}, "Left edema.", {}),
        ({"regions": []}, "Left edema.", {"regions": "B"}),
        ({"finding": None}, "Left edema.", {"findings": "B", "entailment": "B"}),
        (
            {"finding": None, "regions": [], "wording": "new lump"},
            "Edema.",
            dict.fromkeys(("findings", "regions", "name", "localisation", "entailment"), "B"),
        ),
        ({"changes": ["new"]}, "New left edema since XXXX.", {"change": "A"}),
        ({"issue": "not interpretable"}, "Left edema.", {"extraction": "C"}),
        ({}, "Right edema.", {"entailment": "C"}),
        ({}, "No left edema.", {"entailment": "D"}),
    ],
)
def test_each_fault_has_its_grade(changed, sentence, graded):
    said = {
        "wording": "edema",
        "finding": "edema",
        "positive": True,
        "side": "left",
        "regions": ["left lung"],
    }
    one = GraphObservation(
        "O01", FindingMention(**said | changed), [ReportSentence("S01", "findings", sentence)]
    )
    grades = method.observation_grades(one) | {"entailment": method.entailment(one)}
    assert {name: grade for name, grade in grades.items() if grade != "A++"} == graded


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=2))
@pytest.mark.filterwarnings("ignore:A single label")
def test_mcc_is_scikit_learns(pairs):
    found, truth = np.array(pairs).T
    assert agreement.mcc(found, truth) == pytest.approx(matthews_corrcoef(truth, found))


def test_each_of_the_models_answers_keeps_its_own_findings_side():
    sentence = "Left effusion and right basilar atelectasis, but the heart size is normal."
    effusion = prompting.mention(sentence, "pleural effusion", "possible")
    assert (effusion.positive, effusion.certainty, effusion.side) == (True, "uncertain", "left")
    atelectasis = prompting.mention(sentence, "atelectasis", "absent")
    assert (atelectasis.positive, atelectasis.side) == (False, "right")


def test_a_shared_prefix_changes_no_answer(tiny_gpt2):
    prefix, tails = [3, 4, 5], [[6], [7, 8, 9]]
    *_, last = generation.decode(tiny_gpt2, tails, max_tokens=5, prefix=prefix)
    assert last.completions == generation.complete(tiny_gpt2, [prefix + t for t in tails], 5)


def test_the_model_reads_a_plain_sentence():
    result = backend.run("cxr-qba.report", report="No pneumothorax.", extractor="model")
    assert result.tables["observations"][0]["name"] == "no pneumothorax"
    assert result.tables["observations"][0]["from_report"]


def test_unknown_wording_is_mapped_only_if_it_is_near():
    found = [
        backend.run("cxr-qba.report", report="A broken bone.", threshold=t).tables["observations"][
            0
        ]
        for t in (0.5, 0.95)
    ]
    assert [one["obs_entities"] for one in found] == [["fracture"], []]


def test_a_table_gives_json_and_open_i_gives_no_text(real_data):
    result = backend.run("cxr-qba.collection", input=PAPER.assets / "template.csv", readers="rules")
    lines = zipfile.ZipFile(io.BytesIO(saved_file(result))).read("studies.jsonl").splitlines()
    assert result.metrics["rules"] == pytest.approx(1)
    assert sum(len(json.loads(line)["questions"]) for line in lines) == result.metrics["pairs"]
    assert (
        backend.run("cxr-qba.collection", dataset="open-i", limit=2, readers="rules").tables[
            "files"
        ]
        == []
    )


@pytest.mark.parametrize(
    ("report", "cause"),
    [("INDICATION: Cough.", "no sentence of findings"), ("Edema. " * 101, "over 100 sentences")],
)
def test_a_bad_report_names_its_fault(report, cause):
    with pytest.raises(InputError, match=cause):
        backend.run("cxr-qba.report", report=report)


def test_the_recorded_claim_meets_the_floor():
    full = recorded.read(PAPER, "cxr-qba.claim")
    found = {row["finding"]: row["rules"] for row in full.tables["findings"]}
    assert min(found[name] for name in ("cardiomegaly", "pleural effusion", "atelectasis")) >= 0.7
    assert max(row["reports"] for row in full.tables["findings"]) >= 300
