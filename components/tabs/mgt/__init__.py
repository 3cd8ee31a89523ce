"""Text detection's tab."""

from backend.engines.mgt.spec import PAPER
from components.draw.markup import html, join
from components.draw.view import Html, Plot, Section, Tab, View
from components.tabs.mgt import evaluation, examples, text, verdict
from components.tabs.mgt.verdict import HUMAN, MACHINE

_CARD = join(
    html(
        '<rect x="{}" y="{}" width="26" height="14" rx="3" fill="{}"/>',
        *(17 + 30 * x, 10 + 19 * y + 16 * (y > 1), MACHINE if mark == "m" else HUMAN),
    )
    for y, line in enumerate(["mmhmmmh", "hmhhmhh", "mmmmmmm", "hhhhhhh"])
    for x, mark in enumerate(line)
)

TAB = Tab(
    paper=PAPER,
    intro="Machines favour predictable words, so detectors score how predictable each token (word "
    "piece) is. Single scores are noisy. Calibration lets neighbours agree, and fades the start.",
    controls=("text", "detector", "iterations", "fpr"),
    views=(
        View(
            PAPER.experiment("detect"),
            (
                Html(lambda r: text.coloured(r, "raw")),
                Html(lambda r: text.coloured(r, "calibrated")),
            ),
            verdict.say,
            under=(Plot(lambda r: verdict.place(r, "raw_")), Plot(lambda r: verdict.place(r, ""))),
            more=(Html(lambda r: text.table(r) + text.passages(r) + verdict.error_rates(r)),),
        ),
    ),
    sections=(
        Section(
            "Write one now",
            "Have a model write, and see whether the detector above catches it. Raise the "
            "temperature and it picks rarer words. Or fetch a person's text; the seed picks which.",
            View(
                PAPER.experiment("write"),
                (Html(examples.written),),
                examples.say_written,
                verb="Write",
            ),
            ("author", "topic", "temperature"),
        ),
        Section(
            "Try to slip past it",
            "Disguise the text in the box at the top, a little at a time, and watch its score.",
            View(
                PAPER.experiment("attack"),
                (Html(examples.attacked), Plot(examples.course)),
                examples.say_attacked,
                verb="Attack",
            ),
            ("attack", "stages"),
        ),
        Section(
            "Test it on texts of known origin",
            "The ROC curve shows what share of machine texts is caught for each share of people "
            "accused; AUROC is the area under it, 1 at best and 0.5 by chance. Your own labelled "
            "texts go in below.",
            View(
                PAPER.experiment("evaluate"),
                (Plot(evaluation.roc), Plot(evaluation.slices)),
                evaluation.say,
                under=(Plot(evaluation.neighbours), Plot(evaluation.instability)),
                more=(Html(evaluation.tables),),
            ),
            ("dataset", "limit", "fit", "calibration"),
        ),
    ),
    reading=("column", "label_column", "item", "passage", "max_tokens"),
    measure="AUROC (higher is better)",
    evidence=(Plot(evaluation.gains),),
    card=_CARD,
    clears={"item": (), "passage": ()},
)
