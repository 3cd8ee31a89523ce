"""Reading a report by rules: its sentences, and what each says is there, absent or in doubt."""

import re
from dataclasses import dataclass, field

from backend.core.contract.errors import InputError
from backend.core.data.reading.text import as_typed
from backend.engines.cxr_qba.spec import MOST_SENTENCES
from backend.engines.cxr_qba.vocabulary import FINDINGS, PLACES, REGIONS, above, pattern, sided

_HEADING = re.compile(
    r"\b(indications?|(?:clinical )?history|comparisons?|technique|exam(?:ination)?|findings?|"
    r"impressions?|conclusions?)\s*:",
    re.I,
)
_SECTIONS = {
    "ind": "indication",
    "cli": "indication",
    "his": "indication",
    "fin": "findings",
    "imp": "impression",
    "con": "impression",
}
_STOP = re.compile(r"(?<=[.!?])(?:\s+|(?=[A-Z][a-z]))|\n\s*\n|\n(?=\s*[-•*A-Z])")
_CLAUSE = re.compile(
    r";|\b(?:but|however|although|though|otherwise|except|aside from|apart from)\b|(?:,|"
    r"\band) (?=there\b)|, (?=with\b)",
    re.I,
)
_PAUSE = re.compile(r",|/|\b(?:and|with|without|n?or)\b", re.I)
_NOT_A_DENIAL = pattern(
    r"(?:no|without|not)(?: \w+){0,2} (?:changed?|increased?|decreased?)|(?:cannot|can't|can not|"
    r"not|difficult to)(?: \w+){0,2} "
    r"(?:excluded?|ruled? out)|(?:partial|near|incomplete)\w*(?: \w+)? (?:resol|clear)\w+"
)
_DENIED_BEFORE = pattern(
    r"no|not|without|neither|negative for|free of|clear of|absence of|resolution of|resolved|"
    r"removal of"
)
_DENIED_AFTER = re.compile(
    r"^[^,]{0,40}?\b(?:(?:not|no longer)(?: \w+)? (?:seen|identified|present|visible|"
    r"visuali[sz]ed|evident)|absent|resolved|cleared|removed)\b",
    re.I,
)
_DOUBTED = pattern(
    r"may|might|could|possibl[ey]|question\w*|versus|exclude|rule out|suspicious|concerning|"
    r"differential"
)
_LIKELY = pattern(
    r"likely|probabl[ey]|suggest\w*|consistent with|compatible with|favou?r\w*|suspected"
)
_EXPLAINS = pattern(
    r"represent\w*|consistent with|compatible with|suggest\w*|reflect\w*|concerning for|"
    r"suspicious for|likely|due to"
)
_ORDINARY = pattern(
    r"normal|unremarkable|intact|clear|acute|negative|recommend\w*|advised|follow-?up|stable|unchanged|limits|views?|images?"
)
_FILLER = pattern(r"there|is|are|an?|the|in|of|at|on|seen|noted|present|left|right|x{4}|\d\w*")
CHANGES = pattern(
    r"(?:no |un)changed?|stable|new|increas\w+|decreas\w+|improv\w+|worse\w*|resol\w+|persist\w*|"
    r"again|interval"
)
MODIFIERS = {
    "severity": pattern(
        r"tiny|trace|minimal|mild|small|moderate|large|marked|severe|borderline|mildly|moderately|markedly"
    ),
    "temporal": pattern(r"acute|chronic|old|healed"),
    "texture": pattern(r"patchy|hazy|dense|linear|streaky|calcified|nodular|interstitial"),
    "spread": pattern(r"focal|diffuse|multifocal|scattered|multiple"),
}


@dataclass(frozen=True)
class Sentence:
    """`section` is indication, findings, impression or other."""

    id: str
    section: str
    text: str

    @property
    def observes(self) -> bool:
        """Whether observations are taken from it."""
        return self.section in ("findings", "impression")


