"""`prefix-memory.attention`: a request after ever more filler, read with a prefix or a memory."""

from dataclasses import dataclass

from safetensors.torch import load_file
from torch import Tensor

from backend.core.contract.results import Outcome, Source, Steps
from backend.core.contract.settings import Upload
from backend.core.memo import Memo
from backend.core.models import hub, language, loading
from backend.core.models.continuations import Ids
from backend.core.models.verbalizer import Verbalizer
from backend.engines.prefix_memory import data
from backend.engines.prefix_memory.outputs import (
    AttentionOutcome,
    PrefixMemoryIntentRow,
    PrefixMemoryLayerRow,
    PrefixMemoryLengthRow,
    PrefixMemoryTokenRow,
    TokenKind,
)
from backend.engines.prefix_memory.spec import (
    FILLER_STEP,
    LONGEST_FILLER,
    PAPER,
    PREFIX_LENGTHS,
    PrefixMemoryAttentionSettings,
)
from backend.engines.prefix_memory.tuners import (
    AttentionTrace,
    MemoryTuner,
    PrefixTuner,
    Tuner,
)

FILLER_LENGTHS = list(range(0, LONGEST_FILLER + 1, FILLER_STEP))


class _FillerTracer:
    """Traces a prompt after each length of filler. The filler is read once, and traces are kept."""

    def __init__(self, tuner: Tuner, filler: list[int]) -> None:
        self._tuner = tuner
        self._past = tuner.past_of(filler)
        self._traces: Memo[AttentionTrace] = Memo(16)

    def trace(self, prompt: Ids) -> AttentionTrace:
        if trace := self._traces.get(prompt):
            return trace
        prompts = [prompt] * len(FILLER_LENGTHS)
        return self._traces.put(prompt, self._tuner.trace(prompts, self._past, FILLER_LENGTHS))


@dataclass(frozen=True)
class _ShippedTuners:
    """The trained prefixes, by length, and the trained memory that ship with Paperplay."""

    labels: Verbalizer
    prefix_tracers: dict[int, _FillerTracer]
    memory: MemoryTuner
    memory_tracer: _FillerTracer


def _load_tuners(scorer: language.Scorer) -> _ShippedTuners:
    weights, filler = load_file(PAPER.assets / "trained.safetensors"), data.filler(scorer)
    prefix_tracers = {
        length: _FillerTracer(PrefixTuner(scorer.model, weights[f"prefix-{length}"]), filler)
        for length in PREFIX_LENGTHS
    }
    memory = MemoryTuner(scorer.model, "elu", weights["memory"])
    labels = data.intents(scorer, shots=1, seed=0).labels
    return _ShippedTuners(labels, prefix_tracers, memory, _FillerTracer(memory, filler))


def _layer_rows(prefix: Tensor, filler: Tensor, memory: Tensor) -> list[PrefixMemoryLayerRow]:
    """Turn three shares, each of shape (layers,), into rows."""
    return [
        PrefixMemoryLayerRow(
            layer=i + 1, prefix=prefix[i].item(), filler=filler[i].item(), memory=memory[i].item()
        )
        for i in range(len(prefix))
    ]


def _intent_rows(
    labels: Verbalizer, prefix_state: Tensor, memory_state: Tensor
) -> list[PrefixMemoryIntentRow]:
    by_prefix = labels.logits(prefix_state).softmax(0).tolist()
    by_memory = labels.logits(memory_state).softmax(0).tolist()
    return [
        PrefixMemoryIntentRow(intent=intent, prefix=prefix, memory=memory)
        for intent, prefix, memory in zip(labels.names, by_prefix, by_memory, strict=True)
    ]


def _token_rows(
    scorer: language.Scorer, settings: PrefixMemoryAttentionSettings, prompt: Ids, attention: Tensor
) -> list[PrefixMemoryTokenRow]:
    tokens: list[tuple[TokenKind, str]] = [("prefix", "") for _ in range(settings.prefix)]
    tokens += [("filler", scorer.decode([i])) for i in data.filler(scorer)[: settings.filler]]
    tokens += [("request", scorer.decode([i])) for i in prompt]
    shares = attention.double().round(decimals=5).tolist()
    return [
        PrefixMemoryTokenRow(kind=kind, token=token, attention=share)
        for (kind, token), share in zip(tokens, shares, strict=True)
    ]


def run(settings: PrefixMemoryAttentionSettings, upload: Upload | None) -> Steps[AttentionOutcome]:
    """Measure both methods' shares at the token that answers, for every layer and length."""
    scorer = yield from language.load(hub.DISTILGPT2.name)
    prompt = data.visitors_prompt(scorer, settings.text)
    shipped = loading.derived(scorer, _load_tuners)
    with_prefix = shipped.prefix_tracers[settings.prefix].trace(prompt)
    with_memory = shipped.memory_tracer.trace(prompt)
    memory_shares = shipped.memory.memory_share(with_memory)  # (layers, filler lengths)

    chosen = FILLER_LENGTHS.index(settings.filler)
    layers = slice(settings.layer - 1, settings.layer) if settings.layer else slice(None)
    prefix_by_length = with_prefix.prefix_share[layers].mean(0)
    memory_by_length = memory_shares[layers].mean(0)
    lengths = [
        PrefixMemoryLengthRow(
            filler=filler,
            prefix=prefix_by_length[i].item(),
            memory=memory_by_length[i].item(),
            even=settings.prefix / (settings.prefix + filler + len(prompt)),
        )
        for i, filler in enumerate(FILLER_LENGTHS)
    ]
    filler_share = with_prefix.filler_share[layers, chosen].mean()
    token_attention = with_prefix.attention[chosen][layers].mean(0)
    return Outcome(
        metrics={
            "prefix_share": lengths[chosen]["prefix"],
            "memory_share": lengths[chosen]["memory"],
            "even_share": lengths[chosen]["even"],
            "prefix_share_short": lengths[0]["prefix"],
            "memory_share_short": lengths[0]["memory"],
            "request_share": (1 - prefix_by_length[chosen] - filler_share).item(),
        },
        tables={
            "lengths": lengths,
            "layers": _layer_rows(
                with_prefix.prefix_share[:, chosen],
                with_prefix.filler_share[:, chosen],
                memory_shares[:, chosen],
            ),
            "intents": _intent_rows(
                shipped.labels, with_prefix.states[chosen], with_memory.states[chosen]
            ),
            "tokens": _token_rows(scorer, settings, prompt, token_attention),
        },
        data=[Source.typed() if PAPER.user_texts(dict(settings)) else data.HOME_REQUESTS],
    )
