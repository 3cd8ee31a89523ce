"""DFT's tab: the gradient on each token of a demonstration, and training with SFT and DFT."""

from markupsafe import Markup

from backend.engines.dft.spec import PAPER
from components.draw import answers
from components.draw.view import Html, Plot, Section, Tab, View
from components.tabs.dft import claim, metrics, reinforce, scores, train, weights

_CARD = Markup(
    '<g fill="none" stroke-width="4" stroke-linecap="round">'
    '<path d="M30 10v88h185" stroke="#8b929c" stroke-width="1.5"/>'
    '<path d="M32 12L212 96" stroke="#e69f00"/>'
    '<path d="M32 96Q122 40 212 96" stroke="#2b8cd6"/></g>'
)

TAB = Tab(
    paper=PAPER,
    intro="Supervised fine-tuning (SFT) pushes hardest on the tokens that a model least expects. "
    "Dynamic fine-tuning (DFT) weighs each token by its probability, and so lets those go.",
    controls=("prompt", "response", "power", "floor"),
    views=(
        View(
            PAPER.experiment("weights"),
            (Plot(weights.gradients), Html(weights.demonstration)),
            weights.say,
        ),
    ),
    sections=(
        Section(
            "Train with SFT and DFT",
            "SmolLM2 learns sums, some taught with wrong answers, and facts that we invented. To "
            "the model, a wrong answer and a new fact look alike: both are surprising. Or "
            "choose word problems, which it answers with an equation. DFT uses the weight exponent "
            "and weight floor of the main view.",
            View(
                PAPER.experiment("train"),
                (Plot(train.accuracy), Plot(train.histogram)),
                train.say,
                more=(Html(scores.table, 3), Html(answers.answers, 2)),
                verb="Train",
            ),
            ("dataset", "noise", "facts", "steps", "ask"),
        ),
        Section(
            "DFT and reinforcement learning",
            "A tiny transformer half knows how to copy, add to and rotate five digits. "
            "Reinforcement learning (RL) improves it with no teacher, by sampling answers and "
            "rewarding the right ones. Can DFT do the same with only the right answers that the "
            "untrained model gave? And is DFT a better start for RL than SFT?",
            View(
                PAPER.experiment("reinforce"),
                (Plot(reinforce.own_answers), Plot(reinforce.later_rl)),
                reinforce.say,
                verb="Train",
            ),
            ("unseen", "updates"),
        ),
    ),
    evidence=(Plot(claim.equations), Plot(claim.digits), Html(scores.table, 2)),
    measure="chance that an equation is right",
    metric_labels=metrics.LABELS,
    card=_CARD,
)
