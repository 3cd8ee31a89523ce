"""The settings of machine-text detection."""

import io
import re
from contextlib import suppress
from pathlib import PurePath
from typing import Annotated
from zipfile import ZIP_STORED, ZipFile

from backend.core.contract import config
from backend.core.contract.needs import Checkpoint, Needs
from backend.core.contract.results import Source
from backend.core.contract.settings import (
    Choice,
    ClaimSettings,
    Control,
    Number,
    Saved,
    Settings,
    TableSettings,
    Text,
    Upload,
)
from backend.core.data import datasets
from backend.core.data.reading import documents
from backend.core.data.reading.screening import DAMAGED_ZIP
from backend.core.models import hub

PASSAGE = 256  # tokens: the longest reference text, and so the longest passage that is scored
MIN_TOKENS = 40  # the position weight all but ignores the first 30
COPYING_TOKENS = 96  # the length of a passage for the detectors that write ten copies of it
SAMPLE = 40  # texts of a set that a test takes unless told otherwise
QUICK_TEXTS = 24
PAGE_CHARACTERS = 3000  # on a full page of a PDF
RATES = {0.005: "0.5%", 0.01: "1%", 0.03: "3%", 0.05: "5%", 0.1: "10%"}
SCORERS = {hub.SMOLLM2.name: "SmolLM2 135M", hub.GPT2.name: "GPT-2"}
# The detectors that need only a forward pass over the text itself.
DIRECT = {
    "likelihood": "Likelihood",
    "log-rank": "Log-rank",
    "entropy": "Entropy",
    "fast-detectgpt": "Fast-DetectGPT",
    "binoculars": "Binoculars",
}
# The detectors that compare the text with altered copies of it.
COPYING = {"detectgpt": "DetectGPT", "dna-gpt": "DNA-GPT"}
DETECTORS = DIRECT | COPYING
ATTACKS = {
    "paraphrase": "Paraphrase",
    "reword": "Swap words",
    "typos": "Typos",
    "lookalikes": "Look-alike letters",
}
AUTHORS = {
    "smollm2": "SmolLM2",
    "gpt2": "GPT-2",
    "manual": "A person, in Python's manual",
    "detectrl": "A person, in DetectRL",
}
NON_NATIVE = "Essays by non-native writers"
MANUAL = Source(name="Python's reference manual", kind="real", credit="Python Software Foundation")
DETECTRL = "mgt/detectrl.jsonl"
# Each set's label and files. It is offered if the first is at hand.
SETS = {
    "detectrl": ("DetectRL", (DETECTRL, "mgt/detectrl_paraphrased.jsonl")),
    "continuations": ("Continuations", ("mgt/continuations.jsonl",)),
    "essays": ("Exam and college essays", ("mgt/essays.jsonl",)),
    "school": ("School essays", ("mgt/essays_hot.jsonl", "mgt/essays_hot_paraphrased.jsonl")),
}
EXAMPLE = (
    "Sleep is one of the most important parts of a healthy life. It allows the body to rest and "
    "the mind to recover. When we do not get enough sleep, it can affect our mood, our memory, and "
    "our ability to make good decisions. Over time, a lack of sleep can also increase the risk of "
    "heart disease and other health problems. The good news is that there are many simple ways to "
    "improve your sleep, such as going to bed at the same time every night and avoiding caffeine."
)
_CHARACTERS_PER_SECOND = {"binoculars": 550, "detectgpt": 60, "dna-gpt": 60}


def models_for(scorer: str, detector: str) -> tuple[Checkpoint, ...]:
    """Name the scorer and any second model. A scorer with no base model is its own observer."""
    model = hub.language_model(scorer)
    if detector == "binoculars" and model == hub.SMOLLM2:
        return model, hub.SMOLLM2_BASE
    return (model, hub.T5) if detector == "detectgpt" else (model,)


def _seconds(detector: str, characters: float) -> float:
    return 0.2 + characters / _CHARACTERS_PER_SECOND.get(detector, 1100)


def is_gathered(upload: Upload) -> bool:
    """Tell whether an upload is the zip that the page makes of several files."""
    return bool(re.fullmatch(r"\d+ files", upload.name))


def is_archive(upload: Upload) -> bool:
    """Tell whether an upload is a zip of documents."""
    return PurePath(upload.name).suffix.lower() == ".zip" or is_gathered(upload)


