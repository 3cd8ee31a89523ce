"""Galleries, the denoising film and the strip."""

import math

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core import recorded
from backend.core.contract.results import Record, Result
from backend.engines.diffusion_blend.settings import REWARDS, STOPS, STRIP_PICTURES
from backend.engines.diffusion_blend.spec import PAPER
from components.draw import charts
from components.draw.charts import column
from components.draw.markup import html, join, titled
from components.draw.view import number

_MODELS = {"base": "Base model", "blend": "Your blend"}
_BLANK = Markup("<i></i>")
_REACH = {"vivid": 5, "smooth": 5, "vehicle": 12}  # of each meter, either side of 0
_FRAMES = 10


def image(png: str, alt: str) -> Markup:
    """A picture from a result."""
    return html('<img alt="{}" src="data:image/png;base64,{}">', alt, png)


def _grid(kind: str, across: int, cells: list[Markup], label: str = "") -> Markup:
    heading = html('<div class="pp-label">{}</div>', label) if label else Markup()
    return heading + html('<div class="{}" style="--across:{}">{}</div>', kind, across, join(cells))


def gallery(result: Result) -> Markup:
    """The base model's pictures over the blend's."""
    table = result.tables["images"]
    count = 1 + max(column(table, "image"))
    rows = []
    for model, name in _MODELS.items():
        cells = [
            image(r["png"], f"{name}, picture {r['image'] + 1}")
            for r in table
            if r["model"] == model
        ]
        rows.append(_grid("pp-gallery", max(count, 4), cells or [_BLANK] * count, name))
    return titled("The same noise, denoised twice", join(rows))


def _meter(result: Result, reward: str) -> Markup:
    base, blend = (number(result, f"{model}_{reward}") for model in _MODELS)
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


def scored_gallery(result: Result) -> Markup:
    """The gallery, with each reward's move from the base model to the blend."""
    meters = join(_meter(result, reward) for reward in REWARDS)
    return gallery(result) + html('<div class="pp-meters">{}</div>', meters)


def say(result: Result) -> Markup:
    """What the blend gained, and at what price."""
    gain = number(result, "blend_reward") - number(result, "base_reward")
    if math.isnan(gain):
        return html("these are the model's guesses at the finished pictures.")
    changes = {n: number(result, f"blend_{n}") - number(result, f"base_{n}") for n in REWARDS}
    worst = min(changes, key=lambda name: changes[name])
    price = f", but loses {-changes[worst]:.1f} on {REWARDS[worst].lower()}"
    return html(
        "Your blend earns <b>{:.1f} {} reward</b>, as you weigh it{}.",
        *(abs(gain), "more" if gain >= 0 else "less", price if changes[worst] <= -0.05 else ""),
    )


def film(result: Result) -> Markup:
    """The first picture at up to ten of its steps."""
    frames, steps = result.tables["denoising"], result.settings["steps"]
    count = min(steps, _FRAMES)
    shown = [round(i * (steps - 1) / (count - 1)) for i in range(count)]

    def row(key: str, label: str) -> Markup:
        cells = [
            image(frames[i][key], f"Step {i + 1}") if i < len(frames) else _BLANK for i in shown
        ]
        return _grid("pp-film", count, cells, label)

    steps_row = _grid("pp-film", count, [html("<span>{}</span>", i + 1) for i in shown])
    rows = row("state_png", "What the models see") + row("guess_png", "Their blended guess")
    return titled("The first picture, step by step", rows + steps_row)


def _stop(result: Result, value: float) -> str:
    return f"{value:g}" if result.settings["sweep"] == "strength" else f"{value:.0%}"


def _swept(result: Result) -> str:
    sweep = result.settings["sweep"]
    return f"share of {REWARDS[sweep].lower()}" if sweep in REWARDS else "strength"


def strip(result: Result) -> Markup:
    """A row per noise, a column per stop."""
    table: list[Record] = result.tables["images"]
    cells = []
    for i in range(STRIP_PICTURES):
        drawn = [
            image(r["png"], f"At {_stop(result, r['stop'])}") for r in table if r["image"] == i
        ]
        cells += [*drawn, *[_BLANK] * (STOPS - len(drawn))]
    cells += [html("<span>{}</span>", _stop(result, r["stop"])) for r in table if r["image"] == 0]
    return titled(
        f"From left to right: more {_swept(result).removeprefix('share of ')}",
        _grid("pp-film", STOPS, cells),
    )


def strip_rewards(result: Result) -> Figure:
    """Each reward along the strip."""
    curve = result.tables["rewards"]
    styles = ((charts.BAD, "circle"), (charts.GOOD, "square"), (charts.PURPLE, "diamond"))
    lines = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "x": column(curve, "stop"),
            "y": column(curve, reward),
            "marker": {"color": colour, "symbol": symbol, "size": 7},
            "name": name,
        }
        for (reward, name), (colour, symbol) in zip(REWARDS.items(), styles, strict=True)
    ]
    shares = ".0%" if result.settings["sweep"] in REWARDS else ""
    return charts.figure(
        "What each reward does",
        lines,
        280,
        xaxis={"title": _swept(result), "tickformat": shares},
        yaxis={"title": "reward"},
    )


def say_strip(result: Result) -> Markup:
    """Each reward's change from end to end."""
    if len(result.tables["rewards"]) < 2:
        return html("the first stops are being drawn.")
    changes = (
        html("{} by <b>{:+.1f}</b>", name.lower(), number(result, f"{reward}_change"))
        for reward, name in REWARDS.items()
    )
    return html("From left to right, the rewards change: {}.", join(changes, ", "))


def say_own(result: Result) -> Markup:
    """How far the operator's adapters moved the picture."""
    if result.metrics["drift"] is None:
        return html("the blend is done. The base model comes next.")
    text = "The blend's pixels differ from the base model's by <b>{:.1%}</b> of their range."
    return html(text, number(result, "drift"))


def card() -> Markup:
    """The recorded gallery, for Home."""
    shipped = recorded.read(PAPER, "diffusion-blend.images")
    picture = '<image x="{}" y="{}" width="50" height="50" href="data:image/png;base64,{}"/>'
    return join(
        html(picture, 14 + 54 * row["image"], 3 + 54 * (row["model"] == "blend"), row["png"])
        for row in (shipped.tables["images"] if shipped else [])
    )
