"""The claim check: the policies' extra loss on the same passages, at the same speed-up."""

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Source, Steps, records
from backend.core.contract.settings import Upload
from backend.core.data import datasets
from backend.core.models import language
from backend.core.stats import intervals
from backend.engines.moe import granite, timing, traces
from backend.engines.moe.method import Rule
from backend.engines.moe.quality import OURS
from backend.engines.moe.spec import PAPER, SCITLDR, TEXTS, Check

ABSTRACTS = Source(name="SciTLDR abstracts", kind="real", credit="Cachola et al. 2020, Apache-2.0")
GAMMA, DEVICES = 1.5, 32
POLICIES = {
    "score": ("By score", "paper"),
    "order": ("By order", "baseline"),
    "random": ("At random", "baseline"),
    "expanded": ("Expanded Drop", "reference"),
}


def _passages(scorer: language.Scorer, settings: Check) -> list[list[int]]:
    size = settings.tokens
    if settings.size == "full":
        pieces = [scorer.encode(row["abstract"])[:size] for row in datasets.lines(SCITLDR)]
    else:
        texts = [scorer.encode(traces.example(name)) for name in TEXTS]
        pieces = [ids[i : i + size] for ids in texts for i in range(0, len(ids), size)]
    whole = [piece for piece in pieces if len(piece) == size]
    if settings.passages > len(whole):
        raise InputError(f"This size has only {len(whole)} passages; lower Items (items).")
    order = np.random.default_rng(settings.seed).permutation(len(whole))
    return [whole[i] for i in order[: settings.passages]]


def _outcome(losses: list[list[float]], gains: list[list[float]], settings: Check) -> Outcome:
    free, *capped = np.array(losses, dtype=np.float64).T
    effect = intervals.bootstrap_mean(min(capped[1:3], key=np.mean) - capped[0], settings.seed)
    perplexities, speed_ups = np.exp(np.mean(capped, axis=1)), np.mean(gains, axis=0)
    return Outcome(
        metrics={
            "effect": effect.value,
            "speed_up": speed_ups[0],
            "dropless_perplexity": np.exp(free.mean()),
        }
        | {f"{p}_perplexity": value for p, value in zip(POLICIES, perplexities, strict=True)},
        tables={
            "methods": [
                intervals.method_row(
                    name, role, intervals.bootstrap_mean(loss - free, settings.seed)
                )
                for (name, role), loss in zip(POLICIES.values(), capped, strict=True)
            ],
            "policies": records(
                method=["No cap", *(name for name, _ in POLICIES.values())],
                perplexity=[np.exp(free.mean()), *perplexities],
                speed_up=[1.0, *speed_ups],
            ),
        },
        claim=intervals.judge(PAPER.claim.statement, effect),
        notes=[f"Speed-ups are modelled from the busiest of {DEVICES} devices' loads."],
        data=[ABSTRACTS if settings.size == "full" else OURS],
    )


def run(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """Measure each policy's extra loss on the same passages."""
    if settings.size == "full":
        datasets.path(SCITLDR)  # say that it is missing before a large download
    scorer = yield from granite.load()
    rules = [Rule(), *(Rule(GAMMA, policy, DEVICES) for policy in POLICIES)]
    losses, gains = [], []
    yield Progress(message="Scoring passages", fraction=0)
    for done, ids in enumerate(_passages(scorer, settings), 1):
        passes = list(granite.passes(scorer.model, ids, rules, settings.seed))
        before, *after = (timing.work(one.kept, DEVICES) for one in passes)
        losses.append([one.losses.mean() for one in passes])
        gains.append([timing.load_speed_up(before, work) for work in after])
        outcome = _outcome(losses, gains, settings)
        yield Progress(
            message="Scoring passages", fraction=done / settings.passages, partial=outcome
        )
    return outcome
