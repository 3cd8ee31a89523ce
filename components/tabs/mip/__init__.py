"""MIP's tab: three policies that push a T, with each pass's plan, and five variants in training."""

from markupsafe import Markup

from backend.engines.mip.spec import PAPER
from components.draw.view import Html, Plot, Section, Tab, View
from components.tabs.mip import claim, metrics, rollout, train

_CARD = Markup(
    '<path d="M130 22h84v22h-31v52h-22V44h-31z" fill="#009e7340" stroke="#009e73" '
    'stroke-width="2"/>'
    '<path d="M130 22h84v22h-31v52h-22V44h-31z" transform="rotate(-24 120 150)" fill="#8b929c"/>'
    '<path d="M30 88Q60 100 108 72" fill="none" stroke="#2b8cd6" stroke-width="4"/>'
    '<circle cx="30" cy="88" r="10" fill="#2b8cd6"/>'
)

TAB = Tab(
    paper=PAPER,
    intro="A policy maps what a robot sees to its next moves. Regression guesses once; flow "
    "refines noise in nine passes. MIP guesses, then cleans up its guess. All copied the same "
    "people.",
    controls=("angle", "x", "y", "third"),
    views=(
        View(
            PAPER.experiment("rollout"),
            (Html(rollout.episodes),),
            rollout.say,
            more=(Plot(rollout.coverage),),
        ),
    ),
    sections=(
        Section(
            "Train all five policies",
            "The paper says that noise and a second pass do not fit better, but keep a policy's "
            "mistakes to the kind of action that the demonstrator takes (the manifold).",
            View(
                PAPER.experiment("train"),
                (Plot(train.validation_error), Plot(train.off_manifold_error)),
                train.say,
                more=(Plot(train.what_is_learned, 3), Html(train.actions, 2)),
                verb="Train",
            ),
            ("dataset", "steps", "later", "ask"),
        ),
    ),
    evidence=claim.EVIDENCE,
    reading=("actions",),
    measure="best coverage (higher is better)",
    metric_labels=metrics.LABELS,
    card=_CARD,
)
