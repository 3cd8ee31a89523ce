"""Rebuilds the models and the template: `python -m backend.engines.team_trust.train`."""

from backend.engines.team_trust import fitting, game_logs, simulation
from backend.engines.team_trust.spec import PAPER, TeamTrustTeamSettings

if __name__ == "__main__":
    for kind in ("fickle", "cognitive"):
        train, test = simulation.training_and_test_logs(TeamTrustTeamSettings(teammates=kind))
        models = fitting.fit(train, 0)
        print(kind, models.failure_weights, fitting.errors(models, test))
        (PAPER.assets / f"{kind}.safetensors").write_bytes(models.to_bytes())
    games = simulation.logged_games(TeamTrustTeamSettings(), 5)
    (PAPER.assets / "template.csv").write_bytes(game_logs.to_csv(games.right, games.influence))
