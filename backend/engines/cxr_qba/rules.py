"""Reading a report by rules: its sentences, and what each says is there, absent or in doubt."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from backend.core.contract.errors import InputError
from backend.core.data.reading.text import as_typed
from backend.engines.cxr_qba.spec import MOST_SENTENCES
from backend.engines.cxr_qba.vocabulary import (
    FINDINGS,
    PLACE_WORDS,
    REGIONS,
    ancestors,
    pattern,
    regions_of_place,
)

_HEADING = re.compile(
    r"\b(indications?|(?:clinical )?history|comparisons?|technique|exam(?:ination)?|findings?|"
    r"impressions?|conclusions?)\s*:",
    re.I,
)
_SECTIONS = {  # by the first three letters of a heading
    "ind": "indication",
    "cli": "indication",
    "his": "indication",
    "fin": "findings",
    "imp": "impression",
    "con": "impression",
}
_SENTENCE_END = re.compile(r"(?<=[.!?])(?:\s+|(?=[A-Z][a-z]))|\n\s*\n|\n(?=\s*[-•*A-Z])")
_CLAUSE_BREAK = re.compile(
    r";|\b(?:but|however|although|though|otherwise|except|aside from|apart from)\b|"
    r"(?:,|\band) (?=there\b)|, (?=with\b)",
    re.I,
)
_PHRASE_BREAK = re.compile(r",|/|\b(?:and|with|without|n?or)\b", re.I)
_PSEUDO_NEGATION = pattern(
    r"(?:no|without|not)(?: \w+){0,2} (?:changed?|increased?|decreased?)|"
    r"(?:cannot|can't|can not|not|difficult to)(?: \w+){0,2} (?:excluded?|ruled? out)|"
    r"(?:partial|near|incomplete)\w*(?: \w+)? (?:resol|clear)\w+"
)
_NEGATION_BEFORE = pattern(
    r"no|not|without|neither|negative for|free of|clear of|absence of|resolution of|resolved|"
    r"removal of"
)
_NEGATION_AFTER = re.compile(
    r"^[^,]{0,40}?\b(?:(?:not|no longer)(?: \w+)? (?:seen|identified|present|visible|"
    r"visuali[sz]ed|evident)|absent|resolved|cleared|removed)\b",
    re.I,
)
_UNCERTAIN_BEFORE = pattern(
    r"may|might|could|possibl[ey]|question\w*|versus|exclude|rule out|suspicious|concerning|"
    r"differential"
)
_UNCERTAIN_AFTER = pattern("excluded|ruled out")
_LIKELY = pattern(
    r"likely|probabl[ey]|suggest\w*|consistent with|compatible with|favou?r\w*|suspected"
)
_EXPLAINS = pattern(
    r"represent\w*|consistent with|compatible with|suggest\w*|reflect\w*|concerning for|"
    r"suspicious for|likely|due to"
)
# A sentence with one of these words is not searched for findings that the vocabulary lacks.
_ROUTINE = pattern(
    r"normal|unremarkable|intact|clear|acute|negative|recommend\w*|advised|follow-?up|"
    r"stable|unchanged|limits|views?|images?"
)
_STOP_WORDS = pattern(r"there|is|are|an?|the|in|of|at|on|seen|noted|present|left|right|x{4}|\d\w*")
_LEFT = pattern("left|lingular?|retrocardiac")
_RIGHT = pattern("right|middle lobe")
_BILATERAL = pattern(r"both|bilateral(?:ly)?|bi(?:basi?l?a[rl]|apical)")
CHANGES = pattern(
    r"(?:no |un)changed?|stable|new|increas\w+|decreas\w+|improv\w+|worse\w*|resol\w+|persist\w*|"
    r"again|interval"
)
MODIFIERS = {
    "severity": pattern(
        r"tiny|trace|minimal|mild|small|moderate|large|marked|severe|borderline|"
        r"mildly|moderately|markedly"
    ),
    "temporal": pattern(r"acute|chronic|old|healed"),
    "texture": pattern(r"patchy|hazy|dense|linear|streaky|calcified|nodular|interstitial"),
    "spread": pattern(r"focal|diffuse|multifocal|scattered|multiple"),
}


@dataclass(frozen=True)
class ReportSentence:
    """One sentence of a report. Its `section` is indication, findings, impression or other."""

    id: str
    section: str
    text: str

    @property
    def has_observations(self) -> bool:
        """Whether the sentence is in a section that observations are extracted from."""
        return self.section in ("findings", "impression")


@dataclass
class FindingMention:
    """What an extractor found in a sentence. Its `finding` is None until its `wording` is mapped.

    If it `explains` the mention before it, it becomes that mention's child. `issue` is a key of
    `method.EXTRACTION_GRADES`.
    """

    wording: str
    finding: str | None
    positive: bool
    certainty: str = "certain"
    side: str | None = None
    regions: list[str] = field(default_factory=list)
    modifiers: dict[str, str] = field(default_factory=dict)
    changes: list[str] = field(default_factory=list)
    explains: bool = False
    issue: str = "none"


ReportMentions = list[tuple[ReportSentence, list[FindingMention]]]


def sentences(report: str) -> list[ReportSentence]:
    """Split a report into sentences. Text under no heading counts as findings."""
    first, *parts = _HEADING.split(as_typed(report))
    found: list[ReportSentence] = []
    for heading, body in [("findings", first), *zip(parts[::2], parts[1::2], strict=True)]:
        section = _SECTIONS.get(heading[:3].lower(), "other")
        for piece in _SENTENCE_END.split(body):
            text = " ".join(piece.split())
            if re.search(r"[^\W\d_]{2}", text):  # it has a word of two letters or more
                found.append(ReportSentence(f"S{len(found) + 1:02}", section, text))
    if len(found) > MOST_SENTENCES or any(len(sentence.text) > 1000 for sentence in found):
        raise InputError(
            f"it is over {MOST_SENTENCES} sentences long, or has one of over 1,000 characters"
        )
    if not any(sentence.has_observations for sentence in found):
        raise InputError("it has no sentence of findings or impression")
    return found


def _side(text: str) -> str | None:
    left, right = _LEFT.search(text), _RIGHT.search(text)
    if (left and right) or _BILATERAL.search(text):
        return "bilateral"
    if left:
        return "left"
    return "right" if right else None


def add_details(mention: FindingMention, text: str) -> FindingMention:
    """Give a mention the side, narrowest regions and modifiers that a text names, and return it."""
    mention.side = _side(text)
    regions = [
        region
        for place, words in PLACE_WORDS.items()
        if words.search(text)
        for region in regions_of_place(place, mention.side)
    ]
    wider = {ancestor for region in regions for ancestor in ancestors(region, REGIONS)}
    mention.regions = [region for region in regions if region not in wider]
    mention.modifiers = {
        kind: match[0].lower().removesuffix("ly")
        for kind, words in MODIFIERS.items()
        if (match := words.search(text))
    }
    return mention


class _FindingSpan(NamedTuple):
    """Where a clause names a finding. It may do so by a word for its absence, such as "clear"."""

    start: int
    end: int
    finding: str
    says_normal: bool


def _finding_spans(clause: str) -> list[_FindingSpan]:
    spans = [
        _FindingSpan(match.start(), match.end(), name, says_normal=False)
        for name, finding in FINDINGS.items()
        for match in finding.words.finditer(clause)
    ]
    named = {span.finding for span in spans}
    spans += [
        _FindingSpan(match.start(), match.end(), name, says_normal=True)
        for name, finding in FINDINGS.items()
        if name not in named and (match := finding.normal.search(clause))
    ]
    return sorted(spans)


def _phrase(clause: str, spans: list[_FindingSpan], i: int, breaks: list[int]) -> str:
    """The part of a clause that describes its i-th finding, up to a break on either side."""
    span = spans[i]
    first, last = 0, len(clause)
    if i > 0:
        previous_end = spans[i - 1].end
        between = (at for at in breaks if previous_end <= at < span.start)
        first = max(between, default=min(previous_end, span.start))
    if i + 1 < len(spans):
        next_start = spans[i + 1].start
        between = (at for at in breaks if span.end <= at < next_start)
        last = min(between, default=max(next_start, span.end))
    return clause[first:last]


def _certainty(clause: str, span: _FindingSpan) -> str:
    before, after = clause[: span.start], clause[span.end :]
    if _UNCERTAIN_BEFORE.search(before) or _UNCERTAIN_AFTER.search(after):
        return "uncertain"
    return "likely" if _LIKELY.search(before) else "certain"


def _clause_mentions(clause: str, routine: bool) -> list[FindingMention]:
    spans = _finding_spans(clause)
    # Blank out phrases such as "no change", which look like negations. All positions stay.
    blanked = _PSEUDO_NEGATION.sub(lambda match: " " * len(match[0]), clause)
    if not spans:
        if routine or _NEGATION_BEFORE.search(blanked):
            return []
        wording = " ".join(re.findall(r"[^\W\d_]+", _STOP_WORDS.sub("", clause)))
        if len(wording) <= 3:
            return []
        return [add_details(FindingMention(wording.lower(), None, positive=True), clause)]

    breaks = [match.start() for match in _PHRASE_BREAK.finditer(clause)]
    found = []
    for i, span in enumerate(spans):
        negated = (
            span.says_normal
            or _NEGATION_BEFORE.search(blanked[: span.end])
            or _NEGATION_AFTER.search(blanked[span.end :])
        )
        phrase = _phrase(clause, spans, i, breaks)
        mention = FindingMention(
            wording=clause[span.start : span.end],
            finding=span.finding,
            positive=not negated,
            certainty="certain" if negated else _certainty(clause, span),
            changes=[word.lower() for word in CHANGES.findall(phrase)],
            explains=i > 0 and bool(_EXPLAINS.search(clause[spans[i - 1].end : span.start])),
        )
        found.append(add_details(mention, phrase))
    return found


def mentions(sentence: str) -> list[FindingMention]:
    """The findings that a sentence mentions. A negation reaches to the end of its clause.

    A clause that names no known finding becomes a mention whose wording is still to be mapped.
    """
    routine = bool(_ROUTINE.search(sentence))
    clauses = _CLAUSE_BREAK.split(sentence)
    return [mention for clause in clauses for mention in _clause_mentions(clause, routine)]
