"""One simulated reader's headlines, sorted with their own edit and with another reader's."""

import numpy as np
from safetensors.torch import load_file

from backend.core.contract.results import Outcome, Source, Steps, records
from backend.core.contract.settings import Upload
from backend.core.models import hub, language, loading
from backend.core.models.verbalizer import Verbalizer
from backend.engines.perfit import data, readers
from backend.engines.perfit.editing import Editable
from backend.engines.perfit.method import Edit
from backend.engines.perfit.spec import PAPER, Swap, Train


def _shipped(scorer: language.Scorer) -> tuple[Editable, dict[str, Edit]]:
    model, weights = (
        Editable(scorer.model, Train().layer),
        load_file(PAPER.assets / "edits.safetensors"),
    )
    edits = {}
    for name in {key.partition(".")[0] for key in weights}:
        rows, mixing, bias = (weights[f"{name}.{part}"] for part in "RWb")
        edits[name] = model.fresh(len(rows), 0)
        edits[name].load_state_dict({"raw": rows, "W": mixing, "b": bias})
    return model, edits


def run(settings: Swap, upload: Upload | None) -> Steps[Outcome]:
    """Answer for the held-out headlines, and for the visitor's."""
    scorer = yield from language.load(hub.DISTILGPT2.name)
    asked, labels = data.typed(scorer, settings.text), Verbalizer(scorer, readers.ACTIONS)
    (kept, edits), fresh = loading.derived(scorer, _shipped), Editable(scorer.model, Train().layer)
    texts, wanted = zip(*readers.tests(settings.reader - 1, 0), strict=True)
    prompts, first = [data.prompt(scorer, text) for text in texts], edits["collective"]
    ways = {"collective": [first], "own": [first, edits[f"user{settings.reader - 1}"]]}
    ways["borrowed"] = [first, edits[f"user{settings.lender - 1}"]]
    said = {
        way: [labels.names[i] for i in labels.logits(kept.read(prompts, used)).argmax(-1)]
        for way, used in ways.items()
    }
    chances = {
        way: labels.logits(fresh.read([asked], used))[0].softmax(0) for way, used in ways.items()
    }
    typed = [Source.typed()] * bool(PAPER.typed(dict(settings)))
    return Outcome(
        metrics={way: np.mean(np.array(answers) == wanted) for way, answers in said.items()},
        tables={
            "headlines": records(
                topic=np.repeat(list(readers.TOPICS), 2), headline=texts, wanted=wanted, **said
            ),
            "chances": records(label=labels.names, **chances),
        },
        data=[data.SIMULATED, *typed],
    )
