"""Texts for detection and testing: users' files, the built-in set and the public ones."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from backend.core.contract import config
from backend.core.contract.errors import InputError, UnavailableError, listing, quote
from backend.core.contract.results import Source
from backend.core.contract.settings import Upload
from backend.core.data import datasets, reading
from backend.engines.mgt import manual, prose
from backend.engines.mgt.columns import table_of_texts
from backend.engines.mgt.judging import Examined
from backend.engines.mgt.settings import SETS, Detect, Evaluate

ORIGINAL = "original"
LEARNERS = "mgt/learner_essays.jsonl"
SOURCES = {
    name: Source(name=title, kind="real", credit=credit)
    for name, title, credit in [
        ("detectrl", "DetectRL", "Wu et al., NeurIPS 2024; no licence stated"),
        ("continuations", "Fast-DetectGPT's continuations", "Bao et al., ICLR 2024; MIT"),
        ("essays", "Exam and college essays", "Shijaku 2022, and Liang et al. 2023; MIT"),
        ("school", "OUTFOX school essays", "Koike et al., AAAI 2024; Apache-2.0"),
    ]
}
BUILTIN = [manual.SOURCE, Source(name="Passages on the same subjects", kind="model-written")]
_LABELS = ("label", "author", "class", "generated", "is_ai", "is_machine", "machine", "ai")
_OPTIONAL = {
    "domain": ("domain", "genre"),
    "generator": ("source_model", "generator", "model"),
    "variant": ("variant", "attack"),
    "group": ("group", "prompt_id", "prompt"),
}
_MACHINE = dict.fromkeys(("human", "person", "real", "0", "0.0", "false", "no"), False)
_MACHINE |= dict.fromkeys(("machine", "ai", "llm", "generated", "1", "1.0", "true", "yes"), True)


@dataclass(frozen=True)
class Labelled:
    """A text of known origin. Those of one group share a prompt or an original."""

    item: int
    text: str
    machine: bool
    group: str
    domain: str = ""
    generator: str = ""
    variant: str = ORIGINAL


Scored = list[tuple[Labelled, Examined]]


def draw(group: str, salt: str = "") -> float:
    """A number from 0 to 1 that a group always gets, in whichever file."""
    return int(hashlib.sha256((salt + group).encode()).hexdigest()[:8], 16) / 16**8


def part(group: str) -> str:
    """Where a public text belongs. No seed changes it, so no reported text is ever fitted to."""
    return "train" if draw(group) < 0.15 else "validation" if draw(group) < 0.5 else "test"


def _labelled(rows: Iterable[dict[str, str]]) -> list[Labelled]:
    return [
        Labelled(
            *(i, row["text"], row["label"] == "machine", row["group"], row.get("domain", "")),
            *(row.get("source_model", ""), row.get("variant", ORIGINAL)),
        )
        for i, row in enumerate(rows)
    ]


def public(files: Sequence[str], *parts: str) -> list[Labelled]:
    """Those parts of a public set. Only its first file must be there."""
    there = [name for name in files if name == files[0] or datasets.at_hand(name)]
    try:
        texts = _labelled(chain.from_iterable(map(datasets.lines, there)))
    except KeyError as error:
        raise UnavailableError(f"A row of {' or '.join(there)} has no field {error}.") from None
    return [text for text in texts if part(text.group) in parts]


def builtin() -> list[Labelled]:
    """Models' passages about Python, and the manual's."""
    lines = (config.ASSETS / "mgt" / "examples.jsonl").read_text("utf-8").splitlines()
    human = [
        {"text": text, "label": "human", "group": f"manual-{i}"}
        for i, text in enumerate(manual.passages())
    ]
    return _labelled(row | {"domain": "programming"} for row in (*map(json.loads, lines), *human))


def shuffled(texts: Iterable[Labelled], seed: int) -> list[Labelled]:
    """In an order of which any first few are a fair sample: human, machine, human, altered, …"""
    order = sorted(texts, key=lambda text: (draw(text.group, str(seed)), text.item))
    human = [text for text in order if not text.machine]
    machine = [text for text in order if text.machine and text.variant == ORIGINAL]
    altered = [text for text in order if text.machine and text.variant != ORIGINAL]
    rounds = zip_longest(human[::2], machine[::2], human[1::2], machine[1::2], altered)
    return list(filter(None, chain.from_iterable(rounds)))


def halves(texts: Sequence[Labelled], seed: int) -> tuple[list[Labelled], list[Labelled]]:
    """Two halves with no group in common, alike in authors and domains."""
    groups = defaultdict(list)
    for text in texts:
        groups[text.group].append(text)

    def kind(name: str) -> tuple[list[tuple[bool, str]], float]:
        return sorted({(t.machine, t.domain) for t in groups[name]}), draw(name, str(seed))

    first = set(sorted(groups, key=kind)[::2])
    return [t for t in texts if t.group in first], [t for t in texts if t.group not in first]


def named(name: str) -> tuple[list[Labelled], list[Source]]:
    """The built-in set, or a public one's test part."""
    if name == "builtin":
        return builtin(), BUILTIN
    if name not in SETS:
        raise InputError(f"Texts (dataset) must be one of builtin, {', '.join(SETS)}.")
    return public(SETS[name][1], "test"), [SOURCES[name]]


def unlabelled(settings: Detect, upload: Upload) -> tuple[list[str], list[str]]:
    """A document's text or a table's texts, and notes on the reading."""
    if reading.is_table(upload):
        table, texts = table_of_texts(settings, upload)
        return texts, table.notes
    text, notes = reading.read_document(upload, settings.encoding)
    return [text], notes


def labelled(settings: Evaluate, upload: Upload) -> tuple[list[Labelled], list[str]]:
    """A user's labelled table. Equal texts share a group, whatever the table says."""
    if not reading.is_table(upload):
        raise InputError("A test needs a table (CSV, xlsx, JSON Lines) with a text and a label.")
    table, texts = table_of_texts(settings, upload)
    if (labels := table.find(settings.label_column, _LABELS)) is None:
        raise InputError(f"Set Label column (label_column) to one of {table.listing()}.")
    extras = {field: name for field, names in _OPTIONAL.items() if (name := table.find("", names))}
    found, skipped, groups = [], [], dict[str, str]()
    for i, text in enumerate(texts):
        cells = {field: table.columns[name][i] for field, name in extras.items()}
        said = {field: str(cell).strip() for field, cell in cells.items() if cell not in (None, "")}
        label = prose.tidy(str(table.columns[labels][i])).lower()
        label = re.sub(r"([ _-](written|generated|text))*\.?$", "", label)
        if (machine := _MACHINE.get(label)) is None:
            skipped.append(table.rows[i])
            continue
        said["group"] = groups.setdefault(tidy := prose.tidy(text), said.get("group") or tidy)
        variant = said.get("variant", "").lower()
        said["variant"] = ORIGINAL if variant in ("", "none", ORIGINAL) else said["variant"]
        found.append(Labelled(i, text, machine, **said))
    used = "".join(f", {field} in {quote(name)}" for field, name in extras.items())
    notes = [*table.notes, f"Labels are in {quote(labels)} (1 or true means machine){used}."]
    if skipped:
        notes.append(
            f"Rows skipped, their label being neither human nor machine ({len(skipped):,}): "
            f"{listing(skipped)}."
        )
    return found, notes
