"""NPSQ: the paper, its claim and its experiments."""

from backend.core.contract import config
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.engines.npsq import findings
from backend.engines.npsq.settings import (
    NpsqBenchmarkSettings,
    NpsqClaimSettings,
    NpsqQuestionSettings,
)

TUNING = config.ASSETS / "npsq" / "tuning.json"

_QUESTIONS = Input(
    "Your questions",
    "A table of question, choices (or A, B, C, …) and answer (an index, a letter or "
    "the text), perhaps with a passage; a quiz in Moodle's Aiken or GIFT format; or a "
    "file as ARC, HellaSwag, MMLU, SciQ or TruthfulQA publish it.",
    "template.csv",
    (config.ROWS, config.TOKENS),
    preview="preview:fill",
    replaces=("dataset",),
)
PAPER = Paper(
    id="npsq",
    engine=__package__,
    short="NPSQ",
    question="Did the model answer the question, or just like the sound of one choice?",
    title="Choices Speak Louder than Questions",
    authors="Gyeongje Cho, Yeonkyoung So, Jaejin Lee",
    url="https://arxiv.org/abs/2502.18798",
    claim=ClaimSpec.of(
        findings.STEADIER,
        quick="A quick run is the same test on 20 model-written questions. The full one has 200 "
        "from ARC-Easy.",
    ),
    findings=(findings.STEADIEST, findings.STEADIER, findings.CHOICES_SPEAK, findings.ACCURACY),
    own_findings=findings.ON_OWN_DATA,
    experiments=(
        Experiment(
            "npsq.question",
            "Score one question's choices with and without the question, before and after a trick.",
            "quick",
            NpsqQuestionSettings,
        ),
        Experiment(
            "npsq.benchmark",
            "Audit a question set: accuracy, choice sensitivity and planted choices, by score.",
            "long",
            NpsqBenchmarkSettings,
            smoke={"limit": 2},
            input=_QUESTIONS,
        ),
        Experiment(
            "npsq.claim",
            "Count how often a planted choice fools each score, in all three formats.",
            "long",
            NpsqClaimSettings,
            smoke={"items": 2, "stronger_model": False},
            input=_QUESTIONS,
        ),
    ),
    presets=(
        Preset("Plant a long, fluent choice", {"plant": "extended"}),
        Preset(
            "Plant a greeting",
            {
                "question": "Why does a metal spoon feel colder than a wooden one?",
                "choices": "metal carries heat away from the hand faster\n"
                "wood makes its own heat all day long\nmetal is always at a lower temperature",
                "plant": "simple",
            },
        ),
        Preset(
            "Fool NPSQ with an echo",
            {
                "question": "Which animal is known as the ship of the desert?",
                "choices": "the camel\nthe horse\nthe ship of the desert",
            },
        ),
    ),
)
