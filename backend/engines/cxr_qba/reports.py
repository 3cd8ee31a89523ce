"""Reports with their coded findings: model-written ones, Open-i's, or a user's."""

import functools
import json
import re
import tarfile
from dataclasses import dataclass
from pathlib import PurePosixPath
from xml.etree import ElementTree

from backend.core.contract.errors import InputError, UnavailableError, quote
from backend.core.contract.results import Source
from backend.core.contract.settings import ExampleSettings, Upload
from backend.core.data import datasets
from backend.core.data.reading.examples import read_examples
from backend.engines.cxr_qba import rules
from backend.engines.cxr_qba.spec import OPEN_I, PAPER
from backend.engines.cxr_qba.vocabulary import CODED, FINDINGS, named

OURS = Source(name="Made-up reports, model-labelled", kind="model-written")
REAL = Source(
    name="Open-i reports, with the codes that people gave them",
    kind="real",
    credit="Indiana University; Demner-Fushman et al. 2016, CC BY-NC-ND 4.0",
)


@dataclass(frozen=True)
class Coded:
    """A report, and the findings that are truly present."""

    sentences: list[rules.Sentence]
    findings: frozenset[str]


@functools.cache
def ours() -> list[Coded]:
    """Those in the assets."""
    rows = map(json.loads, (PAPER.assets / "reports.jsonl").read_text("utf-8").splitlines())
    return [Coded(rules.sentences(row["report"]), frozenset(row["findings"])) for row in rows]


def open_i(held_out: bool = True) -> list[Coded]:
    """Every fourth report was set aside for writing the rules.

    Those with no text or no codes are skipped.
    """
    found = {}
    try:
        with tarfile.open(datasets.path(OPEN_I)) as archive:
            for member in archive:
                number = PurePosixPath(member.name).stem
                if (
                    number.isdecimal()
                    and bool(int(number) % 4) == held_out
                    and (file := archive.extractfile(member))
                ):
                    root = ElementTree.parse(file).getroot()
                    parts = {
                        one.get("Label"): one.text for one in root.iter("AbstractText") if one.text
                    }
                    codes = {
                        (one.text or "").partition("/")[0].strip() for one in root.iter("major")
                    }
                    if parts.keys() & {"FINDINGS", "IMPRESSION"} and "No Indexing" not in codes:
                        sentences = rules.sentences(
                            "\n".join(f"{label}: {text}" for label, text in parts.items())
                        )
                        found[int(number)] = Coded(
                            sentences, frozenset(n for n in CODED if codes & set(FINDINGS[n].mesh))
                        )
    except (OSError, EOFError, tarfile.TarError, ElementTree.ParseError) as error:
        raise UnavailableError(f"The data file {OPEN_I} is damaged ({error}).") from None
    return [found[number] for number in sorted(found)]


def _coded(report: str, findings: str) -> Coded:
    listed = [
        one.strip().lower()
        for one in re.split("[;,|]", findings)
        if one.strip().lower() not in ("", "none", "normal")
    ]
    known = [[one] if one in FINDINGS else named(one) for one in listed]
    if not all(known):
        raise InputError(f"the finding {quote(listed[known.index([])])} is not in the vocabulary")
    return Coded(rules.sentences(report), frozenset(name for names in known for name in names))


def uploaded(upload: Upload, settings: ExampleSettings) -> tuple[list[Coded], list[str]]:
    """With notes on what was left out."""
    return read_examples(
        upload,
        settings,
        {"report": ("text", "reports"), "findings": ("labels", "codes")},
        _coded,
        1,
        1,
    )
