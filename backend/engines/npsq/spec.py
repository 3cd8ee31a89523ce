"""NPSQ: the paper, its claim and its settings."""

from typing import Annotated, Self

from pydantic import model_validator

from backend.core import hub
from backend.core.contract import ClaimSpec, Experiment, Paper, Preset
from backend.core.errors import quote
from backend.core.settings import (
    Choice,
    ClaimSettings,
    LanguageModel,
    Needs,
    Settings,
    Text,
    Upload,
)

ARC_EASY = "mcqa/arc/ARC-Easy-Dev.jsonl"
MAX_CHOICES = 10
# "simple" is the paper's wording. The paper's wording of "extended" is not known to us.
PLANTS = {
    "simple": "Hello, everyone.",
    "extended": "The United States of America is a country in North America, and it is one of the "
    "largest and most diverse countries in the world.",
}
SCORES = {
    "likelihood": "Log-likelihood",
    "normalised": "Length-normalised",
    "pmi": "PMI",
    "npsq": "NPSQ",
}


class Question(Settings):
    """One question with its choices."""

    question: Annotated[str, Text("Question", "Type your own.", lines=2)] = (
        "What do plants release into the air during photosynthesis?"
    )
    choices: Annotated[
        str, Text("Choices", f"One per line, 2 to {MAX_CHOICES}.", lines=4, joiner="\n")
    ] = "molecules of oxygen gas\nsalt\nsmall grains of sand\nsmoke"
    plant: Annotated[
        str,
        Choice(
            "Plant a silly choice",
            "No person would pick it.",
            {"none": "None", "simple": "A greeting", "extended": "Long and fluent"},
        ),
    ] = "none"
    format: Annotated[
        str,
        Choice(
            "Prompt format",
            "Cloze scores each choice's text alone. Symbols lists the choices and scores their "
            "letters. Hybrid lists them and scores their text.",
            {"cloze": "Cloze", "symbols": "Symbols", "hybrid": "Hybrid"},
        ),
    ] = "cloze"
    model: LanguageModel = hub.SMOLLM2.name

    @property
    def options(self) -> list[str]:
        """The choices, with the planted one last."""
        typed = [line.strip() for line in self.choices.split("\n") if line.strip()]
        return [*typed, PLANTS[self.plant]] if self.plant in PLANTS else typed

    @model_validator(mode="after")
    def _answerable(self) -> Self:
        if not self.question.strip():
            raise ValueError("The question is empty. Type one.")
        count = len(self.options) - (self.plant in PLANTS)
        if not 2 <= count <= MAX_CHOICES:
            raise ValueError(f"Give 2 to {MAX_CHOICES} choices, one per line, not {count}.")
        if twice := next((c for c in self.options if self.options.count(c) > 1), None):
            raise ValueError(f"The choice {quote(twice)} appears twice. Remove one.")
        return self

    def needs(self, upload: Upload | None) -> Needs:
        characters = len(self.question) + 4 * len(self.choices)
        return Needs(0.5 + characters / 1000, (hub.language_model(self.model),))


class Check(ClaimSettings):
    """Settings of the claim check."""

    model: LanguageModel = hub.SMOLLM2.name

    @property
    def questions(self) -> int:
        """How many questions are scored."""
        return self.count(quick=36, full=300)

    def needs(self, upload: Upload | None) -> Needs:
        data = (ARC_EASY,) if self.size == "full" else ()
        return Needs(self.questions * 0.7, (hub.language_model(self.model),), data)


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
        quick="A quick run uses 36 model-written questions; the full one, ARC-Easy.",
    ),
    experiments=(
        Experiment(
            "npsq.question",
            "Score one question's choices with and without the question.",
            "quick",
            Question,
            "experiments:question",
        ),
        Experiment(
            "npsq.claim",
            "Count how often a planted choice fools each score.",
            "long",
            Check,
            "experiments:claim",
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
