"""PolySHAP's tab: a table's predictions, a sentence's words, and the theorem on pairs."""

from markupsafe import Markup

from backend.engines.polyshap.settings import GAME_COALITIONS
from backend.engines.polyshap.spec import PAPER
from components.draw.view import Html, Plot, Section, Tab, View, grid
from components.tabs.polyshap import cases, claim, explain, game, metrics, text, theorem

_CARD = Markup(
    '<g fill="#009e73"><rect x="50" y="12" width="90" height="16" rx="2"/>'
    '<rect x="140" y="35" width="55" height="16" rx="2"/>'
    '<rect x="160" y="81" width="16" height="16" rx="2"/></g>'
    '<rect x="160" y="58" width="35" height="16" rx="2" fill="#d55e00"/>'
    '<path d="M50 4v102M176 4v102" stroke="#8b929c" stroke-dasharray="4 3"/>'
)

_DATA_SETS = ("diabetes", "wine", "breast-cancer", "penguins")
_MODELS = ("forest", "boosting", "mlp", "linear")
_PREPARED = (
    *grid(dataset=_DATA_SETS, model=_MODELS),
    *grid(budget=(32, 64, 128, 256, 512, 1024), order=range(5)),
    *grid(model=_MODELS, budget=(64, 512), order=(0, 1, 3)),
    *grid(dataset=_DATA_SETS, budget=(128, 512, 2048), order=(0, 1)),
    *grid(dataset=("wine", "penguins"), order=(2, 3)),
    *grid(row=range(20)),
)

TAB = Tab(
    paper=PAPER,
    intro="A feature's Shapley value is its fair share of a prediction. The exact value asks the "
    "model about every coalition (subset of features). PolySHAP asks about a few, and fits a "
    "polynomial.",
    controls=("dataset", "model", "budget", "order", "find"),
    views=(
        View(
            PAPER.experiment("explain"),
            (Plot(explain.waterfall, 5), Plot(explain.estimates, 4)),
            explain.say,
            under=(Html(explain.editor),),
            more=(Plot(explain.beeswarm), Plot(explain.feature_interactions), Html(cases.table)),
            prepared=_PREPARED,
        ),
    ),
    sections=(
        Section(
            "A game of three players",
            "Three players earn more together than apart. A player's Shapley value is what they "
            "add when they join, averaged over every order in which the three could arrive.",
            View(
                PAPER.experiment("game"),
                (Html(game.by_hand), Html(game.by_fitting)),
                game.say,
                under=(Html(game.player),),
            ),
            ("player", *(f"payoff_{members.lower()}" for members in GAME_COALITIONS)),
            follows=True,
        ),
        Section(
            "Explain a sentence",
            "The same method on a language model, with words for features. It uses the tab's "
            "Budget and Order.",
            View(
                PAPER.experiment("text"),
                (Html(text.word_shares), Plot(text.word_interactions)),
                text.say,
            ),
            ("text", "absent"),
        ),
        Section(
            "The paired sampling theorem",
            "KernelSHAP fits a straight line (order 1). The paper proves that, if every coalition "
            "comes with its complement (the players that it leaves out), that line gives the very "
            "values of a fit with a term for every two players (order 2). The switch applies to "
            "the whole tab.",
            View(
                PAPER.experiment("theorem"),
                (Plot(theorem.errors), Plot(theorem.gaps)),
                theorem.say,
                under=(Html(theorem.subsets),),
            ),
            ("paired", "broken"),
            follows=True,
        ),
    ),
    reading=("target", "task"),
    clears={
        "edits": ("dataset", "row", "find", "target"),
        "find": ("dataset", "row"),
        "explained": ("dataset", "target", "task"),
    },
    measure="log10 of squared error (lower is better)",
    metric_labels=metrics.LABELS,
    evidence=(Plot(claim.error_by_budget),),
    card=_CARD,
)
