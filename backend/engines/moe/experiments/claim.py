"""`moe.claim`: the policies' extra loss on the same passages, at the same speed-up."""

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.rows import Role
from backend.core.contract.settings import Upload
from backend.core.data import datasets
from backend.core.models import language
from backend.core.stats import intervals
from backend.engines.moe import granite, timing, traces
from backend.engines.moe.outputs import ClaimOutcome, MoePolicyRow
from backend.engines.moe.rules import RoutingRule
from backend.engines.moe.spec import PAPER, SCITLDR, TEXTS, MoeClaimSettings

ABSTRACTS = Source(name="SciTLDR abstracts", kind="real", credit="Cachola et al. 2020, Apache-2.0")
GAMMA, DEVICES = 1.5, 32
POLICIES: dict[str, tuple[str, Role]] = {
    "score": ("By score", "paper"),
    "order": ("By order", "baseline"),
    "random": ("At random", "baseline"),
    "expanded": ("Expanded Drop", "reference"),
}


def _passages(scorer: language.Scorer, settings: MoeClaimSettings) -> list[list[int]]:
    """Draw passages of one length, as token ids."""
    size = settings.tokens
    if settings.size == "full":
        pieces = [scorer.encode(row["abstract"])[:size] for row in datasets.lines(SCITLDR)]
    else:
        texts = [scorer.encode(traces.example_text(name)) for name in TEXTS]
        pieces = [ids[i : i + size] for ids in texts for i in range(0, len(ids), size)]
    whole = [piece for piece in pieces if len(piece) == size]
    if settings.passages > len(whole):
        raise InputError(f"This size has only {len(whole)} passages; lower Items (items).")
    order = np.random.default_rng(settings.seed).permutation(len(whole))
    return [whole[i] for i in order[: settings.passages]]


def _outcome(
    passage_losses: list[list[float]],
    passage_speed_ups: list[list[float]],
    settings: MoeClaimSettings,
) -> ClaimOutcome:
    """Each passage has a speed-up for each policy, and a dropless loss before the policies'."""
    dropless_loss, *capped_losses = np.array(passage_losses, dtype=np.float64).T
    loss = dict(zip(POLICIES, capped_losses, strict=True))
    perplexity = dict(zip(POLICIES, np.exp(np.mean(capped_losses, axis=1)), strict=True))
    speed_up = dict(zip(POLICIES, np.mean(passage_speed_ups, axis=0), strict=True))
    dropless_perplexity = np.exp(dropless_loss.mean())

    better_baseline = min(loss["order"], loss["random"], key=np.mean)
    effect = intervals.bootstrap_mean(better_baseline - loss["score"], settings.seed)
    methods = []
    policies = [MoePolicyRow(method="No cap", perplexity=dropless_perplexity, speed_up=1.0)]
    for policy, (name, role) in POLICIES.items():
        extra_loss = intervals.bootstrap_mean(loss[policy] - dropless_loss, settings.seed)
        methods.append(intervals.method_row(name, role, extra_loss))
        policies.append(
            MoePolicyRow(method=name, perplexity=perplexity[policy], speed_up=speed_up[policy])
        )
    return Outcome(
        metrics={
            "effect": effect.value,
            "speed_up": speed_up["score"],
            "dropless_perplexity": dropless_perplexity,
            "score_perplexity": perplexity["score"],
            "order_perplexity": perplexity["order"],
            "random_perplexity": perplexity["random"],
            "expanded_perplexity": perplexity["expanded"],
        },
        tables={"methods": methods, "policies": policies},
        claim=intervals.judge(PAPER.claim.statement, effect),
        notes=[f"Speed-ups are modelled from the busiest of {DEVICES} devices' loads."],
        data=[ABSTRACTS if settings.size == "full" else traces.EXAMPLE_TEXTS],
    )


def run(settings: MoeClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Measure each policy's extra loss on the same passages."""
    if settings.size == "full":
        datasets.path(SCITLDR)  # report missing data before the model's large download
    scorer = yield from granite.load()
    rules = [RoutingRule(), *(RoutingRule(GAMMA, policy, DEVICES) for policy in POLICIES)]
    losses, speed_ups = [], []
    yield Progress(message="Scoring passages", fraction=0)
    for done, ids in enumerate(_passages(scorer, settings), 1):
        passes = list(granite.forward_passes(scorer.model, ids, rules, settings.seed))
        dropless_work, *capped_work = (timing.count_work(each.kept, DEVICES) for each in passes)
        losses.append([each.losses.mean() for each in passes])
        speed_ups.append([timing.load_speed_up(dropless_work, work) for work in capped_work])
        outcome = _outcome(losses, speed_ups, settings)
        yield Progress(
            message="Scoring passages", fraction=done / settings.passages, partial=outcome
        )
    return outcome
