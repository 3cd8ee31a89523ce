"""`rappo.claim`: RAPPO against DPO on held-out pairs, with clean labels and with noisy ones."""

from typing import Literal

import numpy as np

from backend.core.contract.numerals import fixed, percent
from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.settings import Upload
from backend.core.models import hub, language
from backend.core.stats import intervals, pairing
from backend.engines.rappo import linear_policy, preferences, reference, variants
from backend.engines.rappo.linear_policy import PairFeatures
from backend.engines.rappo.method import Mask, RappoRule
from backend.engines.rappo.outputs import ClaimOutcome, RappoNoiseRow
from backend.engines.rappo.spec import PAPER, RappoClaimSettings

NOISES = (0.0, 0.1, 0.2, 0.3)  # the shares of training labels that are flipped
BATCH_SIZE, BETA = 16, 0.1
RULE = RappoRule(q=2)
LEARNING_RATES = (0.0003, 0.001, 0.003, 0.01, 0.03)
TUNING_SEEDS = 2


def _train_and_test(
    train: PairFeatures, test: PairFeatures, name: str, noise: float, rate: float, seed: int
) -> Mask:
    """The test pairs that a method gets right. One seed gives all methods the same batches."""
    flipped = preferences.draw_flips(len(train), noise, seed)
    rule = variants.compared_rules(RULE, seed)[name]
    fit = linear_policy.fit(train, flipped, rule, BETA, BATCH_SIZE, seed, rate)
    return fit.policy.correct(test)


def _best_learning_rate(train: PairFeatures, name: str, noise: float) -> float:
    """Choose a method's rate on the last fifth of the training pairs, with the tuning seeds."""
    fitting, validation = train.split(len(train) * 4 // 5)

    def hits(rate: float) -> int:
        return sum(
            int(_train_and_test(fitting, validation, name, noise, rate, seed).sum())
            for seed in range(TUNING_SEEDS)
        )

    return max(LEARNING_RATES, key=hits)


def _noise_row(
    name: str, role: Literal["", "paper"], mean: intervals.Estimate, noise: float
) -> RappoNoiseRow:
    return RappoNoiseRow(
        method=name, role=role, value=mean.value, low=mean.low, high=mean.high, noise=noise
    )


def _outcome(correct: dict[float, dict[str, Mask]], source: Source, seed: int) -> ClaimOutcome:
    """`correct` holds a mask of shape (seeds, test pairs) for each noise so far and each method."""
    accuracies = {
        noise: {name: hits.mean(1).tolist() for name, hits in by_method.items()}
        for noise, by_method in correct.items()
    }
    claim, methods = pairing.compare(PAPER.claim.statement, accuracies[0])
    gains = {
        noise: intervals.student_t(np.subtract(by_method["RAPPO"], by_method["DPO"]))
        for noise, by_method in accuracies.items()
    }
    gain_by_pair = correct[0]["RAPPO"].mean(0) - correct[0]["DPO"].mean(0)
    over_pairs = intervals.bootstrap_mean(gain_by_pair, seed)
    return Outcome(
        metrics={
            "effect": claim.effect,
            "dpo": float(np.mean(accuracies[0]["DPO"])),
            "noisy_effect": gains[max(gains)].value,
        },
        tables={
            "methods": methods,
            "noise": [
                _noise_row(name, "", intervals.student_t(values), noise)
                for noise, by_method in accuracies.items()
                for name, values in by_method.items()
            ],
            "gains": [_noise_row("RAPPO", "paper", gain, noise) for noise, gain in gains.items()],
        },
        claim=claim,
        notes=[
            "The policy is the linear one, with each method's rate tuned.",
            f"The seeds share their {over_pairs.n} test pairs. Over those pairs instead, the "
            f"interval is {fixed(over_pairs.low, 3, signed=True)} to "
            f"{fixed(over_pairs.high, 3, signed=True)}.",
        ],
        data=[source],
    )


def run(settings: RappoClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Train every method on every seed. A seed orders the pairs, and picks the flipped labels."""
    if settings.size == "full":
        data = preferences.imdb()
        scorer = yield from language.load(hub.DISTILGPT2.name)
        features = yield from reference.features(scorer, data.train + data.test)
    else:
        data = preferences.generated()
        features = linear_policy.recorded_features()
    train, test = features.split(len(data.train))
    seeds = pairing.seeds(settings.seed, settings.runs)
    correct: dict[float, dict[str, Mask]] = {}
    for done, noise in enumerate(NOISES):
        correct[noise] = {}
        for name in variants.METHODS:
            yield Progress(
                message=f"{name}, with {percent(noise)} label noise", fraction=done / len(NOISES)
            )
            rate = _best_learning_rate(train, name, noise)
            runs = [_train_and_test(train, test, name, noise, rate, seed) for seed in seeds]
            correct[noise][name] = np.array(runs)
        outcome = _outcome(correct, data.source, settings.seed)
        yield Progress(message="Training", fraction=(done + 1) / len(NOISES), partial=outcome)
    return outcome
