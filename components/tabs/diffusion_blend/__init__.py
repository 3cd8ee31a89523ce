"""Diffusion Blend: pictures from one noise before and after, beside a 2-D example."""

from backend.engines.diffusion_blend.spec import PAPER
from components.draw.markup import html
from components.draw.view import Html, Plot, Section, Tab, View
from components.tabs.diffusion_blend import claim, images, own, plane, strip

_STRIP = Section(
    "Sweep one slider",
    "The same two noises at five stops. The pictures change gradually, though no model was "
    "trained for any stop in between.",
    View(
        PAPER.experiment("strip"),
        (Html(strip.pictures, 3), Plot(strip.rewards, 2)),
        strip.say,
    ),
    ("sweep",),
)
_OWN = [
    Section(
        "Your own adapters",
        "The adapters that whoever runs this server has added. They are blended with the tab's "
        "Strength λ and Blending method.",
        View(experiment, (Html(own.pictures),), own.say),
        tuple(n for n in experiment.settings.controls() if n.startswith(("prompt", "adapter_"))),
    )
    for experiment in PAPER.experiments
    if experiment.name == "diffusion-blend.own"
]

TAB = Tab(
    paper=PAPER,
    intro="A diffusion model turns noise into a picture in small steps. We tuned three copies, "
    "each for one reward (a score for pictures). At every step, your sliders mix their "
    "predictions.",
    controls=("vivid", "smooth", "vehicle", "strength", "method"),
    views=(
        View(
            PAPER.experiment("images"),
            (Html(images.scored_gallery),),
            images.say,
            more=(Html(images.denoising_steps),),
            scale=3,
        ),
        View(PAPER.experiment("plane"), (Plot(plane.draw),), plane.say, scale=2),
    ),
    sections=(*_OWN, _STRIP),
    measure="weighted reward (higher is better)",
    evidence=(Plot(claim.trade_off), Html(claim.costs)),
    card=images.card(),
    own_data=html(
        "<h3>Your own reward, or your own adapters</h3><p>This tab takes no upload, since tuning "
        "an adapter takes minutes. On your own computer you can tune one for any reward that you "
        "can write as a Python function, and start Paperplay with it. Each adapter then gets a "
        "slider under Explore.</p><p><code>python -m backend.engines.diffusion_blend.train "
        "mine.py:blue --out blue.safetensors</code></p><p><code>PAPERPLAY_DIFFUSION_ADAPTERS="
        "blue.safetensors paperplay serve</code></p><p>LoRA files of Stable Diffusion 1 or 2 work "
        "too. The steps are in <code>docs/papers/diffusion-blend.md</code>.</p>"
    ),
)
