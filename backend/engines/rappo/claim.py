"""The claim check: RAPPO against DPO on held-out pairs, with clean labels and with noisy ones."""

import numpy as np

from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.settings import Upload
from backend.core.models import hub, language
from backend.core.stats import intervals, pairing
from backend.engines.rappo import linear, method, pairs, reference
from backend.engines.rappo.linear import Features
from backend.engines.rappo.method import Mask
from backend.engines.rappo.spec import PAPER, Check

NOISES = (0.0, 0.1, 0.2, 0.3)
BATCH, BETA = 16, 0.1
RULES = method.contenders(method.Rule(q=2))
RATES, TUNING_SEEDS = (0.0003, 0.001, 0.003, 0.01, 0.03), 2


def right(train: Features, test: Features, name: str, noise: float, rate: float, seed: int) -> Mask:
    """A method's answers. With one seed, all methods get the same labels in the same order."""
    flipped = linear.flips(len(train.f), noise, seed)
    return linear.fit(train, flipped, RULES[name], BETA, BATCH, seed, rate).right(test)


def best_rate(train: Features, name: str, noise: float) -> float:
    """By the last fifth of the training pairs, on seeds of its own."""
    parts = train.split(len(train.f) * 4 // 5)
    hits = [
        sum(right(*parts, name, noise, rate, seed).sum() for seed in range(TUNING_SEEDS))
        for rate in RATES
    ]
    return RATES[int(np.argmax(hits))]


def _outcome(answers: dict[float, dict[str, Mask]], source: Source, seed: int) -> Outcome:
    """`answers` are seeds x test pairs, by noise and method."""
    found = {
        noise: {name: hits.mean(1).tolist() for name, hits in methods.items()}
        for noise, methods in answers.items()
    }
    claim, methods = pairing.compare(PAPER.claim.statement, found[0])
    gains = {
        noise: intervals.student_t(np.subtract(f["RAPPO"], f["DPO"])) for noise, f in found.items()
    }
    wider = intervals.bootstrap_mean(answers[0]["RAPPO"].mean(0) - answers[0]["DPO"].mean(0), seed)
    return Outcome(
        metrics={
            "effect": claim.effect,
            "dpo": np.mean(found[0]["DPO"]),
            "noisy_effect": gains[max(gains)].value,
        },
        tables={
            "methods": methods,
            "noise": [
                intervals.method_row(name, "", intervals.student_t(values)) | {"noise": noise}
                for noise, scores in found.items()
                for name, values in scores.items()
            ],
            "gains": [
                intervals.method_row("RAPPO", "paper", g) | {"noise": n} for n, g in gains.items()
            ],
        },
        claim=claim,
        notes=[
            "The policy is the linear one, with each method's rate tuned.",
            f"The seeds share their {wider.n} test pairs. Over those pairs instead, the interval "
            "is "
            f"{wider.low:+.3f} to {wider.high:+.3f}.",
        ],
        data=[source],
    )


def run(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """A seed sets the order of the pairs and which labels are flipped."""
    texts = pairs.imdb() if settings.size == "full" else pairs.generated()
    if settings.size == "full":
        scorer = yield from language.load(hub.DISTILGPT2.name)
        features = yield from reference.features(scorer, texts.train + texts.test)
    else:
        features = linear.recorded()
    train, test = features.split(len(texts.train))
    found: dict[float, dict[str, Mask]] = {}
    for done, noise in enumerate(NOISES, 1):
        found[noise] = {}
        for name in RULES:
            yield Progress(
                message=f"{name}, with {noise:.0%} flipped", fraction=(done - 1) / len(NOISES)
            )
            rate, seeds = best_rate(train, name, noise), pairing.seeds(settings.seed, settings.runs)
            found[noise][name] = np.array([right(train, test, name, noise, rate, s) for s in seeds])
        outcome = _outcome(found, texts.source, settings.seed)
        yield Progress(message="Training", fraction=done / len(NOISES), partial=outcome)
    return outcome
