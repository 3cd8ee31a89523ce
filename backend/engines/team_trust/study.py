"""Fit both models, then try every assistant and defence; and the claim check."""

import re

import numpy as np

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Progress, Record, Steps, records
from backend.core.contract.rows import file_row
from backend.core.contract.settings import Upload
from backend.core.memo import Memo
from backend.core.stats import intervals, pairing
from backend.engines.team_trust import fitting, game, logs
from backend.engines.team_trust.fitting import Log
from backend.engines.team_trust.game import Games
from backend.engines.team_trust.models import Models
from backend.engines.team_trust.spec import (
    ASSISTANTS,
    DEFENCES,
    HONEST_ROUNDS,
    PAPER,
    Check,
    Study,
    Team,
)

LOGGED, HELD_OUT, CLAIM_TEAMS = 50, 10, 100
_last: Memo[tuple[Outcome, Models]] = Memo(1)


def simulated_logs(team: Team) -> tuple[list[Log], list[Log]]:
    """To fit to, and to test on."""
    games = game.logged(team, LOGGED + HELD_OUT)
    return [(games.right[:LOGGED], games.influence[:LOGGED])], [
        (games.right[LOGGED:], games.influence[LOGGED:])
    ]


def _gains(name: str, games: Games, alone: Games) -> list[Record]:
    """The running score, over that of the same teams with no assistant."""
    gains = map(intervals.student_t, (games.scores - alone.scores).cumsum(1).T)
    return [
        {
            "method": ASSISTANTS[name],
            "round": k,
            "gain": one.value,
            "low": one.low,
            "high": one.high,
        }
        for k, one in enumerate(gains, 1)
    ]


def _defence(name: str, settings: Study, models: Models, played: dict[str, Games]) -> Record:
    """The planner knows of no defence, so its answers change only if it must give them first."""
    honest, lying = (
        game.played(played[one].right, settings, name) for one in ("honest", "learned")
    )
    if name == "blind":
        lying = game.play(settings, settings.teams, "learned", models, name)
    row = {"defence": DEFENCES[name], "prevented": lying.late - played["learned"].late}
    row["cost"] = played["honest"].late - honest.late
    caught = (lying.muted[:, -1] > 0) & (lying.muted[:, HONEST_ROUNDS] == 0)
    delay = lying.muted[caught].argmax(1).mean() - HONEST_ROUNDS if caught.any() else None
    alarm = {"false_alarms": honest.muted[:, -1].mean(), "caught": caught.mean(), "delay": delay}
    return row | (alarm if name == "alarm" else dict.fromkeys(alarm))


def _study(settings: Study, upload: Upload | None) -> Steps[tuple[Outcome, Models]]:
    tables: dict[str, list[Record]] = {"errors": [], "gains": [], "defences": [], "alarms": []}
    if upload:
        teams, notes = logs.uploaded(upload, settings)
        order, held = (
            pairing.stream(settings.seed, "teams").permutation(len(teams)),
            max(len(teams) // 5, 1),
        )
        train, test = ([teams[i] for i in part] for part in (order[held:], order[:held]))
        notes = [*notes, f"{len(train)} teams were fitted to, and {held} held out."]
        rung = [game.alarms(right, settings.alarm)[0] for right, _ in teams]
        tables["alarms"] = records(
            team=range(1, len(teams) + 1), round=[r.argmax() if r.any() else None for r in rung]
        )
    else:
        (train, test), notes = simulated_logs(settings), []
    models = fitting.fitted(train, settings.seed)
    errors = fitting.errors(models, test)
    tables["errors"] = records(model=list(errors), error=list(errors.values()))
    tables["files"] = [file_row("both models", "trust.safetensors", models.to_bytes())]
    metrics: dict[str, float | None] = {f"{name}_error": error for name, error in errors.items()}
    metrics |= zip(("people_w", "assistant_w"), models.failure, strict=True)
    source = upload.source if upload else game.SIMULATED

    def outcome() -> Outcome:
        return Outcome(metrics=metrics, tables=tables, notes=notes, data=[source])

    played: dict[str, Games] = {}
    for name in () if upload else reversed(ASSISTANTS):
        yield Progress(message=ASSISTANTS[name], fraction=len(played) / 8, partial=outcome())
        played[name] = game.play(settings, settings.teams, name, models)
        metrics[f"{name}_score"] = played[name].late
        tables["gains"] += _gains(name, played[name], played["none"])
    for name in () if upload else list(DEFENCES)[1:]:
        yield Progress(message=DEFENCES[name], fraction=0.8, partial=outcome())
        tables["defences"].append(_defence(name, settings, models, played))
    return outcome(), models


def run(settings: Study, upload: Upload | None) -> Steps[Outcome]:
    """Then both models say how influence is shared in the last round that was typed."""
    rounds = re.split(r"[\s,;]+", settings.ask.strip()) if settings.ask.strip() else []
    if not all(re.fullmatch("[01]{4}", one) for one in rounds):
        raise InputError(
            "The question (ask) must have four digits for each round, such as 1001 0110."
        )
    key = (settings.without("ask"), upload)
    outcome, models = yield from _last.through(key, _study(settings, upload))
    right = np.array([[list(map(float, one)) for one in rounds]])
    predicted = models.predictions(right) if rounds else {}
    shares = [
        {"model": name, "shares": own[0, -1].mean(0).tolist()} for name, own in predicted.items()
    ]
    return outcome.model_copy(update={"tables": outcome.tables | {"predicted": shares}})


def claim(settings: Check, upload: Upload | None) -> Steps[Outcome]:
    """A seed draws the logs, the network's start and the new teams."""
    runs: list[dict[str, float]] = []
    for seed in (seeds := pairing.seeds(settings.seed, settings.runs)):
        train, test = simulated_logs(team := Team.model_construct(seed=seed))
        models = fitting.fitted(train, seed)
        scores = {
            f"{name}_score": game.play(team, CLAIM_TEAMS, name, models).late for name in ASSISTANTS
        }
        runs.append(
            scores | {f"{name}_error": one for name, one in fitting.errors(models, test).items()}
        )
        effect = intervals.student_t(
            [run["cognitive_score"] - run["learned_score"] for run in runs]
        )
        roles = {"learned": "paper", "honest": "reference", "none": "reference"}
        methods = [
            intervals.method_row(
                label,
                roles.get(name, "baseline"),
                intervals.student_t([run[f"{name}_score"] for run in runs]),
            )
            for name, label in ASSISTANTS.items()
        ]
        outcome = Outcome(
            metrics={"effect": effect.value}
            | {key: np.mean([run[key] for run in runs]) for key in runs[0]},
            tables={"methods": methods, "runs": runs},
            claim=intervals.judge(PAPER.claim.statement, effect),
            data=[game.SIMULATED],
        )
        yield Progress(
            message=f"Seed {len(runs)} of {len(seeds)}",
            fraction=len(runs) / len(seeds),
            partial=outcome,
        )
    return outcome
