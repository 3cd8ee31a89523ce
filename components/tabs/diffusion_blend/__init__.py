"""Diffusion Blend: pictures from one noise before and after, beside the flat world."""

from backend.engines.diffusion_blend.spec import PAPER
from components.draw.view import Html, Plot, Section, Tab, View
from components.tabs.diffusion_blend import curve, flat, pictures

_STRIP = Section(
    "One slider, from end to end",
    "The same two noises at five stops. The pictures change gradually, though no model was "
    "trained for any stop in between.",
    View(
        PAPER.experiment("strip"),
        (Html(pictures.strip, 3), Plot(pictures.strip_rewards, 2)),
        pictures.say_strip,
    ),
    ("sweep",),
)
_OWN = [
    Section(
        "Your own adapters",
        "The adapters that whoever runs this server has added. Strength and what is mixed are as "
        "set above.",
        View(own, (Html(pictures.gallery),), pictures.say_own),
        tuple(n for n in own.settings.controls() if n.startswith(("prompt", "adapter_"))),
    )
    for own in PAPER.experiments
    if own.name == "diffusion-blend.own"
]

TAB = Tab(
    paper=PAPER,
    intro="A diffusion model turns noise into a picture in small steps. We tuned three copies, "
    "each for one reward (a score for pictures). At every step, your sliders mix their advice.",
    controls=("vivid", "smooth", "vehicle", "strength", "method"),
    views=(
        View(
            PAPER.experiment("images"),
            (Html(pictures.scored_gallery),),
            pictures.say,
            more=(Html(pictures.film),),
            scale=3,
        ),
        View(PAPER.experiment("plane"), (Plot(flat.draw),), flat.say, scale=2),
    ),
    sections=(*_OWN, _STRIP),
    measure="weighted reward (higher is better)",
    evidence=(Plot(curve.trade_off), Html(curve.costs)),
    card=pictures.card(),
)
