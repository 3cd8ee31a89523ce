"""`mip.claim`: the registered findings, in play and in nudged states, and each policy's time."""

import statistics
import time
from dataclasses import replace

import numpy as np

from backend.core.contract.results import Outcome, Progress, Steps, stage
from backend.core.contract.settings import Upload
from backend.core.runtime import cache
from backend.core.stats import intervals, pairing
from backend.core.stats.design import Design, log_mean_of, mean_of
from backend.core.stats.grid_search import GridSearch
from backend.core.stats.scorebook import Scorebook
from backend.core.stats.study import Study, method_by_method, roles_in, seed_by_seed, with_findings
from backend.engines.mip import block_frame, closed_loop, comparison, demonstrations, findings
from backend.engines.mip.comparison import CHANGE, OFF_MANIFOLD, NudgedStates, PolicyComparison
from backend.engines.mip.demonstrations import SHIPPED_POLICIES
from backend.engines.mip.findings import AVERAGED, FLOW, MIP, ON_MANIFOLD, REGRESSION, SAMPLED
from backend.engines.mip.outputs import ClaimOutcome, MipTimeRow
from backend.engines.mip.spec import (
    CLAIM_SEEDS,
    CLAIM_STEPS,
    EXECUTED,
    NAMES,
    TUNING,
    MipClaimSettings,
)

TIMED_PLANS, MOST_PLAYED, FIRST_STARTS = 50, 60, 5
PLAYED_END = 0.9  # of the progress bar
ABLATIONS = ("noise", "iteration")
SHOWN_FOR_CONTEXT = (REGRESSION, SAMPLED, AVERAGED)


def milliseconds_per_action(variant: str) -> float:
    """Time the network's work for one robot: the median plan, over the actions that it executes."""
    policy = closed_loop.shipped_policy(variant)
    observation = block_frame.observe(np.tile(closed_loop.random_start(0), (1, 2, 1)))
    times = []
    for _ in range(TIMED_PLANS):
        start = time.perf_counter()
        policy.predict(observation)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times) / EXECUTED


def run(settings: MipClaimSettings, upload: Upload | None) -> Steps[ClaimOutcome]:
    """Train and play seed by seed, or in a quick run play the shipped policies, and then test."""
    full, starts = settings.size == "full", pairing.seeds(settings.seed, settings.starts)
    yield Progress(message="Preparing the demonstrations")
    if full:
        states = NudgedStates(demonstrations.pusht_episodes())
    else:
        states = NudgedStates(comparison.played_episodes(min(3 * len(starts), MOST_PLAYED)))
    tuning, folder = GridSearch.read(TUNING), cache.resuming_folder("mip.claim", settings)
    flow_rate = tuning.options(FLOW)[comparison.RATE]
    trained = PolicyComparison(states, CLAIM_STEPS if full else 0, flow_rate)
    seeds = pairing.seeds(settings.seed, CLAIM_SEEDS if full else 1)
    play = Study(Scorebook(trained.scores, folder), Design(seeds=seeds, items=starts), tuning)
    shipped = Study(
        Scorebook(PolicyComparison(states, 0).scores, folder and folder / "shipped"),
        play.first_seeds(1).design,
    )
    nudged = Study(
        Scorebook(trained.in_nudged_states, folder and folder / "nudged"),
        Design(seeds=seeds, items=range(states.held_out), metric=log_mean_of(OFF_MANIFOLD)),
        tuning.for_other_data(),
    )
    times = {variant: milliseconds_per_action(variant) for variant in NAMES}

    def compare(so_far: Study) -> Steps[ClaimOutcome]:
        return _compare(so_far, nudged.first_seeds(len(so_far.design.seeds)), shipped, times)

    if len(starts) > FIRST_STARTS and not full:  # so that the page has a picture soon
        roles = roles_in(findings.MATCHES_FLOW, SHOWN_FOR_CONTEXT)
        few = play.first_items(FIRST_STARTS), nudged, shipped.first_items(FIRST_STARTS)
        yield from method_by_method(few[0], roles, SHIPPED_POLICIES)
        yield Progress(message="Playing", fraction=0, partial=(yield from _compare(*few, times)))
    outcome = yield from seed_by_seed(play, compare, 0, PLAYED_END)
    steepest = {"by each demonstration's steepest change": log_mean_of(comparison.STEEPEST_CHANGE)}
    relative = {"relative to the actions' length": log_mean_of(comparison.RELATIVE_OFF_MANIFOLD)}
    studies = {
        findings.MATCHES_FLOW: replace(
            play, other_pairs={"with regression in MIP's place": (REGRESSION, FLOW)}
        ),
        findings.NO_NEED_OF_MODES: replace(
            play, other_pairs={"from zeros in place of the mean": (FLOW, SAMPLED)}
        ),
        findings.EXPRESSIVENESS: nudged.measuring(log_mean_of(CHANGE), steepest),
        ON_MANIFOLD: nudged.measuring(log_mean_of(OFF_MANIFOLD), relative),
    }
    if full:  # the shipped policies give only its two ablations
        outcome.data.insert(0, demonstrations.PEOPLE)
    else:
        outcome.notes.append("The nudged states are from a further policy's play, not people's.")
    outcome = yield from stage(with_findings(outcome, studies), PLAYED_END, 1)
    play.book.discard()
    return outcome


def _compare(
    play: Study, nudged: Study, shipped: Study, times: dict[str, float]
) -> Steps[ClaimOutcome]:
    """Every policy's score and its measures in nudged states, before any control."""
    methods = yield from play.methods(findings.MATCHES_FLOW, SHOWN_FOR_CONTEXT)
    means = {row["method"]: row["value"] for row in methods}
    for name in (NAMES[variant] for variant in ABLATIONS):
        means[name] = float((yield from shipped.scores(name)).mean())
    change = yield from nudged.measuring(mean_of(CHANGE)).methods(findings.EXPRESSIVENESS, [MIP])
    off_manifold = yield from nudged.measuring(mean_of(OFF_MANIFOLD)).methods(ON_MANIFOLD)
    effect = yield from nudged.effect(ON_MANIFOLD)
    return Outcome(
        metrics={
            "effect": effect.value,
            "mip": means[MIP],
            "regression": means[REGRESSION],
            "flow": means[FLOW],
            "noise": means[NAMES["noise"]],
            "iteration": means[NAMES["iteration"]],
        },
        tables={
            "methods": methods,
            "times": [
                MipTimeRow(method=name, score=means[name], milliseconds=times[variant])
                for variant, name in NAMES.items()
            ],
            "change": change,
            "off_manifold": off_manifold,
            "controls": [],
            "sensitivity": [],
            "tuning": [],
        },
        claim=intervals.judge(ON_MANIFOLD.statement, effect),
        data=[SHIPPED_POLICIES],
    )
