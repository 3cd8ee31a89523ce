"""Tables of every prompt's scores on every example: recorded by us, or a user's."""

import functools
import json
import math
import zlib
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from backend.core.contract import config
from backend.core.contract.errors import InputError, listing, quote
from backend.core.contract.numerals import counted
from backend.core.contract.results import Source
from backend.core.contract.settings import TableSettings, Upload
from backend.core.data import tensor_files
from backend.core.data.reading import roles
from backend.core.data.reading.cells import as_key, spelled_alike
from backend.core.data.reading.tables import Table, read_table
from backend.engines.prompt_bandits import scoring

Array = NDArray[np.float64]
FOLDER = config.ASSETS / "prompt-bandits"
SCORES = ("ROUGE-L", "Brevity")
PASSAGES = Source(name="SmolLM2's summaries of Paperplay's passages", kind="model-written")
_SOURCES = {
    "passages": PASSAGES.model_copy(update={"name": f"Recorded scores of {PASSAGES.name}"}),
    "scitldr": Source(
        name="Recorded scores of SmolLM2's summaries of SciTLDR",
        kind="real",
        credit="Cachola et al. 2020, Apache-2.0",
    ),
    "scitldr-flan": Source(
        name="Recorded scores of Flan-T5 small's summaries of SciTLDR",
        kind="real",
        credit="Cachola et al. 2020, Apache-2.0",
    ),
}
_HASH_BUCKETS = 256
_PROMPT_COLUMNS = ("prompt", "arm", "instruction", "template", "prompt id", "name")
_EXAMPLE_COLUMNS = ("example", "example id", "item", "input", "id", "index", "row")


@dataclass(frozen=True, eq=False)
class PromptScoreTable:
    """Each prompt's rows of two scores. A pull draws one row, so their mean is the truth."""

    prompts: list[str]
    rows: list[Array]
    embeddings: Array
    source: Source
    names: tuple[str, str] = SCORES
    samples: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @functools.cached_property
    def truth(self) -> Array:
        """The true mean scores, of shape (prompts, 2)."""
        return np.array([rows.mean(0) for rows in self.rows])

    @functools.cached_property
    def features(self) -> Array:
        """A constant, and up to seven principal components of the embeddings, of variance 1."""
        centred = self.embeddings - self.embeddings.mean(0)
        left, singular_values, _ = np.linalg.svd(centred, full_matrices=False)
        components = left[:, singular_values > 1e-6][:, :7]
        return np.column_stack([np.ones(len(components)), components * np.sqrt(len(components))])

    def pull(self, arms: NDArray[np.intp], rng: np.random.Generator) -> Array:
        """Draw one row of scores for each of these arms."""
        uniforms = rng.random(len(arms))
        drawn = [
            self.rows[a][int(u * len(self.rows[a]))] for a, u in zip(arms, uniforms, strict=True)
        ]
        return np.reshape(drawn, (-1, 2))


def prompts() -> list[str]:
    """Read the recorded tables' prompts."""
    return (FOLDER / "prompts.txt").read_text("utf-8").splitlines()


def passages() -> list[tuple[str, str]]:
    """Read the built-in passages, each with its reference summary."""
    lines = (FOLDER / "passages.jsonl").read_text("utf-8").splitlines()
    return [(row["input"], row["reference"]) for row in map(json.loads, lines)]


@functools.cache
def recorded(name: str) -> PromptScoreTable:
    """Load a table that `recording.py` wrote."""
    stored, metadata = tensor_files.read(FOLDER / f"{name}.safetensors")
    rouge, words, embeddings = stored["rouge"], stored["words"], stored["embeddings"]
    samples = json.loads(metadata.get("samples", "[]"))
    rows = list(np.stack([rouge, scoring.brevity(words)], -1))
    return PromptScoreTable(
        prompts(), rows, embeddings.astype(float), _SOURCES[name], samples=samples
    )


def _bag_of_words(texts: list[str]) -> Array:
    """Return hashed word counts of unit length: an embedding that needs no model."""
    counts = np.zeros((len(texts), _HASH_BUCKETS))
    for row, text in zip(counts, texts, strict=True):
        np.add.at(
            row, [zlib.crc32(word.encode()) % _HASH_BUCKETS for word in scoring.words(text)], 1
        )
    return np.asarray(counts / np.maximum(np.linalg.norm(counts, axis=1, keepdims=True), 1))


def score_table(upload: Upload, settings: TableSettings, named: str) -> Table:
    """Read a user's table of scores as its file has it."""
    return read_table(upload, settings, known=(*_PROMPT_COLUMNS, *roles.split(named)))


def score_columns(table: Table, named: str) -> list[str]:
    """Find the prompt's column, which may be missing, and those that may hold the two scores."""
    if named.strip():
        return [table.find(name) or "" for name in roles.split(named)]
    prompt = table.find("", _PROMPT_COLUMNS) or ""
    others = [
        name for name in table.columns if name not in (prompt, table.find("", _EXAMPLE_COLUMNS))
    ]
    return [prompt, *(name for name in others if table.numbers(name) is not None)]


def uploaded(upload: Upload, settings: TableSettings, named: str) -> PromptScoreTable:
    """Read a row for each prompt and example. Prompts may have different numbers of rows."""
    return from_table(score_table(upload, settings, named), named, upload.source)


def from_table(table: Table, named: str, source: Source) -> PromptScoreTable:
    """Group a table's scores by prompt."""
    found = score_columns(table, named)
    if len(found) != 3 or len(set(found) - {""}) != 3:
        if named.strip():
            raise InputError("“Score columns” takes three names: the prompt's, and two more.")
        raise InputError(
            f"The table needs a column prompt and two columns of scores. It has {table.listing()}. "
            "Set “Score columns” to the names of those three."
        )
    prompt, first, second = found
    columns = [table.numbers(name) for name in (first, second)]
    for name, column in zip((first, second), columns, strict=True):
        if column is None:
            raise InputError(f"Column {quote(name)} must hold numbers.")
    groups: dict[str, list[Array]] = {}
    gaps = []
    scores = np.array(columns).T
    keys = map(as_key, table.columns[prompt])
    largest = np.abs(scores).max(1).tolist()
    for number, key, row, size in zip(table.rows, keys, scores, largest, strict=True):
        if not key or not math.isfinite(size):
            gaps.append(number)
        elif size > 1e12:
            raise InputError(f"Row {number} has a score beyond a trillion. Scale that column down.")
        else:
            groups.setdefault(key, []).append(row)
    config.PROMPTS.check(len(groups), f"A table of {counted(len(groups), 'prompt')}")
    if len(groups) < 2:
        raise InputError(f"It takes two prompts with scores; the table has {len(groups)}.")
    notes = [*table.notes, f"Higher is taken as better in {quote(first)} and in {quote(second)}."]
    if gaps:
        notes.append(f"Rows left out because a cell is empty: {listing(gaps)}.")
    notes += spelled_alike(groups) + roles.unused(table, found)
    rows = [np.array(group) for group in groups.values()]
    return PromptScoreTable(
        list(groups), rows, _bag_of_words(list(groups)), source, (first, second), notes=notes
    )
