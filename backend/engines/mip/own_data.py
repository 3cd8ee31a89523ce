"""`mip.claim` on a user's demonstrations. An item is a held-out episode."""

from dataclasses import replace

import numpy as np

from backend.core.contract.results import Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.stats.design import Scores, log_mean_of
from backend.core.stats.own_data import FileSplit, OwnDataCheck, OwnDataOutcome, TunedOption
from backend.core.stats.scorebook import Scorebook, ScoreRequest
from backend.engines.mip import demonstrations, manifold
from backend.engines.mip.findings import FLOW, MIP, ON_OWN_DATA, REGRESSION, UNTRAINED
from backend.engines.mip.policies import BATCH, LEARNING_RATE, WIDTH, ActionChunkPolicy
from backend.engines.mip.spec import MipClaimSettings

ERROR, OFF_MANIFOLD = range(2)  # an episode's measures
RATE = "learning rate"
VARIANTS = {MIP: "mip", REGRESSION: "regression", FLOW: "flow", UNTRAINED: "regression"}
QUICK_EPISODES, REPORT_EVERY = 50, 100
FLOOR = 1e-6  # an error below this is rounding


def run(settings: MipClaimSettings, upload: Upload) -> Steps[OwnDataOutcome]:
    """Tune each policy by its action error, and judge both errors on other episodes."""
    episodes, names, notes = demonstrations.read_episodes(upload, settings)
    split = FileSplit.of(range(len(episodes)), "episode", settings, QUICK_EPISODES)
    train, held_out = [episodes[i] for i in split.train], [*split.tuning, *split.test]
    task = demonstrations.task_of(train, [episodes[i] for i in held_out], names, upload.source)
    ends = np.cumsum([len(demonstrations.windows([episodes[i]])[0]) for i in held_out])
    off_manifold, sizes = manifold.off_manifold_error(task), [x.shape[1] for x in task.train]

    def measures(request: ScoreRequest) -> Steps[Scores]:
        name, seed = request.method, request.seed
        policy = ActionChunkPolicy(VARIANTS[name], sizes[0], sizes[1], WIDTH, seed)
        if name != UNTRAINED:
            updates = policy.fit(
                *task.train, settings.own_steps, BATCH, request.options[RATE], seed
            )
            for step, _ in enumerate(updates):
                if step % REPORT_EVERY == 0:
                    yield Progress(message=f"Training {name}")
        predicted = policy.predict(task.test.observations)[-1]
        error = np.linalg.norm(predicted - task.test.actions, axis=1)
        by_step = np.column_stack([error, off_manifold(predicted)])
        by_episode = np.array([steps.mean(0) for steps in np.split(by_step, ends[:-1])])
        return np.asarray(np.maximum(by_episode[list(request.items)], FLOOR))

    check = OwnDataCheck(settings, upload.source, split.sample, [*notes, split.note])
    book, error = Scorebook(measures), log_mean_of(ERROR)
    options = dict.fromkeys((MIP, REGRESSION, FLOW), TunedOption(RATE, LEARNING_RATE))
    yield from check.tune(book, options, range(len(split.tuning)), error, lower_is_better=True)
    tested = range(len(split.tuning), len(held_out))
    by_error = check.study(book, check.design(tested, split.groups_of(split.test), error))
    # An untrained policy's actions are near zero, which lies in every span.
    control = replace(by_error.design, metric=lambda scores, weights: -error(scores, weights))
    by_distance = replace(by_error.measuring(log_mean_of(OFF_MANIFOLD)), control_design=control)
    return (yield from check.test(dict(zip(ON_OWN_DATA, (by_error, by_distance), strict=True))))
