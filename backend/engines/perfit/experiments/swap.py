"""`perfit.swap`: one reader's headlines, sorted with their own edit and with another reader's."""

import numpy as np

from backend.core.contract.results import Outcome, Source, Steps
from backend.core.contract.settings import Upload
from backend.core.models import hub, language, loading
from backend.core.models.verbalizer import Verbalizer
from backend.engines.perfit import data, edit_files, readers
from backend.engines.perfit.method import LowRankEdit
from backend.engines.perfit.outputs import (
    EditChoice,
    PerfitHeadlineRow,
    PerfitProbabilityRow,
    SwapOutcome,
)
from backend.engines.perfit.spec import PAPER, PerfitSwapSettings, PerfitTrainSettings
from backend.engines.perfit.split_model import SplitDecoder


def _load_edits(scorer: language.Scorer) -> tuple[SplitDecoder, dict[str, LowRankEdit]]:
    model = SplitDecoder(scorer.model, PerfitTrainSettings().layer)
    return model, edit_files.read(PAPER.assets / "edits.safetensors", model)


def run(settings: PerfitSwapSettings, upload: Upload | None) -> Steps[SwapOutcome]:
    """Sort the reader's held-out headlines, and the visitor's, under each choice of edits."""
    scorer = yield from language.load(hub.DISTILGPT2.name)
    typed_prompt = data.visitors_prompt(scorer, settings.text)
    labels = Verbalizer(scorer, readers.ACTIONS)
    model, edits = loading.derived(scorer, _load_edits)
    # The loaded model caches every prompt for good, so a visitor's text goes through another.
    temporary_model = SplitDecoder(scorer.model, model.layer)
    choices: dict[EditChoice, list[LowRankEdit]] = {
        "collective": [edits["collective"]],
        "own": [edits["collective"], edits[f"user{settings.reader - 1}"]],
        "borrowed": [edits["collective"], edits[f"user{settings.lender - 1}"]],
    }
    tests = readers.tests(settings.reader - 1, seed=0)
    prompts = [data.prompt(scorer, headline) for headline, _ in tests]
    actions: dict[EditChoice, list[str]] = {}
    probabilities: dict[EditChoice, list[float]] = {}
    for choice, chosen_edits in choices.items():
        logits = labels.logits(model.final_states(prompts, chosen_edits))
        actions[choice] = [labels.names[i] for i in logits.argmax(-1)]
        typed_logits = labels.logits(temporary_model.final_states([typed_prompt], chosen_edits))
        probabilities[choice] = typed_logits[0].softmax(0).tolist()

    topics = [topic for topic in readers.TOPICS for _ in range(readers.TESTS_PER_TOPIC)]
    headlines = [
        PerfitHeadlineRow(
            topic=topics[i],
            headline=headline,
            wanted=wanted,
            collective=actions["collective"][i],
            own=actions["own"][i],
            borrowed=actions["borrowed"][i],
        )
        for i, (headline, wanted) in enumerate(tests)
    ]
    chances = [
        PerfitProbabilityRow(
            label=label,
            collective=probabilities["collective"][i],
            own=probabilities["own"][i],
            borrowed=probabilities["borrowed"][i],
        )
        for i, label in enumerate(labels.names)
    ]

    def accuracy(choice: EditChoice) -> float:
        return float(np.mean([row[choice] == row["wanted"] for row in headlines]))

    return Outcome(
        metrics={
            "collective": accuracy("collective"),
            "own": accuracy("own"),
            "borrowed": accuracy("borrowed"),
        },
        tables={"headlines": headlines, "chances": chances},
        data=[data.SIMULATED, Source.typed()]
        if PAPER.user_texts(dict(settings))
        else [data.SIMULATED],
    )
