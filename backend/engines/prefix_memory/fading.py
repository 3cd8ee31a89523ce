"""The instant view: one request after ever more filler, through a trained prefix and a memory."""

from dataclasses import dataclass

import torch
from safetensors.torch import load_file

from backend.core.contract.results import Outcome, Source, Steps, records
from backend.core.contract.settings import Upload
from backend.core.memo import Memo
from backend.core.models import hub, language, loading
from backend.core.models.continuations import Ids
from backend.core.models.verbalizer import Verbalizer
from backend.engines.prefix_memory import data
from backend.engines.prefix_memory.spec import FILLER, FILLER_STEP, PAPER, PREFIXES, Fading
from backend.engines.prefix_memory.tuners import Look, Memory, Prefix, Tuner

LENGTHS = list(range(0, FILLER + 1, FILLER_STEP))


@dataclass(frozen=True)
class _Ready:
    """A shipped tuner, with the filler already read."""

    tuner: Tuner
    past: torch.Tensor
    looks: Memo[Look]

    def look(self, prompt: Ids) -> Look:
        if found := self.looks.get(prompt):
            return found
        return self.looks.put(prompt, self.tuner.look([prompt] * len(LENGTHS), self.past, LENGTHS))


def _shipped(scorer: language.Scorer) -> tuple[Verbalizer, dict[str, _Ready]]:
    weights, filler = load_file(PAPER.assets / "trained.safetensors"), data.filler(scorer)
    tuners: dict[str, Tuner] = {
        str(n): Prefix(scorer.model, weights[f"prefix-{n}"]) for n in PREFIXES
    }
    tuners["memory"] = Memory(scorer.model, "elu", weights["memory"])
    ready = {name: _Ready(tuner, tuner.after(filler), Memo(16)) for name, tuner in tuners.items()}
    return data.intents(scorer, 1, 0).labels, ready


def run(settings: Fading, upload: Upload | None) -> Steps[Outcome]:
    """Measure both at the token that answers, for every layer and every length."""
    scorer = yield from language.load(hub.DISTILGPT2.name)
    prompt, (labels, ready) = data.typed(scorer, settings.text), loading.derived(scorer, _shipped)
    prefix, memory = ready[str(settings.prefix)].look(prompt), ready["memory"].look(prompt)
    tuner = ready["memory"].tuner
    assert isinstance(tuner, Memory)
    shares, parts, now = prefix.prefix_share, tuner.part(memory), LENGTHS.index(settings.filler)
    shown = slice(settings.layer - 1, settings.layer) if settings.layer else slice(None)
    share, part = shares[shown].mean(0), parts[shown].mean(0)
    even = [settings.prefix / (settings.prefix + n + len(prompt)) for n in LENGTHS]
    chances = [labels.logits(look.states[now]).softmax(0) for look in (prefix, memory)]
    read = (*data.filler(scorer)[: settings.filler], *prompt)
    kinds = {"prefix": settings.prefix, "filler": settings.filler, "request": len(prompt)}
    typed = PAPER.typed(dict(settings))
    return Outcome(
        metrics={"prefix_share": share[now], "memory_share": part[now], "even_share": even[now]}
        | {"prefix_share_short": share[0], "memory_share_short": part[0]}
        | {"request_share": 1 - share[now] - prefix.filler_share[shown, now].mean()},
        tables={
            "lengths": records(filler=LENGTHS, prefix=share, memory=part, even=even),
            "layers": records(
                layer=range(1, len(shares) + 1),
                prefix=shares[:, now],
                filler=prefix.filler_share[:, now],
                memory=parts[:, now],
            ),
            "intents": records(intent=labels.names, prefix=chances[0], memory=chances[1]),
            "tokens": records(
                kind=[kind for kind, count in kinds.items() for _ in range(count)],
                token=[""] * settings.prefix + [scorer.decode([token]) for token in read],
                attention=prefix.attention[now][shown].mean(0).double().round(decimals=5),
            ),
        },
        data=[Source.typed() if typed else data.OURS],
    )
