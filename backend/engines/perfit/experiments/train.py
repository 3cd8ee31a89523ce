"""`perfit.train`: train both stages and their baselines, and ask each user's model a question."""

from dataclasses import replace

from backend.core.contract.numerals import percent
from backend.core.contract.results import Outcome, Source, Steps
from backend.core.contract.rows import AnswerRow, file_row
from backend.core.contract.settings import Upload
from backend.core.models import language, tuning
from backend.core.models.tuning import cached_training
from backend.engines.perfit import data, edit_files
from backend.engines.perfit.architectures import FAMILIES
from backend.engines.perfit.comparison import EditHyperparameters, PersonalisationComparison
from backend.engines.perfit.findings import COLLECTIVE
from backend.engines.perfit.method import BATCH_SIZE, LowRankEdit
from backend.engines.perfit.outputs import PerfitTrainTables, TrainOutcome
from backend.engines.perfit.spec import PerfitTrainSettings
from backend.engines.perfit.split_model import SplitDecoder


def _train(
    scorer: language.Scorer, settings: PerfitTrainSettings, upload: Upload | None
) -> Steps[tuple[PersonalisationComparison, TrainOutcome]]:
    hyperparameters = EditHyperparameters(
        settings.layer,
        settings.collective,
        settings.personal,
        settings.steps,
        settings.seed,
        settings.learning_rate,
        settings.rank,
        settings.batch or BATCH_SIZE,
    )
    task = data.task_of(scorer, settings, upload)
    comparison = PersonalisationComparison(scorer, task, hyperparameters)
    yield from comparison.run(with_baselines=settings.rivals)
    scored, edits = comparison.outcome(), edit_files.pack(comparison, settings.model)
    tables: PerfitTrainTables = {
        **scored.tables,
        "swaps": comparison.swaps(),
        "files": [file_row("the edits", "edits.safetensors", edits)],
        "answers": [],  # filled anew for every question
    }
    outcome = Outcome(metrics=scored.metrics, tables=tables, notes=scored.notes, data=scored.data)
    # The comparison is kept for later questions, so let go of its large cache of keys and values.
    comparison.model = SplitDecoder(scorer.model, settings.layer)
    return comparison, outcome


def run(settings: PerfitTrainSettings, upload: Upload | None) -> Steps[TrainOutcome]:
    """Train, then label one text with the collective edit and as each user would."""
    scorer = yield from tuning.load(settings.model, FAMILIES)
    question = settings.ask.strip()
    typed_prompt = data.visitors_prompt(scorer, settings.ask) if question else None
    key = (settings.without("ask"), upload)
    comparison, outcome = yield from cached_training(scorer, key, _train(scorer, settings, upload))

    task = comparison.task
    example = task.users[0].tests[0]
    model = SplitDecoder(scorer.model, settings.layer)
    named_edits: list[tuple[str, list[LowRankEdit]]] = [(COLLECTIVE, [comparison.collective])]
    for user, edit in zip(task.users, comparison.personal, strict=True):
        named_edits.append((user.name, [comparison.collective, edit]))
    answers = []
    for name, edits in named_edits:
        states = model.final_states([typed_prompt or example.prompt], edits)
        probability, label = task.labels.logits(states)[0].softmax(0).max(0)
        answer = f"{task.labels.names[label]} ({percent(float(probability))})"
        answers.append(AnswerRow(method=name, prompt=question or example.text, answer=answer))
    tables = outcome.tables.copy()
    tables["answers"] = answers
    sources = [*outcome.data, Source.typed()] if question else outcome.data
    return replace(outcome, tables=tables, data=sources)
