"""EMG gestures: from the electrodes to a retrieved hand, a pose of one's own, and training."""

from backend.engines.emg.spec import PAPER
from components.draw.markup import html
from components.draw.view import Html, Plot, Section, Tab, View, grid
from components.tabs.emg import claim, explore, hand, metrics, zero_shot, zero_shot_scores

_CARD = html(
    '<g fill="none" stroke-linecap="round" stroke-linejoin="round">'
    '<path d="M14 60h14l5-14 6 26 6-44 7 58 6-50 6 36 6-22 5 10h16" '
    'stroke="#a06be0" stroke-width="3"/>'
    '<path d="M108 60h22m-7-7 7 7-7 7" stroke="#8b929c" stroke-width="2"/>'
    '<g stroke="#aab1bb" stroke-width="9"><path d="M172 62h33l-4 34h-25z" fill="#aab1bb"/>'
    '<path d="M172 62l-3-42M194 60l2-42M205 62l5-32M174 88l-14-12-6-14"/></g>'
    '<path d="M183 58l-1-20-3 30" stroke="#2b8cd6" stroke-width="9"/></g>'
)
_EXPLORE = View(
    PAPER.experiment("explore"),
    (Html(explore.signal), Html(explore.embedding)),
    explore.say,
    under=(Html(explore.votes), Html(hand.retrieved_and_true)),
    more=(Html(hand.pose_editor),),
    prepared=(
        *grid(gesture=range(1, 13), gallery=("unseen", "all"), noise=(0, 0.5, 1, 2)),
        *grid(gesture=range(1, 13), gallery=("unseen", "all"), shift=(-1, -0.5, 0.5, 1)),
        *grid(dead=range(1, 11)),
        *grid(moment=(0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9)),
        {"novelty_gate": False},
    ),
)
_ZERO_SHOT = View(
    PAPER.experiment("zero-shot"),
    (Plot(zero_shot.curve, 3), Plot(zero_shot.among_unseen, 2)),
    zero_shot.say,
    under=(Plot(zero_shot.calibration, 3), Plot(zero_shot.among_all, 2)),
    more=(Html(zero_shot_scores.scores),),
    verb="Train",
)

TAB = Tab(
    paper=PAPER,
    intro="Electrodes on the forearm pick up muscle activity (EMG). EMBridge learns to map it "
    "next to the matching hand pose, so a new gesture needs only example poses.",
    controls=("recording", "gesture", "gallery", "noise", "shift"),
    views=(_EXPLORE,),
    sections=(
        Section(
            "Train and test zero-shot",
            "Hold some gestures out, and train on the chosen Recording or on one that you add "
            "under “Your data”. In the built-in recordings, gestures 1 to 8 bend and lift each "
            "finger from the index on; 9 to 12 move the thumb. Each part of the method has a "
            "switch under “More settings”. Scores swing widely with the person and the gestures; "
            "the check under “The claims” averages over both.",
            _ZERO_SHOT,
            ("unseen", "steps", "pretrained"),
        ),
    ),
    evidence=(Plot(claim.ablations), Html(claim.scores)),
    reading=(
        "rate",
        "signal",
        "emg_columns",
        "pose_columns",
        "gesture_column",
        "repetition_column",
        "rest",
    ),
    measure="accuracy on unseen gestures (higher is better)",
    metric_labels=metrics.LABELS,
    card=_CARD,
)
