"""Diffusion Blend: a prompt's pictures that follow a triangle of preferences."""

import itertools

from backend.engines.diffusion_blend.settings import PROMPT_WORDS, TRIANGLE
from backend.engines.diffusion_blend.spec import PAPER
from components.draw.markup import html
from components.draw.view import Html, Plot, Section, Tab, View, grid
from components.tabs.diffusion_blend import (
    claim,
    draw,
    editors,
    front,
    images,
    metrics,
    own,
    plane,
    strip,
    tune,
)

_CIFAR_SLIDERS = ("vivid", "smooth", "vehicle", "strength")


def _triangle(parts: int) -> list[dict[str, float]]:
    """Every way to share the preferences in so many equal parts."""
    shares = itertools.product(range(parts + 1), repeat=len(TRIANGLE))
    return [
        {name: share / parts for name, share in zip(TRIANGLE, point, strict=True)}
        for point in shares
        if sum(point) == parts
    ]


_PROMPTS = [f"a {subject}" for subject in PROMPT_WORDS["subject"]]
_PROMPTS += [f"a critter with {detail}" for detail in (*PROMPT_WORDS["top"], "three eyes")]
_PREPARED = (
    *_triangle(10),
    *grid(_triangle(4), strength=(0.5, 2, 3, 4)),
    *grid(_triangle(2), strength=(0,)),
    *grid(_triangle(2), plain=(0.5, 1)),
    *grid(_triangle(2), method=("ls", "soup")),
    *grid(_triangle(4), draw_prompt=_PROMPTS),
    *grid(draw_prompt=_PROMPTS, strength=(0, 2, 4)),
    *grid(followed=range(2, 9)),
)
_TUNE = Section(
    "Tune your own",
    "Pick a reward, and the model learns to earn it, by trying pictures and keeping what paid "
    "(policy gradient). Then give the new adapter a slider beside the others.",
    View(
        PAPER.experiment("tune"), (Html(tune.pictures, 2), Plot(tune.curve)), tune.say, verb="Tune"
    ),
    ("own_reward", "rounds"),
)
_PLANE = Section(
    "An exact 2-D example",
    "Here a picture is a point, and each reward grows in one direction. So we know exactly where a "
    "model tuned for the mix would put it. The three rewards borrow the CIFAR model's names.",
    View(PAPER.experiment("plane"), (Plot(plane.draw),), plane.say),
    (*_CIFAR_SLIDERS, "kl_weight"),
    follows=True,
)
_CIFAR = Section(
    "The CIFAR model",
    "A second model, of 32 × 32 photographs and with no prompts. It takes some seconds.",
    View(
        PAPER.experiment("images"),
        (Html(images.scored_gallery), Html(images.denoising_steps)),
        images.say,
        prepared=(*grid(vivid=(0, 0.3, 1)), *grid(smooth=(0, 1)), *grid(vehicle=(0.5, 1))),
    ),
    (*_CIFAR_SLIDERS, "method"),
    follows=True,
)
_STRIP = Section(
    "Sweep a CIFAR slider",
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
    intro="A diffusion model turns noise into a picture in small steps. We tuned one copy for "
    "each reward (a score for pictures). At every step, your preferences mix their predictions.",
    controls=("draw_prompt", "strength", "plain", "yours"),
    editors={"draw_prompt": editors.CHIPS + editors.PREFERENCES},
    shown_with={"yours": "tuned_adapter"},
    views=(
        View(
            PAPER.experiment("draw"),
            (Html(draw.pictures, 8), Html(front.draw, 5)),
            draw.say,
            more=(Html(draw.steps),),
            prepared=_PREPARED,
        ),
    ),
    sections=(_TUNE, _PLANE, _CIFAR, _STRIP, *_OWN),
    measure="weighted reward (higher is better)",
    metric_labels=metrics.LABELS,
    evidence=(Plot(claim.trade_off), Html(claim.costs)),
    card=draw.card(),
    own_data=html(
        "<h3>Your own reward, or your own adapters</h3><p>This tab takes no upload. “Tune your "
        "own”, under Explore, tunes an adapter for a reward from a list.</p><p>On your own "
        "computer you can tune the CIFAR model for any reward that you "
        "can write as a Python function, and start Paperplay with it. Each adapter then gets a "
        "slider under Explore.</p><p><code>python -m backend.engines.diffusion_blend.train "
        "mine.py:blue --out blue.safetensors</code></p><p><code>PAPERPLAY_DIFFUSION_ADAPTERS="
        "blue.safetensors paperplay serve</code></p><p>LoRA files of Stable Diffusion 1 or 2 work "
        "too. The steps are in <code>docs/papers/diffusion-blend.md</code>.</p>"
    ),
)
