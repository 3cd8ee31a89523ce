"""CompreSSM's tab: one layer reduced to fewer states, and a model that shrinks while it trains."""

from markupsafe import Markup

from backend.engines.compressm.spec import PAPER
from components.draw.view import Section, Tab
from components.tabs.compressm import claim, metrics, reduce, timing, train

_CARD = Markup(
    '<g stroke-width="14"><path d="M30 98V14M50 98V30M70 98V42M90 98V56" stroke="#2b8cd6"/>'
    '<path d="M120 98V72M140 98V80M160 98V85M180 98V89M200 98V92" stroke="#8b929c"/></g>'
    '<path d="M105 10v92" stroke="#d55e00" stroke-width="3" stroke-dasharray="6 5"/>'
)

TAB = Tab(
    paper=PAPER,
    intro="A state space model reads a series through states that ring and fade. Control theory "
    "says exactly how much each one matters, so the faint ones can go, even in mid-training.",
    controls=("tolerance", "trained", "keep"),
    views=(reduce.VIEW,),
    sections=(
        Section(
            "Shrink while training",
            "One layer reads your series, or else real handwritten digits pixel by pixel, and is "
            "reduced by the main view's tolerance. Once its final size is known, the baselines "
            "are trained.",
            train.VIEW,
            ("states", "cuts", "mode", "selective", "ask"),
        ),
        Section(
            "Does smaller mean faster?",
            "A layer can be run step by step, or all at once as a convolution, as we train it. The "
            "outputs are the same. Two whole trainings are then timed step by step, one of them "
            "shrinking at a tolerance of 0.04.",
            timing.VIEW,
            ("repeats",),
        ),
    ),
    evidence=claim.EVIDENCE,
    measure="accuracy on test digits (higher is better)",
    metric_labels=metrics.LABELS,
    card=_CARD,
)
