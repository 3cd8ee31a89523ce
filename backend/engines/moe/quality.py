"""What a cap costs, measured in the real model on the visitor's text."""

from dataclasses import replace

import numpy as np

from backend.core.contract import config
from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Record, Source, Steps, records
from backend.core.contract.settings import Upload
from backend.core.data.reading.documents import read_document
from backend.engines.moe import granite, hook, rules, timing, trace_files
from backend.engines.moe.granite import Pass
from backend.engines.moe.method import Rule
from backend.engines.moe.spec import CURVE, PAPER, Quality, moe_model

OURS = Source(name="Paperplay's example texts", kind="model-written")


def _damage(free: Pass, capped: Pass, after: timing.Work) -> Record:
    before = timing.work(free.kept, after.computed.shape[1])
    return {
        "perplexity": capped.perplexity,
        "changed": np.not_equal(free.predictions, capped.predictions).mean(),
        "dropped": (capped.chosen & ~capped.kept).sum() / capped.chosen.sum(),
        "speed_up": timing.load_speed_up(before, after),
    }


def _tokens(pieces: list[str], free: Pass, capped: Pass) -> list[Record]:
    return records(
        token=pieces,
        dropless_loss=[None, *free.losses.tolist()],
        loss=[None, *capped.losses.tolist()],
        changed=[None, *np.not_equal(free.predictions, capped.predictions).tolist()],
    )


def run(settings: Quality, upload: Upload | None) -> Steps[Outcome]:
    """Predict each token of a text with and without the cap, then at other capacities."""
    text, notes = read_document(upload) if upload else (settings.text, [])
    if not text.strip():
        raise InputError("The text is empty. Type a sentence or two.")
    scorer = yield from granite.load(moe_model(settings.model))
    ids, routers = scorer.encode(text), hook.routers(scorer.model)
    config.TOKENS.check(len(ids), f"A text of {len(ids):,} tokens")
    if len(ids) < 2:
        raise InputError("The text is a single token, so nothing can be predicted. Type more.")
    rule, unmet = rules.fitted(settings, len(routers), routers[0].num_experts)
    rule = replace(rule, renormalise=settings.renormalise)
    notes += unmet + ["Renormalising goes beyond the paper."] * settings.renormalise
    notes.append("Under a cap a token's fate depends on later ones: this is not strictly causal.")
    own = upload.source if upload else Source.typed()

    yield Progress(message=f"Running {len(ids)} tokens, with and without the cap", fraction=0)
    free, capped = granite.passes(scorer.model, ids, [Rule(), rule], settings.seed)
    damage = _damage(free, capped, rules.work_left(capped.kept, settings, rule.devices))
    pieces = scorer.pieces(text)
    tokens = _tokens(pieces, free, capped)

    # A policy with no capacity is set against the curve of dropping by score.
    on_curve = settings.policy not in ("expert", "replicate")
    line = rule if on_curve else replace(rule, policy="score")
    curve: list[Record] = [{"gamma": rule.gamma, "policy": line.policy} | damage] * on_curve
    others = [replace(line, gamma=g) for g in CURVE if not (on_curve and g == rule.gamma)]

    def outcome(**tables: list[Record]) -> Outcome:
        ordered = sorted(curve, key=lambda point: -point["gamma"])
        return Outcome(
            metrics=damage | {"dropless_perplexity": free.perplexity},
            tables={"tokens": tokens, "curve": ordered, **tables},
            notes=notes,
            data=[own if upload or PAPER.typed(dict(settings)) else OURS],
        )

    runs = granite.passes(scorer.model, ids, others, settings.seed)
    for done, other in enumerate(others):
        share = (done + 2) / (len(others) + 2)
        yield Progress(message="Trying other capacities", fraction=share, partial=outcome())
        one = next(runs)
        point = _damage(free, one, timing.work(one.kept, rule.devices))
        curve.append({"gamma": other.gamma, "policy": line.policy} | point)
    return outcome(trace=[trace_files.pack(free.scores, routers[0].top_k, pieces)])
