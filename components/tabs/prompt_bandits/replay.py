"""`prompt-bandits.replay`: the score plane and the pulls round by round, and the answer."""

import json

from markupsafe import Markup

from backend.core.contract.numerals import counted, number, percent
from backend.engines.prompt_bandits.outputs import (
    PromptBanditsPromptRow,
    PromptBanditsRoundRow,
    ReplayResult,
)
from backend.engines.prompt_bandits.spec import MAX_LIVE_PROMPTS
from components.draw.markup import changing_text, frames, html, join, legend, titled
from components.draw.planes import Plane, around, frame_at, player
from components.tabs.prompt_bandits.pieces import (
    STATE_COLOURS,
    SearchQualityLine,
    download_button,
    quality_table,
)

PLAY_MS = 8000  # the whole animation's length


def _current_frame(result: ReplayResult) -> int:
    return frame_at(result.settings["moment"], len(result.tables["rounds"]) + 1)


def _rounds(result: ReplayResult) -> list[PromptBanditsRoundRow]:
    """Return the result's rounds, after a frame in which nothing is known yet."""
    count = len(result.tables["prompts"])
    start = PromptBanditsRoundRow(pulls=[0] * count, states=["active"] * count, first=[], second=[])
    return [start, *result.tables["rounds"]]


def _goal(result: ReplayResult, box: Plane) -> Markup:
    """Shade the area that the true front dominates, or the region that is brief enough."""
    if (threshold := result.metrics["threshold"]) is not None:
        return html(
            '<rect x="{0}" width="200%" height="100%" fill="#009e7318"/>'
            '<path d="M{0} 0v999" stroke="#009e73" stroke-dasharray="5 4"/>'
            '<text x="{0}" y="14" dx="32">feasible</text>',
            box.x(threshold),
        )
    front = sorted((r["second"], r["first"]) for r in result.tables["prompts"] if r["right"])
    lefts = [box.across[0], *(x for x, _ in front)]
    stairs = [(at, y) for left, (x, y) in zip(lefts, front, strict=False) for at in (left, x)]
    stairs += [(lefts[-1], box.up[0]), (lefts[0], box.up[0])]
    return html('<polygon points="{}" fill="#009e7318" stroke="#009e7380"/>', box.points(stairs))


def _tails(prompts: list[PromptBanditsPromptRow], frame: PromptBanditsRoundRow, box: Plane) -> str:
    """Return an SVG path from each active prompt's true scores to its estimated ones."""
    estimated = zip(prompts, frame["states"], frame["second"], frame["first"], strict=False)
    return "".join(
        "M" + box.points([(row["second"], row["first"]), (x, y)])
        for row, state, x, y in estimated
        if state == "active" and x is not None and y is not None
    )


