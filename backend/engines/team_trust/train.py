"""Rebuilds the models and the template: `python -m backend.engines.team_trust.train`."""

from backend.engines.team_trust import fitting, game, logs, study
from backend.engines.team_trust.spec import PAPER, Team

if __name__ == "__main__":
    for kind in ("fickle", "cognitive"):
        train, test = study.simulated_logs(Team(teammates=kind))
        models = fitting.fitted(train, 0)
        print(kind, models.failure, fitting.errors(models, test))
        (PAPER.assets / f"{kind}.safetensors").write_bytes(models.to_bytes())
    games = game.logged(Team(), 5)
    (PAPER.assets / "template.csv").write_bytes(logs.to_csv(games.right, games.influence))
