"""The 27 templates of questions, their answers in parts, and each pair's grade."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from backend.core.contract.results import Record
from backend.engines.cxr_qba import method, reports, rules
from backend.engines.cxr_qba.method import Observation
from backend.engines.cxr_qba.vocabulary import FINDINGS, REGIONS, above, named

CATEGORIES, USUAL_REGIONS, EXTRAS = (
    ("lungs", "pleura", "heart and vessels", "bones"),
    ("right lung", "left lung", "heart"),
    2,
)
_NOT_DISEASE = ("devices", "acquisition", "artifacts")
Group = Sequence[Observation]


@dataclass(frozen=True)
class Question:
    """`verdict` is a templated main answer, and `about` then its details.

    Without one, `about` is the answer.
    """

    id: str
    text: str
    about: Group
    verdict: str = ""
    related: Group = ()


def _category(one: Observation) -> str:
    return FINDINGS[one.said.finding].category if one.said.finding else ""


def _present(group: Group) -> list[Observation]:
    return [one for one in group if one.said.positive]


def _abnormal(group: Group) -> list[Observation]:
    return [one for one in _present(group) if _category(one) not in _NOT_DISEASE]


def _whether(found: Group, opposite: bool = False) -> str:
    if found and all(one.said.certainty == "uncertain" for one in found):
        return "Possibly."
    return "Yes." if bool(found) != opposite else "No."


def _four(
    ids: Sequence[str], subject: str, group: Group, related: Group = ()
) -> Iterator[Question]:
    """Describe it, describe what is wrong, and ask both ways whether anything is."""
    wrong = _abnormal(group)
    yield Question(ids[0], f"Describe {subject}.", group, related=related)
    yield Question(
        ids[1], f"What is abnormal in {subject}?", wrong, "" if wrong else "Nothing.", related
    )
    yield Question(
        ids[2], f"Is anything abnormal in {subject}?", wrong or group, _whether(wrong), related
    )
    yield Question(
        ids[3], f"Is all normal in {subject}?", wrong or group, _whether(wrong, True), related
    )


def _two(ids: Sequence[str], subject: str, group: Group) -> Iterator[Question]:
    yield Question(ids[0], f"Describe any {subject}.", group, "" if group else "None is reported.")
    yield Question(ids[1], f"Are there any {subject}?", group, _whether(_present(group)))


def _of_study(graph: Group) -> Iterator[Question]:
    ids = ("describe_all", "describe_abnormal", "is_abnormal", "is_normal")
    yield from _four(ids, "this study", graph)
    for category in CATEGORIES:
        own = [one for one in graph if _category(one) == category]
        yield from _four([f"{name}:{category}" for name in ids], f"the {category}", own)
    devices, acquisition, artifacts = (
        [one for one in graph if _category(one) == c] for c in _NOT_DISEASE
    )
    yield from _two(("describe_device", "has_devices"), "devices", devices)
    yield from _two(
        ("describe_imaging_artifacts", "has_imaging_artifacts"), "imaging artifacts", artifacts
    )
    yield Question("describe_acquisition", "How was the image taken?", acquisition)


def _of_region(region: str, graph: Group) -> Iterator[Question]:
    own, other = [one for one in graph if one.lies_in(region)], REGIONS[region].other_side
    beside = [one for one in _present(graph) if other and one.lies_in(other) and one not in own]
    ids = ("describe_region", "describe_abnormal_region", "is_abnormal_region", "is_normal_region")
    subject = f"the area of the {region}" if region in CATEGORIES else f"the {region}"
    yield from _four([f"{name}:{region}" for name in ids], subject, own, beside)
    devices = [one for one in own if _category(one) == "devices"]
    yield from _two(
        (f"describe_region_device:{region}", f"has_region_device:{region}"),
        f"devices in the {region}",
        devices,
    )


def _of_finding(name: str, graph: Group) -> Iterator[Question]:
    own, finding = [one for one in graph if name in one.entities], FINDINGS[name]
    found, kind = _present(own), "device" if finding.category == "devices" else "finding"
    akin = [one for one in _present(graph) if _category(one) == finding.category and one not in own]
    places = ", ".join(dict.fromkeys(region for one in found for region in one.said.regions))
    severity = ", ".join(
        dict.fromkeys(filter(None, (one.said.modifiers.get("severity") for one in found)))
    )
    none, unsaid = f"No {name} is reported.", "The report does not say."
    yield Question(
        f"describe_{kind}:{name}", f"Describe the {name}.", own, "" if own else none, akin
    )
    yield Question(f"has_{kind}:{name}", f"Is there any {name}?", own, _whether(found), akin)
    yield Question(
        f"where_is_{kind}:{name}",
        f"Where is the {name}?",
        own,
        f"In the {places}." if places else unsaid if found else none,
    )
    if kind == "finding":
        yield Question(
            f"how_severe_is_finding:{name}",
            f"How severe is the {name}?",
            own,
            f"It is {severity}." if severity else unsaid if found else none,
        )


@functools.cache
def _weights() -> dict[str, float]:
    """Extras favour what is mostly mentioned when present, which adds answers of no."""
    said = Counter(
        (m.finding, m.positive)
        for one in reports.ours()
        for s in one.sentences
        if s.observes
        for m in rules.mentions(s.text)
    )
    return {name: (said[name, True] + 1) / (said[name, False] + 1) for name in FINDINGS}


def ask(
    sentences: Sequence[rules.Sentence], graph: Group, rng: np.random.Generator
) -> list[Question]:
    """About the indication, the study, and the usual, the mentioned and a few further subjects."""
    asked = list(_of_study(graph))
    if indication := " ".join(one.text for one in sentences if one.section == "indication"):
        linked = [one for one in graph if set(one.entities) & set(named(indication))]
        answer = _present(linked) or _abnormal(graph)
        verdict = f"The study shows {', '.join(one.name for one in answer) or 'nothing abnormal'}."
        asked.insert(
            0, Question("indication", f"Indication: {indication}", linked or answer, verdict)
        )
    findings = dict.fromkeys(
        name for one in graph for own in one.entities for name in (own, *above(own, FINDINGS))
    )
    others = [name for name in FINDINGS if name not in findings]
    chances = np.array([_weights()[name] for name in others])
    extras = (
        rng.choice(others, EXTRAS, False, chances / chances.sum()).tolist()
        if len(others) >= EXTRAS
        else others
    )
    regions = (
        name for one in graph for own in one.said.regions for name in (own, *above(own, REGIONS))
    )
    asked += [q for name in (*findings, *extras) for q in _of_finding(name, graph)]
    return asked + [
        q for region in dict.fromkeys((*USUAL_REGIONS, *regions)) for q in _of_region(region, graph)
    ]


def _part(kind: str, text: str, group: Group) -> Record:
    regions = list(dict.fromkeys(region for one in group for region in one.regions))
    return {
        "type": kind,
        "text": text,
        "observations": [one.id for one in group],
        "tags": list(dict.fromkeys(name for one in group for name in one.entities)),
        "regions": regions,
        "boxes": [REGIONS[region].box for region in regions],
    }


def graded(questions: Sequence[Question], graph: Group) -> list[Record]:
    """Each pair, with its grade and the criteria that hold it there.

    Parts are relevant by construction, and the question's and the answer's clarity are only whether
    they hold masked words.
    """
    own = [method.graph_grades(one) for one in graph if one.sentences]
    study = {
        criterion: method.worst(one[criterion] for one in own)
        for criterion in (own[0] if own else ())
    }
    entailed, pairs = {one.id: method.entailment(one) for one in graph}, []
    for q in questions:
        verdict = q.verdict or "The report does not say." * (not q.about)
        parts = [_part("main_answer", verdict, _present(q.about) or q.about)] * bool(verdict)
        parts += [
            _part("details" if verdict else "main_answer", one.summary, [one]) for one in q.about
        ]
        parts += [_part("related_information", one.summary, [one]) for one in q.related]
        grades = study | {
            "entailment": method.worst(entailed[one.id] for one in (*q.about, *q.related))
            if q.about
            else method.worst(["A", *(entailed[one.id] for one in q.related)]),
            "completeness": "B" if verdict == "The report does not say." else "A++",
            "question clarity": "A" if method.masked(q.text) else "A++",
            "answer clarity": "A" if any(method.masked(part["text"]) for part in parts) else "A++",
        }
        grade = method.worst(grades.values())
        limits = [criterion for criterion, one in grades.items() if one == grade != "A++"]
        pairs.append(
            {"id": q.id, "question": q.text, "grade": grade, "limited_by": limits, "answer": parts}
        )
    return pairs
