"""ReLIFT's tab: a batch of rollouts, and training a small transformer and SmolLM2."""

from markupsafe import Markup

from backend.engines.relift.spec import PAPER
from components.draw import answers, charts
from components.draw.markup import html, join
from components.draw.view import Html, Plot, Section, Tab, View
from components.tabs.relift import arithmetic, claim, metrics, rollouts, train, training_charts

_CARD = join(
    html(
        '<rect x="{}" y="{}" width="19" height="19" rx="3" fill="{}"/>',
        22 + 23 * place,
        9 + 24 * row,
        charts.GOOD if mark == "1" else "#8b929c55",
    )
    for row, rewards in enumerate(("111111", "101101", "001000", "000000"))
    for place, mark in enumerate(rewards)
) + Markup(
    '<path d="M164 91h18m-6-6 6 6-6 6M190 62v38h32V62" fill="none" stroke="#2b8cd6" '
    'stroke-width="3"/>'
    '<path d="M196 92h20M196 83h20" stroke="#2b8cd6" stroke-width="6"/>'
)
_TRAIN = View(
    PAPER.experiment("train"),
    (Plot(training_charts.tiers), Plot(training_charts.buffer)),
    train.say,
    more=(
        Plot(train.by_iteration),
        Plot(train.by_demonstrations),
        Html(answers.answers),
    ),
    verb="Train",
)
_ARITHMETIC = View(
    PAPER.experiment("arithmetic"),
    (Plot(training_charts.tiers), Plot(training_charts.buffer), Html(answers.answers)),
    arithmetic.say,
    verb="Train",
)

TAB = Tab(
    paper=PAPER,
    intro="Reinforcement learning (RL) moves a model towards its better tries (rollouts), so it "
    "needs one to succeed. ReLIFT asks a teacher for a demonstration only where every rollout "
    "fails.",
    controls=("stage", "rollouts", "unseen", "seed"),
    views=(
        View(
            PAPER.experiment("rollouts"),
            (Html(rollouts.questions, 2), Plot(rollouts.tasks)),
            rollouts.say,
        ),
    ),
    sections=(
        Section(
            "Train with five methods",
            "The small model of the main view copies well, adds 1 to each digit and rotates "
            "sloppily, and has never seen reversing. SFT (supervised fine-tuning) gets a "
            "demonstration for every question, and so does “RL + SFT loss”, which does both in "
            "each update. Unfamiliar numbers start with two equal digits, unlike any in training. "
            "The mix of tasks and the number of rollouts are the main view's.",
            _TRAIN,
            ("iterations", "threshold", "trigger", "errors", "ask"),
        ),
        Section(
            "Train a real language model",
            "The same code trains SmolLM2 with LoRA, on sums and products or on questions that you "
            "add under “Your data”. Its buffer holds eight.",
            _ARITHMETIC,
            ("method", "rounds", "question"),
        ),
    ),
    evidence=(
        Plot(claim.by_mix),
        Plot(claim.by_difficulty),
        Plot(claim.unfamiliar),
        Html(claim.scores, 3),
    ),
    measure="held-out accuracy (higher is better)",
    metric_labels=metrics.LABELS,
    card=_CARD,
)
