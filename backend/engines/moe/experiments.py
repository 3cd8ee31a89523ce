"""What a cap costs, measured in the real model."""

import numpy as np

from backend.core import config, datasets, language, stats
from backend.core.errors import InputError
from backend.core.results import Outcome, Progress, Source, Steps, records
from backend.core.settings import Upload
from backend.engines.moe import granite
from backend.engines.moe.latency import speed_up
from backend.engines.moe.spec import PAPER, SCITLDR, TEXTS, Check, Quality

OURS = Source(name="Paperplay's example texts", kind="model-written")
ABSTRACTS = Source(name="SciTLDR abstracts", kind="real", credit="Cachola et al. 2020, Apache-2.0")
CLAIM_GAMMA, CLAIM_DEVICES = 1.5, 32


def example(name: str) -> str:
    """One of the texts whose routing is recorded."""
    return (PAPER.assets / f"{name}.txt").read_text(encoding="utf-8")


def quality(settings: Quality, upload: Upload | None) -> Steps[Outcome]:
    """Predict each token of a text with and without the cap."""
    if not settings.text.strip():
        raise InputError("The text is empty. Type a sentence or two.")
    scorer = yield from granite.load()
    ids = scorer.encode(settings.text)
    config.TOKENS.check(len(ids), f"A text of {len(ids):,} tokens")
    if len(ids) < 2:
        raise InputError("The text is a single token, so nothing can be predicted. Type more.")
    yield Progress(message=f"Running {len(ids)} tokens through Granite, with and without the cap")
    rule = granite.capped(
        settings.gamma, settings.policy, settings.devices, settings.cap == "device", settings.seed
    )
    free, capped = granite.forward(scorer.model, ids, [granite.uncapped, rule])
    changed = np.not_equal(free.predictions, capped.predictions)
    return Outcome(
        metrics={
            "perplexity": np.exp(capped.losses.mean()),
            "dropless_perplexity": np.exp(free.losses.mean()),
            "changed": changed.mean(),
            "dropped": (capped.chosen & ~capped.kept).sum() / capped.chosen.sum(),
            "speed_up": speed_up(free.kept, capped.kept, settings.devices),
        },
        tables={
            "tokens": records(
                token=scorer.pieces(settings.text),
                dropless_loss=[None, *free.losses.tolist()],
                loss=[None, *capped.losses.tolist()],
                changed=[None, *changed.tolist()],
            )
        },
        notes=["Under a cap a token's fate depends on later ones, so this is not strictly causal."],
        data=[Source(name="Your text", kind="user") if PAPER.typed(dict(settings)) else OURS],
    )


def _passages(scorer: language.Scorer, settings: Check) -> list[list[int]]:
    size = settings.tokens
    if settings.size == "full":
        pieces = [scorer.encode(row["abstract"])[:size] for row in datasets.lines(SCITLDR)]
    else:
        texts = [scorer.encode(example(name)) for name in TEXTS]
        pieces = [ids[i : i + size] for ids in texts for i in range(0, len(ids), size)]
    whole = [piece for piece in pieces if len(piece) == size]
    if settings.passages > len(whole):
        raise InputError(f"This size has only {len(whole)} passages; lower Items (items).")
    order = np.random.default_rng(settings.seed).permutation(len(whole))
    return [whole[i] for i in order[: settings.passages]]


def claim(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """Measure each policy's extra loss on the same passages."""
    if settings.size == "full":
        datasets.path(SCITLDR)  # say that it is missing before a large download
    scorer = yield from granite.load()
    policies = {
        "score": ("By score", "paper"),
        "order": ("By order", "baseline"),
        "random": ("At random", "baseline"),
        "expanded": ("Expanded Drop", "reference"),
    }
    rules = [granite.capped(CLAIM_GAMMA, p, CLAIM_DEVICES, False, settings.seed) for p in policies]
    losses, gains = [], []
    yield Progress(message="Scoring passages", fraction=0)
    for done, ids in enumerate(_passages(scorer, settings), 1):
        passes = granite.forward(scorer.model, ids, [granite.uncapped, *rules])
        losses.append([run.losses.mean() for run in passes])
        gains.append(speed_up(passes[0].kept, passes[1].kept, CLAIM_DEVICES))
        free, *capped = np.array(losses, dtype=np.float64).T
        effect = stats.bootstrap_mean(min(capped[1:3], key=np.mean) - capped[0], settings.seed)
        outcome = Outcome(
            metrics={
                "effect": effect.value,
                "speed_up": np.mean(gains),
                "dropless_perplexity": np.exp(free.mean()),
            }
            | {f"{p}_perplexity": np.exp(c.mean()) for p, c in zip(policies, capped, strict=True)},
            tables={
                "methods": [
                    stats.method_row(name, role, stats.bootstrap_mean(loss - free, settings.seed))
                    for (name, role), loss in zip(policies.values(), capped, strict=True)
                ]
            },
            claim=stats.judge(PAPER.claim.statement, effect),
            notes=[f"Modelled speed-up of the expert layers on 32 devices: {np.mean(gains):.2f}×."],
            data=[ABSTRACTS if settings.size == "full" else OURS],
        )
        yield Progress(
            message="Scoring passages", fraction=done / settings.passages, partial=outcome
        )
    return outcome
