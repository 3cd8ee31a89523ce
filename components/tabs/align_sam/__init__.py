"""Align-SAM: four optimisers in a valley, the arrows of one step, and training on noisy labels."""

from markupsafe import Markup

from backend.engines.align_sam.spec import PAPER
from components.draw import answers
from components.draw.view import Html, Plot, Section, Tab, View
from components.tabs.align_sam import claim, landscape, metrics, train

_CARD = Markup(
    '<path d="M10 15C40 15 45 20 55 95C65 20 70 25 100 25S130 80 170 80S215 25 232 20" fill="none" '
    'stroke="#009e73" stroke-width="4" stroke-linejoin="round"/>'
    '<circle cx="55" cy="66" r="6" fill="#8b929c"/>'
    '<circle cx="170" cy="67" r="11" fill="#2b8cd6"/>'
)

TAB = Tab(
    paper=PAPER,
    intro="Weights in a narrow valley of the loss fail when the data shifts a little. SAM looks "
    "uphill before each step, and so finds wide ones. Align-SAM also asks a second, auxiliary "
    "batch.",
    controls=("radius", "jitter", "weight"),
    views=(
        View(
            PAPER.experiment("landscape"),
            (Html(landscape.loss_map, 2), Html(landscape.perturbation_arrows)),
            landscape.say,
            more=(Html(landscape.ends),),
        ),
    ),
    sections=(
        Section(
            "Train with label noise, or on few digits",
            "A small network learns your table, or else real handwritten digits, some of them "
            "mislabelled. To learn those by heart takes sharp weights, which SAM avoids. For "
            "scarce data, turn the noise off and use a quarter of the rows.",
            View(
                PAPER.experiment("train"),
                (Plot(train.accuracy), Plot(train.memorised)),
                train.say,
                under=(Plot(train.loss_slices), Plot(train.agreement)),
                more=(Html(answers.digit), Html(answers.answers)),
                verb="Train",
            ),
            ("noise", "share", "rho", "updates", "ask"),
        ),
    ),
    evidence=claim.EVIDENCE,
    measure="accuracy on clean test digits (higher is better)",
    metric_labels=metrics.LABELS,
    card=_CARD,
)
