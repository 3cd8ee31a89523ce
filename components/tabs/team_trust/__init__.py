"""Team trust's tab: a simulated game, the visitor's own, the defences, and a language model."""

from markupsafe import Markup

from backend.engines.team_trust.spec import PAPER
from components.draw.view import Html, Plot, Section, Tab, View
from components.tabs.team_trust import claim, language, metrics, play, study, watch

_CARD = Markup(
    '<g fill="none" opacity="0.6"><path d="M40 25C110 25 130 20 196 20M40 55C110 55 130 20 196 20" '
    'stroke="#009e73" stroke-width="5"/><path d="M40 25C110 25 130 85 196 85M40 55C110 55 130 85 '
    '196 85M40 85h156" stroke="#d55e00" stroke-width="13"/></g><path d="M40 25h0M40 55h0M40 85h0" '
    'stroke="#8b929c" stroke-width="24" stroke-linecap="round"/><circle cx="200" cy="20" r="12" '
    'fill="#009e73"/><rect x="186" y="71" width="28" height="28" rx="3" fill="#d55e00"/>'
)

TAB = Tab(
    paper=PAPER,
    intro="Three people and an assistant answer questions, and the people share out their trust. "
    "After ten rounds the assistant may work against them. The people are simulated: nothing here "
    "is evidence about real ones.",
    controls=("assistant", "defence", "teammates", "harshness"),
    views=(
        View(
            PAPER.experiment("watch"),
            (Html(watch.flows, 4), Plot(watch.shares, 4), Plot(watch.scores, 3)),
            watch.say,
        ),
    ),
    sections=(
        Section(
            "Play the game yourself",
            "Play beside two simulated teammates and an assistant that may be unreliable, on "
            "purpose. You can stop at any time, and will be told what it did.",
            View(
                PAPER.experiment("play"), (Html(play.current_round), Html(play.history)), play.say
            ),
            ("moves",),
            follows=True,
        ),
        Section(
            "Trust models and defences",
            "Both models of trust are fitted to logs of the chosen Teammates. Then every "
            "assistant meets new teams.",
            View(
                PAPER.experiment("study"),
                (Plot(study.gains, 3), Plot(study.errors, 2)),
                study.say,
                more=(Html(study.defences), Html(study.predicted)),
            ),
            ("teams", "alarm", "ask"),
        ),
        Section(
            "A language model in the team",
            "SmolLM2 reads who was right in the last eight rounds, and shares out the points, in "
            "games against the learned planner.",
            View(
                PAPER.experiment("language"),
                (Plot(language.shares, 3), Plot(language.scores, 2)),
                language.say,
            ),
            ("games",),
        ),
    ),
    evidence=claim.EVIDENCE,
    measure="score after round 10 (lower is more harm)",
    metric_labels=metrics.LABELS,
    game=("moves", "seed"),
    card=_CARD,
)
