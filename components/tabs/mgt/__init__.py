"""Text detection's tab."""

from backend.engines.mgt.spec import PAPER
from components.draw.markup import html, join
from components.draw.view import Html, Plot, Section, Tab, View
from components.tabs.mgt import attack, claim, detect, evaluate, metrics, write
from components.tabs.mgt.verdict import HUMAN, MACHINE

_CARD = join(
    html(
        '<rect x="{}" y="{}" width="26" height="14" rx="3" fill="{}"/>',
        17 + 30 * i,
        y,
        MACHINE if token == "m" else HUMAN,
    )
    # Two lines of raw tokens, and below them the same two lines after calibration.
    for y, line in {10: "mmhmmmh", 29: "hmhhmhh", 64: "mmmmmmm", 83: "hhhhhhh"}.items()
    for i, token in enumerate(line)
)

TAB = Tab(
    paper=PAPER,
    intro="Machines favour predictable words, so detectors score how predictable each token (word "
    "piece) is. Single scores are noisy. Calibration lets neighbours agree, and fades the start.",
    controls=("text", "detector", "iterations", "fpr"),
    views=(
        View(
            PAPER.experiment("detect"),
            (Html(detect.raw_tokens), Html(detect.calibrated_tokens)),
            detect.say,
            under=(Plot(detect.raw_histograms), Plot(detect.calibrated_histograms)),
            more=(Html(detect.details),),
        ),
    ),
    sections=(
        Section(
            "Generate a text",
            "Have a model write, and see whether the chosen detector catches it. Raise the "
            "temperature and it picks rarer words. Or fetch a person's text; the seed picks which.",
            View(PAPER.experiment("write"), (Html(write.text),), write.say, verb="Write"),
            ("author", "topic", "temperature"),
        ),
        Section(
            "Attack the detector",
            "Disguise what is in the Text box, a little at a time, and watch its score.",
            View(
                PAPER.experiment("attack"),
                (Html(attack.text), Plot(attack.scores)),
                attack.say,
                verb="Attack",
            ),
            ("attack", "stages"),
        ),
        Section(
            "Evaluate on labelled texts",
            "The ROC curve shows what share of machine texts is caught for each share of people "
            "accused; AUROC is the area under it, 1 at best and 0.5 by chance. Add your own "
            "labelled texts under “Your data”.",
            View(
                PAPER.experiment("evaluate"),
                (Plot(evaluate.roc), Plot(evaluate.slices)),
                evaluate.say,
                under=(Plot(evaluate.neighbours), Plot(evaluate.instability)),
                more=(Html(evaluate.tables),),
            ),
            ("dataset", "limit", "fit", "calibration"),
        ),
    ),
    reading=("column", "label_column", "human_labels", "item", "passage", "max_tokens"),
    measure="mean AUROC (higher is better)",
    metric_labels=metrics.LABELS,
    evidence=(Plot(claim.gains),),
    card=_CARD,
    clears={"item": (), "passage": ()},
)
