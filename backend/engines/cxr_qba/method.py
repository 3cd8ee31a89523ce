"""A Structured, Tagged, and Localized VQA Dataset for Chest X-ray Images (ICLR 2026).

A report's sentences become observations, each with a finding, regions and boxes: the scene graph.
Questions and their answers are then written from the graph alone (`questions.py`). Every pair gets
the worst of many grades, so that users can choose between more data and better data.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from backend.engines.cxr_qba import rules
from backend.engines.cxr_qba.rules import Mention, Sentence
from backend.engines.cxr_qba.spec import GRADES
from backend.engines.cxr_qba.vocabulary import FINDINGS, REGIONS, above, sided

ISSUES = {
    "none": "A++",
    "fixable": "A+",
    "ignorable": "A",
    "mostly interpretable": "B",
    "not interpretable": "C",
    "discarded": "D",
}


@dataclass
class Observation:
    """One finding, present or absent.

    With no `sentences` it is not from the report, but a default.
    """

    id: str
    said: Mention
    sentences: list[Sentence] = field(default_factory=list)

    @property
    def entities(self) -> list[str]:
        """Its finding.

        One that is present makes its parents present too; an absent one does not.
        """
        finding = self.said.finding
        return [finding, *above(finding, FINDINGS) * self.said.positive] if finding else []

    @property
    def default_regions(self) -> list[str]:
        """Where its finding usually is, if the report does not say."""
        places = (
            FINDINGS[self.said.finding].regions
            if self.said.finding and not self.said.regions
            else []
        )
        return [name for place in places for name in sided(place, self.said.side)]

    @property
    def regions(self) -> list[str]:
        """Stated or default."""
        return self.said.regions or self.default_regions

    @property
    def name(self) -> str:
        """With no word of change."""
        said = self.said
        doubt = {"certain": "", "likely": "likely", "uncertain": "possible"}[said.certainty]
        words = (
            [doubt, *said.modifiers.values()]
            if said.positive
            else ["no", said.modifiers.get("severity", "")]
        )
        return " ".join(filter(None, [*words, said.finding] if said.finding else [said.wording]))

    @property
    def summary(self) -> str:
        """As a sentence."""
        where = f" ({', '.join(self.said.regions)})" if self.said.regions else ""
        return f"{self.name[:1].upper()}{self.name[1:]}{where}."

    def lies_in(self, region: str) -> bool:
        """What is present in a part is present in the whole.

        What is absent from the whole is from its parts.
        """
        if self.said.positive:
            return any(region in (own, *above(own, REGIONS)) for own in self.regions)
        return any(own in (region, *above(region, REGIONS)) for own in self.regions)


def assemble(reading: Sequence[tuple[Sentence, list[Mention]]]) -> list[Observation]:
    """Merge what is said twice, and add the usual findings as absent unless contradicted."""
    graph: list[Observation] = []

    def add(
        said: Mention, sentences: list[Sentence], parent: Observation | None = None
    ) -> Observation:
        prefix = f"{parent.id}." if parent else "O"
        number = 1 + sum(one.id[:-2] == prefix for one in graph)
        graph.append(Observation(f"{prefix}{number:02}", said, sentences))
        return graph[-1]

    for sentence, mentions in reading:
        last: Observation | None = None
        for said in mentions:
            parent = last if said.explains and said.positive else None
            if parent and not said.regions:
                said.regions, said.side = parent.said.regions, parent.said.side
            if same := next((one for one in graph if _repeats(said, one)), None):
                same.sentences += [sentence] * (sentence not in same.sentences)
            last = same or add(said, [sentence], parent)
    mentioned = {name for one in graph for name in one.entities}
    for name, finding in FINDINGS.items():
        if finding.usual and name not in mentioned:
            add(Mention("", name, positive=False), [])
    return graph


def _repeats(said: Mention, earlier: Observation) -> bool:
    same = (said.finding or said.wording, said.positive) == (
        earlier.said.finding or earlier.said.wording,
        earlier.said.positive,
    )
    return (
        same
        and said.side in (None, earlier.said.side)
        and set(said.regions) <= set(earlier.regions)
    )


def worst(grades: Iterable[str]) -> str:
    """The minimum."""
    return max(grades, key=GRADES.index, default=GRADES[0])


def graph_grades(one: Observation) -> dict[str, str]:
    """The paper's six rules. A study gets the worst that any observation from its report does."""
    said, hidden = one.said, any(map(masked, (one.said.wording, one.summary)))
    changed = any(masked(sentence.text) for sentence in one.sentences) and said.changes
    return {
        "regions": "A++" if said.regions else "B",
        "findings": "A++" if said.finding else "B",
        "name": "B" if rules.CHANGES.search(one.summary) else "A" if hidden else "A++",
        "change": "A" if changed else "A++",
        "extraction": ISSUES[said.issue],
        "localisation": "A++" if one.regions else "B",
    }


def masked(text: str) -> bool:
    """Whether words were taken out of it, to hide who the patient is."""
    return "xxxx" in text.lower() or "__" in text


def entailment(one: Observation) -> str:
    """The paper asks a language model whether the report bears a part out.

    We read it again, by rules.
    """
    if not one.sentences:
        return "A"  # an unmentioned negative
    stated = [
        m
        for sentence in one.sentences
        for m in rules.mentions(sentence.text)
        if m.finding == one.said.finding
    ]
    if not stated:
        return "B"  # not inferable
    if not (agreed := [m for m in stated if m.positive == one.said.positive]):
        return "D"  # contradicting
    return (
        "A++"
        if one.said.side is None or any(m.side in (None, one.said.side) for m in agreed)
        else "C"
    )
