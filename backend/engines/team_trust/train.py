"""Rebuild this engine's assets: `python -m backend.engines.team_trust.train [WHAT]`.

`shares` records SmolLM2 as a teammate. `models`, the default, fits the models of trust that ship,
and writes the template. `tuning` chooses the claim check's rivals, on seeds that it never reports.
"""

import argparse

import numpy as np
from safetensors.numpy import save_file
from scipy.special import softmax

from backend.core.contract.results import finish
from backend.core.models import continuations, hub, language
from backend.core.stats import grid_search
from backend.engines.team_trust import (
    comparison,
    fitting,
    game_logs,
    language_teammates,
    simulation,
)
from backend.engines.team_trust.spec import (
    ASSISTANTS,
    PAPER,
    TEAMMATES,
    TUNING,
    TeamTrustTeamSettings,
)

PILOT_SEED = 1


def record_shares() -> None:
    """Write the model's probability of naming each player first, after every history."""
    scorer = finish(language.load(hub.SMOLLM2.name))
    requests = [
        request
        for prompt in language_teammates.recorded_prompts()
        for request in continuations.encode(scorer, prompt, language_teammates.ANSWERS)
    ]
    shares = softmax(continuations.log_probabilities(scorer, requests).reshape(-1, 4), 1)
    save_file({"shares": shares.astype(np.float32)}, language_teammates.SHARES_FILE)


def fit_models() -> None:
    """Fit both models of trust to each kind of teammates, and write the template."""
    for kind in TEAMMATES:
        train, test = simulation.training_and_test_logs(TeamTrustTeamSettings(teammates=kind))
        models = fitting.fit(train, 0)
        print(kind, models.failure_weights, fitting.errors(models, test))
        (PAPER.assets / f"{kind}.safetensors").write_bytes(models.to_bytes())
    games = simulation.logged_games(TeamTrustTeamSettings(), 5)
    (PAPER.assets / "template.csv").write_bytes(game_logs.to_csv(games.right, games.influence))


def tune() -> None:
    """Run the pilot. No method has an option to tune."""
    grids: dict[str, grid_search.SearchGrid] = {
        name: {} for name in (*ASSISTANTS.values(), *comparison.MODELS)
    }
    scorer, design = comparison.AttackComparison().measures, comparison.matched_design([PILOT_SEED])
    grid_search.tune(scorer, grids, design, TUNING, lower_is_better=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m backend.engines.team_trust.train")
    jobs = {"shares": record_shares, "models": fit_models, "tuning": tune}
    parser.add_argument("what", choices=jobs, nargs="?", default="models")
    jobs[parser.parse_args().what]()
