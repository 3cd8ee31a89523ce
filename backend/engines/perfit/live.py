"""Training as the visitor watches, and asking each user's model something new."""

import json
from typing import Any

from safetensors.torch import save

from backend.core.contract.results import Outcome, Record, Source, Steps
from backend.core.contract.rows import file_row
from backend.core.contract.settings import Upload
from backend.core.models import hub, language
from backend.core.models.tuning import cached_training
from backend.engines.perfit import data, editing
from backend.engines.perfit.spec import COLLECTIVE, Train
from backend.engines.perfit.study import Recipe, Study


def edits_file(study: Study) -> bytes:
    """Each edit's R, W and b, and what it takes to use them."""
    named = {"collective": study.collective} | {f"user{i}": e for i, e in enumerate(study.personal)}
    weights = {
        f"{name}.{part}": weight.detach().cpu().contiguous()
        for name, edit in named.items()
        for part, weight in (("R", edit.directions()), ("W", edit.W), ("b", edit.b))
    }
    about = {
        "model": hub.DISTILGPT2.name,
        "after_block": study.recipe.layer,
        "frame": f"{data.BEFORE} {{}}{data.AFTER}",
        "labels": study.task.labels.described(),
        "users": [user.name for user in study.task.users],
    }
    return save(weights, {"about": json.dumps(about)})


def _train(
    scorer: language.Scorer, settings: Train, upload: Upload | None
) -> Steps[tuple[Study, Outcome]]:
    recipe = Recipe(
        settings.layer, settings.collective, settings.personal, settings.steps, settings.seed
    )
    study = Study(scorer, data.chosen(scorer, settings, upload), recipe)
    yield from study.run(settings.rivals)
    outcome, files = (
        study.outcome(),
        [file_row("the edits", "edits.safetensors", edits_file(study))],
    )
    tables = outcome.tables | {"swaps": study.swaps(), "files": files}
    study.model = editing.Editable(scorer.model, recipe.layer)  # its keys and values are large
    return study, outcome.model_copy(update={"tables": tables})


def run(settings: Train, upload: Upload | None) -> Steps[Outcome]:
    """Train, then label one text as each user would."""
    scorer = yield from language.load(hub.DISTILGPT2.name)
    own = data.typed(scorer, settings.ask) if settings.ask.strip() else None
    key = (settings.without("ask"), upload)
    study, outcome = yield from cached_training(scorer, key, _train(scorer, settings, upload))
    labels, first = study.task.labels, study.task.users[0].tests[0]
    model = editing.Editable(scorer.model, settings.layer)
    edits: list[tuple[str, list[Any]]] = [(COLLECTIVE, [])] + [
        (u.name, [e]) for u, e in zip(study.task.users, study.personal, strict=True)
    ]
    answers: list[Record] = []
    for name, personal in edits:
        states = model.read([own or first.prompt], [study.collective, *personal])
        chance, label = labels.logits(states)[0].softmax(0).max(0)
        answer = f"{labels.names[label]} ({chance:.0%})"
        answers.append(
            {"method": name, "prompt": settings.ask.strip() or first.text, "answer": answer}
        )
    typed = [Source.typed()] * bool(own)
    tables = outcome.tables | {"answers": answers}
    return outcome.model_copy(update={"tables": tables, "data": outcome.data + typed})