def _characters(upload: Upload) -> float:
    if is_gathered(upload):
        with suppress(*DAMAGED_ZIP), ZipFile(io.BytesIO(upload.content)) as files:
            stored = [one for one in files.infolist() if one.compress_type == ZIP_STORED]
            return sum(_document_characters(Upload(f.filename, files.read(f))) for f in stored)
    return _document_characters(upload)


def _document_characters(upload: Upload) -> float:
    """Guess how much text a file holds. Most of a Word file or a PDF is styles and pictures."""
    if PurePath(upload.name).suffix.lower() == ".docx":
        with suppress(*DAMAGED_ZIP, KeyError), ZipFile(io.BytesIO(upload.content)) as document:
            return 2.5 * document.getinfo("word/document.xml").compress_size
    if PurePath(upload.name).suffix.lower() == ".pdf" and (pages := documents.pdf_pages(upload)):
        return PAGE_CHARACTERS * pages
    return len(upload.content)


def _available_sets() -> dict[str, str]:
    public = {name: label for name, (label, files) in SETS.items() if datasets.at_hand(files[0])}
    return {"builtin": "Built in"} | public


def _available_authors() -> dict[str, str]:
    has_detectrl = datasets.at_hand(DETECTRL)
    return {name: label for name, label in AUTHORS.items() if name != "detectrl" or has_detectrl}


TypedText = Annotated[str, Text("Text", "English prose, 40 words or more.", lines=7)]
MaxTokens = Annotated[
    int, Number("Cut after (tokens)", "0 scores the whole text.", 0, 1_000_000, None)
]
ScorerName = Annotated[
    str, Choice("Scorer", "The language model that reads the text.", SCORERS, open=True)
]
Column = Annotated[str, Text("Text column", "In a table, the column of texts. Empty finds it.")]


class MgtVerdictSettings(Settings):
    """The settings that say how a text is scored and judged, which four experiments share."""

    detector: Annotated[
        str, Choice("Detector", "How tokens are scored. DetectGPT and DNA-GPT are slow.", DETECTORS)
    ] = "binoculars"
    iterations: Annotated[
        int,
        Number(
            "Calibration iterations", "How often each token is smoothed with its neighbours.", 0, 10
        ),
    ] = 10
    fpr: Annotated[
        float,
        Choice("False-positive rate", "The share of human texts that may be flagged.", RATES),
    ] = 0.01
    scorer: ScorerName = hub.SMOLLM2.name
    calibration: Annotated[
        str, Saved("Your calibration", "One fitted to your own texts. Empty uses ours.")
    ] = ""


class MgtDetectSettings(MgtVerdictSettings, TableSettings):
    """The settings of `mgt.detect`: the text to judge, and the part of it to show."""

    text: TypedText = EXAMPLE
    max_tokens: MaxTokens = 0
    column: Column = ""
    item: Annotated[
        int, Number("Text to show", "In a table, the one drawn, from 0.", 0, config.ROWS, None)
    ] = 0
    passage: Annotated[
        int,
        Number(
            "Passage to show", "Of a long text, from 1. 0 takes the top score.", 0, 100_000, None
        ),
    ] = 0

    def needs(self, upload: Upload | None) -> Needs:
        seconds = _seconds(self.detector, _characters(upload) if upload else len(self.text))
        if upload and PurePath(upload.name).suffix.lower() in (".docx", ".pdf", ".xlsx", ".zip"):
            seconds = max(seconds, 10)  # it is compressed, and may hold far more than it seems to
        return Needs(seconds, models_for(self.scorer, self.detector))


class MgtWriteSettings(MgtVerdictSettings):
    """The settings of `mgt.write`: the text to generate or to look up."""

    author: Annotated[
        str,
        Choice(
            "Author", "A model writes live; people's texts are looked up.", _available_authors, True
        ),
    ] = "smollm2"
    topic: Annotated[str, Text("Topic", "What the model writes about.")] = "why cities need trees"
    temperature: Annotated[
        float, Number("Temperature", "Higher picks less likely words.", 0, 1.5, 0.1)
    ] = 0.7
    length: Annotated[
        int, Number("Length to write (tokens)", "A token is about ¾ of a word.", 48, PASSAGE, 8)
    ] = 128

    def needs(self, upload: Upload | None) -> Needs:
        writer = {"smollm2": (hub.SMOLLM2,), "gpt2": (hub.GPT2,)}.get(self.author, ())
        return Needs(
            self.length * 0.05 * len(writer) + _seconds(self.detector, 5 * self.length),
            tuple(dict.fromkeys((*writer, *models_for(self.scorer, self.detector)))),
            (DETECTRL,) if self.author == "detectrl" else (),
        )


