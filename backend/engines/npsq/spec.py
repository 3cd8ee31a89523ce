"""NPSQ: the paper, its claim and its experiments."""

from backend.core.contract import config
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.engines.npsq.settings import (
    NpsqBenchmarkSettings,
    NpsqClaimSettings,
    NpsqQuestionSettings,
)

PAPER = Paper(
    id="npsq",
    engine=__package__,
    short="NPSQ",
    question="Did the model answer the question, or just like the sound of one choice?",
    title="Choices Speak Louder than Questions",
    authors="Gyeongje Cho, Yeonkyoung So, Jaejin Lee",
    url="https://arxiv.org/abs/2502.18798",
    claim=ClaimSpec(
        statement="A planted, irrelevant choice takes fewer of NPSQ's picks than of the usual "
        "scores' picks.",
        effect="Share of picks that go to the planted choice (a greeting, or a long fluent "
        "sentence), the sturdier of log-likelihood and its length-normalised form minus NPSQ, "
        "paired by question, in cloze format.",
        theirs="The greeting takes 93% of log-likelihood's picks on HellaSwag and affects under "
        "0.17% of NPSQ's, with Llama-3.1-8B-Instruct (from a summary that we could not confirm).",
        quick="A quick run uses 60 model-written questions; the full one, ARC-Easy.",
    ),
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
            input=Input(
                "Your questions",
                "JSON Lines or a spreadsheet of question, choices (or A, B, C, …) and answer (an "
                "index, a letter or the text); or a file as ARC, HellaSwag or MMLU publish it.",
                "template.csv",
                (config.ROWS, config.TOKENS),
                replaces=("dataset",),
            ),
        ),
        Experiment(
            "npsq.claim",
            "Count how often a planted choice fools each score.",
            "long",
            NpsqClaimSettings,
            smoke={"items": 2},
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
