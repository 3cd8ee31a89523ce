"""Prompt bandits: the paper, its claim and its settings."""

from typing import Annotated

from backend.core.contract import config
from backend.core.contract.needs import Needs
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.core.contract.settings import (
    Choice,
    ClaimSettings,
    ExampleColumns,
    ExampleSettings,
    Number,
    Settings,
    TableSettings,
    Text,
    Upload,
)
from backend.core.models import hub
from backend.engines.prompt_bandits import findings

CLAIM_BUDGETS = (5, 10)  # pulls per prompt
CLAIM_THRESHOLD = 0.5
TABLES = {
    "passages": "Our passages",
    "scitldr": "SciTLDR abstracts",
    "scitldr-flan": "SciTLDR, by Flan-T5",
}
MAX_LIVE_PROMPTS = 12
# SmolLM2's table has 60 of SciTLDR's abstracts, and Flan-T5's has the reported ones alone.
REPORTED_ABSTRACTS, TUNING_ABSTRACTS = range(40), range(40, 60)
TUNINGS = {
    goal: config.ASSETS / "prompt-bandits" / f"{goal}-tuning.json"
    for goal in ("pareto", "feasible")
}
Schedule = Annotated[
    str,
    Choice(
        "Schedule",
        "Each round drops one prompt, or half of them.",
        {"rejects": "Successive rejects", "halving": "Halving"},
    ),
]


class PromptBanditsGoalSettings(Settings):
    """What a search seeks: the Pareto set, or the best feasible prompt."""

    goal: Annotated[
        str,
        Choice(
            "Goal",
            "Every good trade-off, or the best prompt that is brief enough.",
            {"pareto": "Pareto set", "feasible": "Best feasible"},
        ),
    ] = "pareto"
    threshold: Annotated[
        float,
        Number("Constraint threshold τ", "The least brevity of a feasible prompt.", 0, 1, 0.05),
    ] = 0.5


class PromptBanditsColumnSettings(TableSettings):
    """How a user's table of scores is read."""

    scores: Annotated[
        str,
        Text("Score columns", "Of a table of scores: prompt, first, second. Empty finds them."),
    ] = ""


class PromptBanditsTableSettings(PromptBanditsGoalSettings, PromptBanditsColumnSettings):
    """The table of scores that is searched."""

    table: Annotated[
        str,
        Choice("Recorded table", "What SmolLM2 summarised, or else Flan-T5 small.", TABLES),
    ] = "passages"


class PromptBanditsReplaySettings(PromptBanditsTableSettings):
    """Settings of one search, which is replayed round by round."""

    budget: Annotated[
        int,
        Number("Budget: pulls per prompt", "On average. A pull is one try of a prompt.", 2, 100),
    ] = 10
    schedule: Schedule = "rejects"
    estimator: Annotated[
        str,
        Choice(
            "Estimator",
            "Linear and MLP learn from similar prompts.",
            {"mean": "Means", "linear": "Linear", "mlp": "MLP"},
        ),
    ] = "mean"
    moment: Annotated[
        float, Number("Round shown", "From the first (0) to the last (1).", 0, 1, 0.001)
    ] = 1.0


class PromptBanditsBudgetsSettings(PromptBanditsTableSettings):
    """Settings of many searches at each budget."""

    repeats: Annotated[int, Number("Searches", "At each budget.", 1, 1000, None)] = 100

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(0.2 * self.repeats, parallel=False)


class PromptBanditsLiveSettings(PromptBanditsGoalSettings, ExampleSettings):
    """Settings of a search in which the real model answers every pull."""

    prompts: Annotated[
        str,
        Text(
            "Prompts",
            f"2 to {MAX_LIVE_PROMPTS}, one to a line. "
            "The text goes first, or where you write {text}.",
            lines=5,
            joiner="\n",
        ),
    ] = (
        "Summarise the text.\nSummarise the text in one sentence.\nWrite a title for the text.\n"
        "Name the topic in two words.\nWrite a poem about the text."
    )
    tries: Annotated[
        int,
        Number("Live pulls per prompt", "On average. The model writes an answer for each.", 2, 20),
    ] = 5
    schedule: Schedule = "rejects"
    ask: Annotated[
        str, Text("A new text", "For the chosen prompts. Run again: the search is kept.", lines=2)
    ] = ""

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(4 + 0.9 * self.tries * len(self.prompts.splitlines()), (hub.SMOLLM2,))