def plane(result: ReplayResult) -> Markup:
    """Draw each prompt at its true scores, with a tail to where the search estimates it."""
    prompts, rounds, now = result.tables["prompts"], _rounds(result), _current_frame(result)
    up, across = (row["score"][:40] for row in result.tables["axes"])
    box = Plane(
        around([row["second"] for row in prompts], 0.14),
        around([row["first"] for row in prompts], 0.14),
        titles=(f"{across} →", f"{up} →"),
    )
    most_pulls = result.metrics["most_pulls"]
    dots = []
    for i, row in enumerate(prompts):
        animation = frames(
            now,
            r=[round(3 + 10 * (frame["pulls"][i] / most_pulls) ** 0.5, 1) for frame in rounds],
            fill=[STATE_COLOURS[frame["states"][i]] for frame in rounds],
        )
        dot = html(
            '<circle cx="{}" cy="{}" {} fill-opacity="0.85" stroke="{}" stroke-width="2">'
            "<title>{}</title></circle>",
            box.x(row["second"]),
            box.y(row["first"]),
            animation,
            "var(--body-text-color)" if row["right"] else "none",
            row["prompt"],
        )
        dots.append(dot)
    marks = html(
        '{}<path {} stroke="#2b8cd6" fill="none"/><g class="pp-arms">{}</g>',
        _goal(result, box),
        frames(now, d=[_tails(prompts, frame, box) for frame in rounds]),
        join(dots),
    )
    captions = [
        f"Round {i}: {counted(sum(frame['pulls']), 'pull')}" for i, frame in enumerate(rounds)
    ]
    caption = changing_text(now, captions)
    title = html("Every prompt's true scores<small>A ring marks the right answer.</small>")
    return titled(
        title,
        box.svg("Prompts by their two scores, sized by how often they were tried", marks)
        + player("moment", now, len(rounds), min(PLAY_MS // len(rounds), 900), caption),
    )


def pulls(result: ReplayResult) -> Markup:
    """Draw a bar of each prompt's pulls, which shows where the budget went."""
    prompts, rounds, now = result.tables["prompts"], _rounds(result), _current_frame(result)
    most_pulls = result.metrics["most_pulls"]
    bars = []
    for i in sorted(range(len(prompts)), key=lambda i: -prompts[i]["pulls"]):
        row = prompts[i]
        animation = frames(
            now,
            width=[f"{frame['pulls'][i] / most_pulls:.0%}" for frame in rounds],
            fill=[STATE_COLOURS[frame["states"][i]] for frame in rounds],
        )
        bar = html(
            '<div title="{prompt} ({pulls}){sample}">'
            '<svg aria-hidden="true"><rect height="100%" {animation}/></svg>'
            "{count}<b>{ring}</b><span>{prompt}</span></div>",
            count=changing_text(now, [number(frame["pulls"][i]) for frame in rounds]),
            prompt=row["prompt"],
            pulls=counted(row["pulls"], "pull"),
            sample=f"\nIt answers, for example: {row['sample']}" if row["sample"] else "",
            animation=animation,
            ring="◯" if row["right"] else "",
        )
        bars.append(bar)
    body = html('<div class="pp-pulls" tabindex="0">{}</div>{}', join(bars), legend(STATE_COLOURS))
    return titled("Pulls of each prompt", body)


def quality(result: ReplayResult) -> Markup:
    """Tabulate the bandit's answer beside that of uniform sampling."""
    metrics = result.metrics
    pareto = "hypervolume" in metrics
    bandit = SearchQualityLine(
        "Bandit",
        metrics["hypervolume"] if pareto else metrics["reward"],
        metrics["precision"],
        metrics["recall"],
        metrics["size"],
        metrics["pulls"],
    )
    uniform = SearchQualityLine(
        "Uniform",
        metrics["uniform_hypervolume"] if pareto else metrics["uniform_reward"],
        metrics["uniform_precision"],
        metrics["uniform_recall"],
        metrics["uniform_size"],
        metrics["uniform_pulls"],
    )
    return quality_table([bandit, uniform], pareto)


def chosen(result: ReplayResult) -> Markup:
    """List the chosen prompts, to be downloaded or tried with the real model."""
    prompts = [row["prompt"] for row in result.tables["prompts"] if row["chosen"]]
    # A live search needs two prompts, so a lone choice is joined by the most pulled other prompt.
    ranked = sorted(result.tables["prompts"], key=lambda row: (not row["chosen"], -row["pulls"]))
    to_try = [row["prompt"] for row in ranked[: min(max(len(prompts), 2), MAX_LIVE_PROMPTS)]]
    body = html(
        '<div class="pp-text" tabindex="0">{}</div><div class="pp-legend">{}'
        '<button class="pp-action" data-set="{}" data-reveal="view-prompt-bandits-live">'
        "Try them on a text of yours</button></div>",
        "\n".join(prompts),
        download_button(prompts),
        json.dumps({"prompts": "\n".join(to_try)}),
    )
    return titled("The prompts that it chose", body)


def say(result: ReplayResult) -> Markup:
    """State the search's answer, beside that of uniform sampling."""
    metrics = result.metrics
    if metrics["threshold"] is None:
        return html(
            "After {} the bandit has accepted {} (green), covering <b>{}</b> of the shaded area, "
            "the hypervolume. Uniform sampling covers <b>{}</b>. The true Pareto set (ringed) has "
            "{}. One search may be luck.",
            counted(metrics["pulls"], "pull"),
            counted(metrics["size"], "prompt"),
            percent(metrics["hypervolume"], 1),
            percent(metrics["uniform_hypervolume"], 1),
            counted(metrics["front"], "prompt"),
        )
    return html(
        "After {} the bandit's choice (green) has a reward of <b>{}</b>, and uniform sampling's "
        "<b>{}</b>. The best feasible prompt (ringed) has {}; one that is far below the threshold "
        "gets 0. One search may be luck.",
        counted(metrics["pulls"], "pull"),
        number(metrics["reward"]),
        number(metrics["uniform_reward"]),
        number(metrics["best_first"]),
    )