class MgtAttackSettings(MgtVerdictSettings):
    """The settings of `mgt.attack`: the text, and how to disguise it."""

    text: TypedText = EXAMPLE
    attack: Annotated[str, Choice("Attack", "How the text is disguised.", ATTACKS)] = "paraphrase"
    stages: Annotated[
        int, Number("Stages", "The changes are made, and scored, in this many steps.", 1, 10)
    ] = 5

    def needs(self, upload: Upload | None) -> Needs:
        writer = {"paraphrase": (hub.SMOLLM2,), "reword": (hub.T5,)}.get(self.attack, ())
        characters = min(len(self.text), 5 * PASSAGE)
        writing = characters / 50 if self.attack == "paraphrase" else 2
        return Needs(
            writing + (self.stages + 1) * _seconds(self.detector, characters),
            tuple(dict.fromkeys((*writer, *models_for(self.scorer, self.detector)))),
        )


class MgtLabelledSettings(TableSettings):
    """How a user's table of labelled texts is read."""

    column: Column = ""
    label_column: Annotated[
        str, Text("Label column", "The column that says human or machine. Empty finds it.")
    ] = ""
    human_labels: Annotated[
        str,
        Text("Labels that mean human", "With commas between. All others then mean machine."),
    ] = ""


class MgtEvaluateSettings(MgtVerdictSettings, MgtLabelledSettings):
    """The settings of `mgt.evaluate`: the labelled set to test on, and perhaps to fit to."""

    dataset: Annotated[
        str,
        Choice("Data set", "Real sets give the half that no fit saw.", _available_sets, open=True),
    ] = "builtin"
    limit: Annotated[
        int,
        Number(
            "Texts to use",
            f"0 takes all of your file, or else {SAMPLE} to test.",
            0,
            config.ROWS,
            None,
        ),
    ] = 0
    fit: Annotated[
        bool,
        Control(
            "Fit a calibration",
            "Set the threshold by these texts. It takes 10 of each kind, and 19 people's for 5%.",
        ),
    ] = False
    fit_generator: Annotated[
        str,
        Text("Fit to one generator", "Its name, to see how that carries over. Empty takes all."),
    ] = ""
    max_tokens: MaxTokens = 0

    @property
    def pass_detector(self) -> str:
        """The detector whose forward passes are run. Binoculars' serve all the direct ones."""
        return self.detector if self.detector in COPYING else "binoculars"

    @property
    def default_sample(self) -> int:
        """How many texts of a set are used if `limit` is 0. A fit takes twice as many."""
        return 2 * SAMPLE if self.fit else SAMPLE

    def needs(self, upload: Upload | None) -> Needs:
        files = SETS[self.dataset][1] if self.dataset in SETS and not upload else ()
        if upload:
            characters = len(upload.content)
        else:
            per_text = min(5 * self.max_tokens or 1500, 1500) if files else 600
            characters = per_text * (self.limit or self.default_sample)
        seconds = _seconds(self.pass_detector, characters) / 1.6
        return Needs(seconds, models_for(self.scorer, self.pass_detector), files)


class MgtOwnDataSettings(MgtLabelledSettings):
    """What `mgt.claim` takes with a file."""

    scorer: ScorerName = hub.SMOLLM2.name


class MgtClaimSettings(ClaimSettings, MgtOwnDataSettings):
    """The settings of `mgt.claim`."""

    @property
    def texts(self) -> int:
        """How many unaltered texts are tested on, at most. Half are human."""
        return max(self.count(quick=QUICK_TEXTS, full=580), 2)

    @property
    def seeds(self) -> int:
        """How many times the calibrations are fitted."""
        return min(self.texts, 10 if self.size == "full" else 5)

    def needs(self, upload: Upload | None) -> Needs:
        if upload:
            read = len(upload.content) if self.size == "full" else min(len(upload.content), 150_000)
            seconds = 3 * self.own_runs + _seconds("likelihood", read) / 1.6
            return Needs(seconds, (hub.language_model(self.scorer),))
        if self.size == "full":
            return Needs(20 * self.seeds + 2 * self.texts, (hub.GPT2,), SETS["detectrl"][1])
        return Needs(4 * self.seeds + 1.5 * min(self.texts, QUICK_TEXTS), (hub.GPT2,))
