"""The prompt bandits' tab: one search replayed, many averaged, and one with the real model."""

from markupsafe import Markup

from backend.engines.prompt_bandits.spec import PAPER
from components.draw.view import Html, Plot, Section, Tab, View
from components.tabs.prompt_bandits import budgets, claim, live, metrics, replay

_CARD = Markup(
    '<path d="M30 18h50v22h55v26h60v36H30z" fill="#009e7326" stroke="#009e73"/><g fill="none" '
    'stroke-linecap="round"><path d="M80 18h0M135 40h0M195 66h0" stroke="#009e73" '
    'stroke-width="17"/><path d="M112 52h0M166 78h0" stroke="#2b8cd6" stroke-width="14"/>'
    '<path d="M50 50h0M70 84h0M88 66h0M112 90h0M46 74h0" stroke="#8b929c" stroke-width="8"/></g>'
)

TAB = Tab(
    paper=PAPER,
    intro="A summary should be faithful (ROUGE-L) and brief, and each try of a prompt, a pull, is "
    "noisy. A bandit drops the clear cases early, and spends its pulls on the close calls.",
    controls=("goal", "budget", "schedule", "estimator", "threshold"),
    views=(
        View(
            PAPER.experiment("replay"),
            (Html(replay.plane, 3), Html(replay.pulls, 2)),
            replay.say,
            more=(Html(replay.quality), Html(replay.chosen)),
        ),
    ),
    sections=(
        Section(
            "Average many searches",
            "One search may be luck. Here every variant searches the table again and again, for "
            "the main view's goal.",
            View(
                PAPER.experiment("budgets"),
                (Plot(budgets.curve), Plot(budgets.recall)),
                budgets.say,
            ),
            ("table", "repeats"),
        ),
        Section(
            "Search among your own prompts",
            "The main view replays pulls from recorded scores. Here SmolLM2 really answers each "
            "one, about a passage of ours or an example that you add under “Your data”.",
            View(
                PAPER.experiment("live"),
                (Plot(live.estimates), Html(live.samples)),
                live.say,
                more=(Html(live.answers),),
                verb="Search",
            ),
            ("prompts", "tries", "ask"),
        ),
    ),
    evidence=claim.EVIDENCE,
    reading=("scores",),
    measure="share of the true hypervolume (higher is better)",
    metric_labels=metrics.LABELS,
    card=_CARD,
)
