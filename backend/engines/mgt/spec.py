"""Machine-text detection: the paper, its claim and its settings."""

from typing import Annotated

from backend.core import config, hub
from backend.core.contract import ClaimSpec, Experiment, Input, Paper, Preset
from backend.core.settings import Choice, ClaimSettings, Needs, Number, TableSettings, Text, Upload

DETECTRL = "mgt/detectrl.jsonl"
SCORER = hub.GPT2
DETECTORS = {"likelihood": "Likelihood", "log-rank": "Log-rank", "entropy": "Entropy"}

_PLAIN = (
    "Sleep is one of the most important parts of a healthy life. It allows the body to rest and "
    "the mind to recover from the stress of the day. When we do not get enough sleep, it can "
    "affect our mood, our memory, and our ability to make good decisions. Over time, a lack of "
    "sleep can also increase the risk of heart disease, diabetes, and other health problems. The "
    "good news is that there are many simple ways to improve your sleep, such as going to bed at "
    "the same time every night and avoiding caffeine in the evening."
)
_ODD = (
    "Gran kept her buttons in a mustard tin, sorted by funeral. Jet ones for Alf, who drowned "
    "politely off Cromer; horn for the lodger; one enormous lilac toggle nobody would explain. "
    "Wet Sundays she tipped them across the oilcloth and dealt us relatives like whist. I got the "
    "bigamist twice. My sister, smug article, swallowed a great-aunt and was dosed with figs "
    "until the poor woman resurfaced on Tuesday, shinier than she had ever managed alive."
)
_LOOP = "The committee will meet again next week to discuss the report. " * 7 + "Nobody came."


class Detect(TableSettings):
    """A text to score."""

    text: Annotated[str, Text("Text", "Paste English prose, 40 words or more.", lines=10)] = _PLAIN
    detector: Annotated[
        str, Choice("Detector", "How each token is scored by GPT-2.", DETECTORS)
    ] = "likelihood"
    iterations: Annotated[
        int, Number("Rounds of calibration", "How often neighbours compare notes.", 0, 10)
    ] = 10
    max_tokens: Annotated[
        int, Number("Cut after (tokens)", "0 scores the whole text.", 0, 1_000_000, None)
    ] = 0
    column: Annotated[
        str, Text("Text column", "In a table, the column of texts. Empty finds it.")
    ] = ""
    item: Annotated[
        int, Number("Text to show", "In a table, the one drawn, from 0.", 0, config.ROWS, None)
    ] = 0

    def needs(self, upload: Upload | None) -> Needs:
        characters = len(upload.content) if upload else len(self.text)
        return Needs(0.2 + characters / 1000, (SCORER,))


class Check(ClaimSettings):
    """Settings of the claim check."""

    @property
    def groups(self) -> int:
        """How many prompts' texts are compared."""
        return self.count(quick=16, full=400)

    def needs(self, upload: Upload | None) -> Needs:
        if self.size == "full":
            return Needs(self.groups * 0.8, (SCORER,), (DETECTRL,))
        return Needs(8 + self.groups * 1.2, (SCORER,))


PAPER = Paper(
    id="mgt",
    engine=__package__,
    short="Text detection",
    question="Does this text read like a machine's, and which words make it seem so?",
    title="Beyond Raw Detection Scores: Markov-Informed Calibration for Boosting "
    "Machine-Generated Text Detection",
    authors="Chenwang Wu, Yiu-ming Cheung, Shuhai Zhang, Bo Han, Defu Lian",
    url="https://arxiv.org/abs/2602.08031",
    claim=ClaimSpec(
        statement="Markov calibration tells machine text from human text better than the raw "
        "mean of the same token scores.",
        effect="AUROC of the likelihood detector, calibrated minus raw, on texts that the fit "
        "never saw, resampled by prompt. AUROC is the chance that a machine text outscores a "
        "human one.",
        theirs="0.722 raw and 0.808 calibrated on DetectRL, with GPT-2 medium (from a summary "
        "that we could not confirm).",
        quick="A quick run sets passages of Python's manual against GPT-2's own continuations, "
        "which are short and unlike the texts that the calibration was fitted to.",
    ),
    experiments=(
        Experiment(
            "mgt.detect",
            "Score a text token by token, before and after Markov calibration.",
            "quick",
            Detect,
            "experiments:detect",
            input=Input(
                "Your texts",
                "A text file, or a table (CSV, TSV, xlsx, JSON, JSON Lines) with one text per row.",
                "template.csv",
                (config.ROWS, config.UPLOADED_TEXT),
            ),
        ),
        Experiment(
            "mgt.claim",
            "Compare the AUROC of raw and calibrated scores.",
            "long",
            Check,
            "experiments:claim",
            smoke={"items": 1},
        ),
    ),
    presets=(
        Preset("A machine in disguise", {"text": _ODD}),
        Preset("Say it again and again", {"text": _LOOP}),
        Preset("Switch the neighbours off", {"iterations": 0}),
    ),
)