@dataclass
class Mention:
    """What an extractor found in a sentence. Its `finding` is None until its `wording` is mapped.

    If it `explains` the mention before, it becomes that one's child. `issue` is a key of
    `method.ISSUES`.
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


def sentences(report: str) -> list[Sentence]:
    """Text under no heading counts as findings."""
    first, *parts = _HEADING.split(as_typed(report))
    found: list[Sentence] = []
    for heading, body in [("findings", first), *zip(parts[::2], parts[1::2], strict=True)]:
        for text in (" ".join(piece.split()) for piece in _STOP.split(body)):
            if re.search(r"[^\W\d_]{2}", text):
                found.append(
                    Sentence(
                        f"S{len(found) + 1:02}", _SECTIONS.get(heading[:3].lower(), "other"), text
                    )
                )
    if len(found) > MOST_SENTENCES or any(len(one.text) > 1000 for one in found):
        raise InputError(
            f"it is over {MOST_SENTENCES} sentences long, or has one of over 1,000 characters"
        )
    if not any(one.observes for one in found):
        raise InputError("it has no sentence of findings or impression")
    return found


def described(mention: Mention, text: str) -> Mention:
    """With the side, regions and modifiers that some text gives.

    Only the narrowest regions stay.
    """
    left, right = (
        pattern(words).search(text)
        for words in ("left|lingular?|retrocardiac", "right|middle lobe")
    )
    both = (left and right) or pattern(r"both|bilateral(?:ly)?|bi(?:basi?l?a[rl]|apical)").search(
        text
    )
    mention.side = "bilateral" if both else "left" if left else "right" if right else None
    named = [
        name
        for place, words in PLACES.items()
        if words.search(text)
        for name in sided(place, mention.side)
    ]
    wider = {name for one in named for name in above(one, REGIONS)}
    mention.regions = [name for name in named if name not in wider]
    mention.modifiers = {
        kind: m[0].lower().removesuffix("ly")
        for kind, words in MODIFIERS.items()
        if (m := words.search(text))
    }
    return mention


def _hits(clause: str) -> list[tuple[int, int, str, bool]]:
    """Where findings are named, and whether by a word for their absence."""
    hits = [
        (*m.span(), name, False)
        for name, one in FINDINGS.items()
        for m in one.words.finditer(clause)
    ]
    named = {name for _, _, name, _ in hits}
    hits += [
        (*m.span(), name, True)
        for name, one in FINDINGS.items()
        if name not in named and (m := one.normal.search(clause))
    ]
    return sorted(hits)


def _in_clause(clause: str, ordinary: bool) -> list[Mention]:
    hits, found = _hits(clause), list[Mention]()
    plain = _NOT_A_DENIAL.sub(lambda m: " " * len(m[0]), clause)
    pauses = [m.start() for m in _PAUSE.finditer(clause)]
    for i, (start, end, name, normal) in enumerate(hits):
        before, after = (
            hits[i - 1][1] if i else 0,
            hits[i + 1][0] if i + 1 < len(hits) else len(clause),
        )
        first = (
            max((p for p in pauses if before <= p < start), default=min(before, start)) if i else 0
        )
        last = (
            min((p for p in pauses if end <= p < after), default=max(after, end))
            if after < len(clause)
            else after
        )
        denied = normal or _DENIED_BEFORE.search(plain[:end]) or _DENIED_AFTER.search(plain[end:])
        doubted = _DOUBTED.search(clause[:start]) or pattern("excluded|ruled out").search(
            clause[end:]
        )
        certainty = (
            "certain"
            if denied
            else "uncertain"
            if doubted
            else "likely"
            if _LIKELY.search(clause[:start])
            else "certain"
        )
        own = clause[first:last]
        mention = described(Mention(clause[start:end], name, not denied, certainty), own)
        mention.changes = [m.lower() for m in CHANGES.findall(own)]
        mention.explains = bool(i and _EXPLAINS.search(clause[before:start]))
        found.append(mention)
    if not hits and not ordinary and not _DENIED_BEFORE.search(plain):
        rest = " ".join(re.findall(r"[^\W\d_]+", _FILLER.sub("", clause)))
        found += [described(Mention(rest.lower(), None, True), clause)] * (len(rest) > 3)
    return found


def mentions(sentence: str) -> list[Mention]:
    """A denial reaches to the end of its clause.

    A clause with no known word is left to be mapped.
    """
    ordinary = bool(_ORDINARY.search(sentence))
    return [one for clause in _CLAUSE.split(sentence) for one in _in_clause(clause, ordinary)]
