"""The pictures of `mip.rollout`: three animated episodes of Push-T, and their coverage."""

import math

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import fixed, percent
from backend.engines.mip.outputs import MipEpisodeRow, MipRolloutRow, RolloutResult
from backend.engines.mip.spec import (
    EXECUTED,
    GOAL,
    OUTLINE,
    PAPER,
    PUSHER_RADIUS,
    STEPS_PER_SECOND,
)
from components.draw import charts
from components.draw.markup import changing_text, frames, html, join, legend, titled
from components.draw.planes import Plane, frame_at, player
from components.tabs.mip.colours import COLOURS

_STEPS_PER_FRAME = 2
_SUCCESS = 0.95  # the coverage that ends an episode, and that scores 1
_TABLE = Plane((0, 512), (512, 0), 512, 512)
_T_POINTS = _TABLE.points(OUTLINE)


def _transform(x: float, y: float, angle: float) -> str:
    return f"translate({x:.0f} {y:.0f}) rotate({math.degrees(angle):.0f})"


def _frame_count(episode: MipEpisodeRow) -> int:
    return math.ceil((len(episode["states"]) - 1) / _STEPS_PER_FRAME) + 1


def _animation(episode: MipEpisodeRow, now: int) -> Markup:
    """Draw one episode's table, with every frame. An episode that is over stays at its end."""
    last_step = len(episode["states"]) - 1
    steps = [min(i * _STEPS_PER_FRAME, last_step) for i in range(_frame_count(episode))]
    now = min(now, len(steps) - 1)
    states = [episode["states"][step] for step in steps]
    pusher_x = [round(state[0]) for state in states]
    pusher_y = [round(state[1]) for state in states]

    def plan_frames(which_pass: int) -> Markup:
        points = [
            _TABLE.points(episode["plans"][step // EXECUTED][which_pass][1::2])
            if step < last_step
            else ""
            for step in steps
        ]
        return frames(now, points=points)

    marks = html(
        '<rect x="2" y="2" width="508" height="508" rx="14" fill="#8b929c14" stroke="#8b929c" '
        'stroke-width="2"/>'
        '<polygon points="{t}" transform="{goal}" fill="#009e7340" stroke="#009e73" '
        'stroke-width="3"/>'
        '<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2" opacity="0.3"/>'
        '<polygon points="{t}" {block} fill="#8b929cd0"/>'
        '<g fill="none" stroke-linecap="round" stroke-linejoin="round">'
        '<polyline {final_plan} stroke="{colour}" stroke-width="8"/>'
        '<polyline {first_plan} stroke="var(--body-text-color)" stroke-width="4" '
        'stroke-dasharray="1 9"/></g>'
        '<circle r="{radius}" {pusher} fill="{colour}"/>{click_target}',
        t=_T_POINTS,
        goal=_transform(*GOAL),
        path=_TABLE.points(zip(pusher_x, pusher_y, strict=True)),
        colour=COLOURS[episode["method"]],
        block=frames(now, transform=[_transform(x, y, angle) for _, _, x, y, angle in states]),
        final_plan=plan_frames(1),
        first_plan=plan_frames(0),
        radius=PUSHER_RADIUS,
        pusher=frames(now, cx=pusher_x, cy=pusher_y),
        click_target=_TABLE.places(PAPER.controls, "x", "y"),
    )
    captions = [f"{percent(episode['coverage'][step])} covered" for step in steps]
    return html(
        "<div>{}<b>{}</b>: {}</div>",
        _TABLE.svg(f"{episode['method']} pushing the T", marks),
        episode["method"],
        changing_text(now, captions),
    )


def episodes(result: RolloutResult) -> Markup:
    """Draw the three episodes side by side, over one player."""
    rows = result.tables["episodes"]
    count = max(map(_frame_count, rows))
    now = frame_at(result.settings["moment"], count)
    times = [f"{fixed(i * _STEPS_PER_FRAME / STEPS_PER_SECOND, 1)} s" for i in range(count)]
    clock = changing_text(now, times)
    body = html('<div class="pp-squares">{}</div>', join(_animation(row, now) for row in rows))
    body += player("moment", now, count, 80, clock) + legend({"the goal": charts.GOOD})
    title = Markup(
        "Push the T onto its outline<small>Dotted: the first pass's plan. Bold: the last pass's. "
        "Click to move the T.</small>"
    )
    return titled(title, body)


def coverage(result: RolloutResult) -> Figure:
    """Draw how much of the goal each policy has covered, over time."""
    lines = []
    for row in result.tables["episodes"]:
        seconds = [step / STEPS_PER_SECOND for step in range(len(row["coverage"]))]
        lines.append(charts.line(row["method"], COLOURS[row["method"]], seconds, row["coverage"]))
    return charts.figure(
        "Coverage of the goal",
        lines,
        240,
        xaxis={"title": "seconds (the dashed line is success)"},
        yaxis=charts.SHARE,
        shapes=[charts.rule("y", _SUCCESS)],
    )


def _clause(row: MipRolloutRow) -> Markup:
    if row["score"] == 1:
        return html("{} succeeds after <b>{}&nbsp;s</b>", row["method"], fixed(row["seconds"], 1))
    best = min(row["score"] * _SUCCESS, _SUCCESS - 0.01)  # a near miss must not round to success
    return html("{} covers <b>{}</b> at best", row["method"], percent(best))


def say(result: RolloutResult) -> Markup:
    """State how each episode ends, which the frame that is shown need not tell."""
    return html(
        "The picture shows one moment; press Play for the rest. By the end, {}. Success is {} "
        "coverage, and one start may be luck.",
        join(map(_clause, result.tables["scores"]), "; "),
        percent(_SUCCESS),
    )
