"""`rappo.claim` on a user's preference pairs."""

import functools
from itertools import islice

import numpy as np

from backend.core.contract.results import Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.models import tuning
from backend.core.models.tuning import FrozenBlocks, LoraModel
from backend.core.stats import pairing
from backend.core.stats.design import Scores, mean_of
from backend.core.stats.own_data import FileSplit, OwnDataCheck, OwnDataOutcome, TunedOption
from backend.core.stats.scorebook import Scorebook, ScoreRequest
from backend.engines.rappo import method, reference, variants
from backend.engines.rappo.findings import DPO, GUESSING, ON_OWN_DATA, RANDOM, RAPPO, RATE
from backend.engines.rappo.lora_policy import (
    LEARNING_RATE,
    TRAINED_BLOCKS,
    EncodedPairs,
    LoraPreferencePolicy,
)
from backend.engines.rappo.losses import LOSSES
from backend.engines.rappo.method import RappoRule
from backend.engines.rappo.spec import RappoClaimSettings

BETA, QUICK_PROMPTS = 0.1, 60
BATCHES = {"quick": 8, "full": 16}
MOVED, PREFERS = range(2)  # a pair's measures


def run(settings: RappoClaimSettings, upload: Upload) -> Steps[OwnDataOutcome]:
    """Tune each method's learning rate, and judge the pairs of other prompts."""
    scorer = yield from tuning.load(settings.model)
    pairs, notes = reference.read_pairs(scorer, upload, settings)
    keys = [pair.prompt for pair in pairs]
    split = FileSplit.of(keys, "prompt", settings, settings.prompts or QUICK_PROMPTS)
    frozen, steps = FrozenBlocks(scorer.model, TRAINED_BLOCKS), settings.own_steps
    untrained, size = LoraModel(frozen, 0), BATCHES[settings.size]

    @functools.cache
    def encoded(rows: tuple[int, ...]) -> EncodedPairs:
        answers = reference.encode(scorer, [pairs[row] for row in rows])
        return EncodedPairs(answers, reference.evaluated_margins(untrained, answers))

    def measures(request: ScoreRequest) -> Steps[Scores]:
        name, seed = request.method, request.seed
        if name == GUESSING:
            return np.full((len(request.items), 2), 0.5)
        rule = variants.compared_rules(RappoRule(size // 4), seed)[name]
        rate = request.options[RATE]
        policy = LoraPreferencePolicy(frozen, seed, LOSSES["dpo"], rate, settings.rank)
        for step, drawn in enumerate(islice(pairing.batches(len(split.train), size, seed), steps)):
            yield Progress(message=f"Training {name}")
            batch = encoded(tuple(split.train[i] for i in drawn))
            policy.rate_share = 1 - step / steps
            method.training_step(policy, batch, batch.reference_margins, BETA, rule)
        held_out = encoded(request.items)
        margins = reference.evaluated_margins(policy.model, held_out.answers)
        return np.column_stack([margins > held_out.reference_margins, margins > 0]).astype(float)

    check = OwnDataCheck(settings, upload.source, split.sample, [*notes, split.note])
    book, option = Scorebook(measures), TunedOption(RATE, LEARNING_RATE)
    yield from check.tune(book, dict.fromkeys((RAPPO, DPO, RANDOM), option), split.tuning)
    study = check.study(book, check.design(split.test, split.groups_of(split.test))).measuring(
        mean_of(MOVED), {"by which answer the trained model prefers": mean_of(PREFERS)}
    )
    return (yield from check.test(dict.fromkeys(ON_OWN_DATA, study)))
