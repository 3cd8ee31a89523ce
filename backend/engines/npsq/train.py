"""Rebuilds `assets/npsq/tuning.json`: `python -m backend.engines.npsq.train`.

No score has an option to tune. This pilot ranks the rivals, on questions that are never reported.
"""

from backend.core.contract.results import finish
from backend.core.models import language
from backend.core.stats import grid_search
from backend.core.stats.design import Design
from backend.engines.npsq import comparison, question_sets
from backend.engines.npsq.findings import STEADIEST
from backend.engines.npsq.settings import NpsqBenchmarkSettings, NpsqClaimSettings
from backend.engines.npsq.spec import TUNING

PILOT = Design(seeds=[0], items=range(60), metric=comparison.MEAN_TAKEN)


def main() -> None:
    """Print how often the plants take each score's pick, and how much that varies."""
    questions = finish(question_sets.load(NpsqBenchmarkSettings(dataset="arc-easy"), None))
    model = finish(language.load(NpsqClaimSettings().asked_model))
    scorer = comparison.PlantedQuestions(model, questions.entries)
    names = (STEADIEST.method, *STEADIEST.baselines)
    tuning, book = grid_search.tune(
        scorer.measures, {name: {} for name in names}, PILOT, TUNING, lower_is_better=True
    )
    ours, theirs = (
        finish(book.scores(name, PILOT.seeds, PILOT.items, {}))
        for name in (STEADIEST.method, tuning.best(*STEADIEST.baselines).method)
    )
    print("The best rival minus NPSQ:", PILOT.difference(theirs, ours))


if __name__ == "__main__":
    main()
