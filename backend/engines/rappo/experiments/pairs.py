"""`rappo.pairs`: four ways of training the linear policy on the same noisy pairs."""

import numpy as np

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.models import hub
from backend.engines.rappo import linear_policy, preferences, result_rows, variants
from backend.engines.rappo.findings import LOSS_NAMES
from backend.engines.rappo.linear_policy import LinearPolicyFit
from backend.engines.rappo.losses import LOSSES
from backend.engines.rappo.method import Mask
from backend.engines.rappo.outputs import PairsOutcome, RappoPairRow
from backend.engines.rappo.preferences import PreferencePair
from backend.engines.rappo.spec import RappoPairsSettings


def _pair_rows(
    pairs: list[PreferencePair], flipped: Mask, fit: LinearPolicyFit, beta: float
) -> list[RappoPairRow]:
    """Every training pair with its final loss, and how often it was dropped."""
    losses = fit.policy.training_losses(beta)
    scored = result_rows.scored_pairs(pairs, flipped, fit.policy.reference_margins, losses)
    drop_rates = (fit.times_dropped / np.maximum(fit.times_seen, 1)).round(3).tolist()
    return [{**pair, "dropped": rate} for pair, rate in zip(scored, drop_rates, strict=True)]


def run(settings: RappoPairsSettings, upload: Upload | None) -> Steps[PairsOutcome]:
    """Train each method, and test it on pairs with true labels."""
    yield Progress(message="Training")
    data = preferences.generated()
    train, test = linear_policy.recorded_features().split(len(data.train))
    flipped = preferences.draw_flips(len(data.train), settings.noise, settings.seed)
    rappo_rule = variants.rule_of(settings)
    loss, baseline = LOSSES[settings.loss], LOSS_NAMES[settings.loss]
    fits, methods = {}, {}
    for name, rule in variants.compared_rules(rappo_rule, settings.seed, baseline).items():
        fit = linear_policy.fit(
            train, flipped, rule, settings.beta, settings.batch, settings.seed, loss=loss
        )
        fits[name] = fit
        methods[name] = result_rows.method_row(
            name, fit.policy.correct(test), test.reference_margins, fit.times_dropped, flipped
        )

    noisy_pairs = preferences.with_flips(data.train, flipped)
    batch, losses, dropped = fits["RAPPO"].steps[settings.step - 1]
    batch_margins = fits["RAPPO"].policy.reference_margins[batch]
    batch_pairs = [noisy_pairs[i] for i in batch]
    return Outcome(
        metrics={
            "rappo": methods["RAPPO"]["accuracy"],
            "dpo": methods[baseline]["accuracy"],
            "random": methods["Random dropping"]["accuracy"],
            "no_gate": methods["No gate"]["accuracy"],
            "flipped": float(flipped.mean()),
            "dropped_flipped": methods["RAPPO"]["dropped_flipped"],
        },
        tables={
            "pairs": _pair_rows(noisy_pairs, flipped, fits["RAPPO"], settings.beta),
            "methods": list(methods.values()),
            "batch": result_rows.batch_rows(
                batch_pairs, flipped[batch], batch_margins, losses, dropped, rappo_rule
            ),
        },
        notes=[
            f"A linear policy is trained here, on features recorded from {hub.DISTILGPT2.name}."
        ],
        data=[data.source],
    )