class PromptBanditsClaimSettings(ClaimSettings, PromptBanditsColumnSettings):
    """Settings of the claim check."""

    @property
    def tables(self) -> int:
        """How many times the abstracts are resampled."""
        return self.count(quick=40, full=200)

    @property
    def searches(self) -> int:
        """How many times each method searches each table."""
        return min(max(self.tables // 4, 2), 50)

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(2 + self.searches * (0.4 + 0.02 * self.tables), parallel=False)


_TABLE = Input(
    "A table of scores",
    "For the main view, “Average many searches” and the claim check: a row for each prompt and "
    "example, with prompt and two scores in which higher is better.",
    "scores.csv",
    (config.ROWS, config.PROMPTS),
    replaces=("table",),
    preview="preview:fill",
)

EXAMPLE_COLUMNS = ExampleColumns(
    {
        "input": ("text", "document", "article", "passage", "source", "abstract", "context"),
        "reference": ("summary", "target", "output", "answer", "tldr", "response"),
        "prompt": ("prompts", "instruction"),
    },
    prompt="input",
    answers=("reference",),
    optional=("prompt",),
)
PAPER = Paper(
    id="prompt-bandits",
    engine=__package__,
    short="Prompt bandits",
    question="Which of 32 prompts are best, if you can try each only a few times?",
    title="Efficient Multi-objective Prompt Optimization via Pure-exploration Bandits",
    authors="Donghao Li, Chengshuai Shi, Weijuan Ou, Cong Shen, Jing Yang",
    url="https://arxiv.org/abs/2605.14553",
    claim=ClaimSpec.of(
        findings.TRADE_OFFS,
        quick="A quick run is the same test with 40 resampled tables and 10 searches of each, so "
        "its intervals are wider. The full one has 200 tables and 50 searches.",
    ),
    findings=(findings.TRADE_OFFS, findings.CONSTRAINED, findings.CONSTRAINED_PLAIN),
    own_findings=findings.ON_OWN_DATA,
    experiments=(
        Experiment(
            "prompt-bandits.replay",
            "Search a table of prompts' scores round by round, beside uniform sampling.",
            "instant",
            PromptBanditsReplaySettings,
            input=_TABLE,
        ),
        Experiment(
            "prompt-bandits.budgets",
            "Average many searches of a table, for each variant and budget.",
            "long",
            PromptBanditsBudgetsSettings,
            smoke={"repeats": 2},
            input=_TABLE,
        ),
        Experiment(
            "prompt-bandits.live",
            "Search among your own prompts, with SmolLM2 answering every pull.",
            "long",
            PromptBanditsLiveSettings,
            smoke={
                "tries": 2,
                "prompts": "Name the topic in two words.\nWrite a title for the text.",
            },
            input=Input(
                "Your examples",
                "For the live search: a table of input and reference. A column prompt, filled in "
                "on some of the rows, replaces the typed prompts.",
                "template.csv",
                (config.ROWS, config.EXAMPLE_TOKENS),
                columns=EXAMPLE_COLUMNS,
            ),
        ),
        Experiment(
            "prompt-bandits.claim",
            "Compare the bandit with uniform sampling, for the Pareto set and under a constraint.",
            "long",
            PromptBanditsClaimSettings,
            smoke={"items": 6},
            input=_TABLE,
        ),
    ),
    presets=(
        Preset("The best brief prompt", {"goal": "feasible"}),
        Preset("A shoestring budget", {"budget": 2}),
        Preset("Real abstracts, by halving", {"table": "scitldr", "schedule": "halving"}),
    ),
)
