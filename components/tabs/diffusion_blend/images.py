"""Draws `diffusion-blend.images`: the gallery with its rewards, and the denoising steps."""

import math
from typing import Literal, cast

from markupsafe import Markup

from backend.core import recorded
from backend.engines.diffusion_blend.outputs import ImagesResult, RewardName
from backend.engines.diffusion_blend.settings import REWARDS
from backend.engines.diffusion_blend.spec import PAPER
from components.draw import charts
from components.draw.markup import html, join, titled
from components.draw.view import or_nan
from components.tabs.diffusion_blend.galleries import BLANK, gallery, grid, image

_REACH = {"vivid": 5, "smooth": 5, "vehicle": 12}  # of each meter, either side of 0
_FRAMES = 10


def _means(result: ImagesResult) -> dict[RewardName, tuple[float, float]]:
    """Pair each reward's mean for the base model with the blend's. An unfinished one is NaN."""
    metrics = result.metrics
    return {
        "vivid": (or_nan(metrics.get("base_vivid")), or_nan(metrics.get("blend_vivid"))),
        "smooth": (or_nan(metrics.get("base_smooth")), or_nan(metrics.get("blend_smooth"))),
        "vehicle": (or_nan(metrics.get("base_vehicle")), or_nan(metrics.get("blend_vehicle"))),
    }


def _meter(reward: RewardName, base: float, blend: float) -> Markup:
    track = html('<line x2="100%" y1="7" y2="7" stroke="{}" stroke-width="2"/>', charts.FAINT)
    if math.isnan(base + blend):
        return html("<div>{} <span>…</span><svg>{}</svg></div>", REWARDS[reward], track)
    start, end = (50 + 50 * max(-1, min(1, value / _REACH[reward])) for value in (base, blend))
    return html(
        '<div>{name} <span>{base:.1f} → <b>{blend:.1f}</b></span><svg aria-hidden="true">{track}'
        '<line x1="{start:.1f}%" x2="{end:.1f}%" y1="7" y2="7" stroke="{blue}" stroke-width="4"/>'
        '<circle cx="{start:.1f}%" cy="7" r="5" fill="{grey}"/>'
        '<circle cx="{end:.1f}%" cy="7" r="5" fill="{blue}"/></svg></div>',
        name=REWARDS[reward],
        base=base,
        blend=blend,
        track=track,
        start=start,
        end=end,
        blue=charts.PAPER,
        grey=charts.REFERENCE,
    )


def scored_gallery(result: ImagesResult) -> Markup:
    """The gallery, with each reward's move from the base model to the blend."""
    meters = join(_meter(reward, *means) for reward, means in _means(result).items())
    return gallery(result.tables["images"]) + html('<div class="pp-meters">{}</div>', meters)


def say(result: ImagesResult) -> Markup:
    """What the blend gained, and at what price."""
    gain = or_nan(result.metrics.get("blend_reward")) - or_nan(result.metrics.get("base_reward"))
    if math.isnan(gain):
        return html("these are the model's guesses at the finished pictures.")
    changes = {name: blend - base for name, (base, blend) in _means(result).items()}
    worst = min(changes, key=lambda name: changes[name])
    price = f", but loses {-changes[worst]:.1f} on {REWARDS[worst].lower()}"
    return html(
        "Your blend earns <b>{:.1f} {} reward</b>, as you weigh it{}.",
        abs(gain),
        "more" if gain >= 0 else "less",
        price if changes[worst] <= -0.05 else "",
    )


def denoising_steps(result: ImagesResult) -> Markup:
    """The first picture at up to ten of its steps."""
    frames, steps = result.tables["denoising"], result.settings["steps"]
    count = min(steps, _FRAMES)
    shown = [round(i * (steps - 1) / (count - 1)) for i in range(count)]

    def row(key: Literal["state_png", "guess_png"], label: str) -> Markup:
        cells = [
            image(frames[i][key], f"Step {i + 1}") if i < len(frames) else BLANK for i in shown
        ]
        return grid("pp-film", count, cells, label)

    steps_row = grid("pp-film", count, [html("<span>{}</span>", i + 1) for i in shown])
    rows = row("state_png", "What the models see") + row("guess_png", "Their blended guess")
    return titled("The first picture, step by step", rows + steps_row)


def card() -> Markup:
    """The recorded gallery, for Home."""
    shipped = cast("ImagesResult | None", recorded.read(PAPER, "diffusion-blend.images"))
    picture = '<image x="{}" y="{}" width="50" height="50" href="data:image/png;base64,{}"/>'
    return join(
        html(picture, 14 + 54 * row["image"], 57 if row["model"] == "blend" else 3, row["png"])
        for row in (shipped.tables["images"] if shipped else [])
    )
