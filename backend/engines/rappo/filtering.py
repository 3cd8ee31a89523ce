"""The instant view: four ways of training on the same noisy pairs, with the fast policy."""

import numpy as np

from backend.core.contract.results import Outcome, Progress, Record, Steps, records
from backend.core.contract.settings import Upload
from backend.core.models import hub
from backend.engines.rappo import linear, method, pairs
from backend.engines.rappo.method import Array, Mask, Rule
from backend.engines.rappo.spec import Dropping, Watched

KEYS = {"RAPPO": "rappo", "DPO": "dpo", "Random dropping": "random", "No gate": "no_gate"}


def rule_of(settings: Dropping) -> Rule:
    """RAPPO's rule under these settings."""
    return Rule(settings.q, settings.gate, settings.rule == "code")


def _mean(values: Mask) -> float | None:
    return float(values.mean()) if len(values) else None


def summary(name: str, right: Mask, reference: Array, dropped: Array, flipped: Mask) -> Record:
    """A method's accuracy on all held-out pairs and on either kind, and what it dropped."""
    return {
        "method": name,
        "accuracy": _mean(right),
        "aligned": _mean(right[reference > 0]),
        "unaligned": _mean(right[reference <= 0]),
        "dropped": int(dropped.sum()),
        "dropped_flipped": dropped[flipped].sum() / dropped.sum() if dropped.any() else None,
    }


def labelled(shown: list[pairs.Pair], flipped: Mask) -> dict[str, list[str]]:
    """The pairs' texts as columns, with the labels that training saw."""
    seen = [
        (p.rejected, p.chosen) if flip else (p.chosen, p.rejected)
        for p, flip in zip(shown, flipped, strict=True)
    ]
    return {
        "prompt": [pair.prompt for pair in shown],
        "chosen": [chosen for chosen, _ in seen],
        "rejected": [rejected for _, rejected in seen],
    }


def batch(
    shown: list[pairs.Pair], flipped: Mask, reference: Array, loss: Array, gone: Mask, rule: Rule
) -> list[Record]:
    """One batch as RAPPO sees it, and what it does with each pair."""
    fate = np.where(gone, "dropped", np.where(method.unaligned(reference, rule), "kept", "safe"))
    figures = {"reference": reference.round(3), "loss": loss.round(4)}
    return records(**labelled(shown, flipped), flipped=flipped, **figures, fate=fate)


def run(settings: Watched, upload: Upload | None) -> Steps[Outcome]:
    """Train each method, and test it on pairs with true labels."""
    yield Progress(message="Training")
    texts = pairs.generated()
    train, test = linear.recorded().split(len(texts.train))
    flipped = linear.flips(len(texts.train), settings.noise, settings.seed)
    fits = {
        name: linear.fit(train, flipped, rule, settings.beta, settings.batch, settings.seed)
        for name, rule in method.contenders(rule_of(settings)).items()
    }
    rows = [
        summary(n, fit.right(test), test.reference, fit.dropped, flipped) for n, fit in fits.items()
    ]
    ours, sign = fits["RAPPO"], np.where(flipped, -1, 1)
    at, losses, gone = ours.steps[settings.step - 1]
    shown, margins = [texts.train[i] for i in at], (sign * train.reference)[at]
    return Outcome(
        metrics={KEYS[row["method"]]: row["accuracy"] for row in rows}
        | {"flipped": flipped.mean(), "dropped_flipped": rows[0]["dropped_flipped"]},
        tables={
            "pairs": records(
                **labelled(texts.train, flipped),
                flipped=flipped,
                reference=(sign * train.reference).round(3),
                loss=method.losses(sign * (train.f @ ours.w), settings.beta).round(4),
                dropped=(ours.dropped / np.maximum(ours.seen, 1)).round(3),
            ),
            "methods": rows,
            "batch": batch(shown, flipped[at], margins, losses, gone, rule_of(settings)),
        },
        notes=[
            f"A linear policy is trained here, on features recorded from {hub.DISTILGPT2.name}."
        ],
        data=[texts.source],
    )
