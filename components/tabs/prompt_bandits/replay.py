"""One search, round by round: the score plane, the pulls, and the answer beside uniform's."""

import json

from markupsafe import Markup

from backend.core.contract.results import Record, Result
from backend.engines.prompt_bandits.spec import MOST_LIVE
from components.draw import charts
from components.draw.charts import column
from components.draw.markup import figures, frames, html, join, legend, tint, titled
from components.draw.planes import Plane, around, frame_at, player
from components.draw.view import number

STATES = {"active": charts.PAPER, "accepted": charts.GOOD, "rejected": tint(charts.REFERENCE, 0.6)}
PLAY_MS = 8000


def _now(result: Result) -> int:
    return frame_at(result.settings["moment"], len(result.tables["rounds"]) + 1)


def _rounds(result: Result) -> list[Record]:
    """The result's rounds, after a frame in which nothing is known yet."""
    count = len(result.tables["prompts"])
    start = {"pulls": [0] * count, "states": ["active"] * count, "first": [], "second": []}
    return [start, *result.tables["rounds"]]


def _goal(result: Result, plane: Plane) -> Markup:
    """The true front with the area under it, or the region that is brief enough."""
    if (threshold := result.metrics["threshold"]) is not None:
        return html(
            '<rect x="{0}" width="200%" height="100%" fill="#009e7318"/><path d="M{0} 0v999" '
            'stroke="#009e73" stroke-dasharray="5 4"/><text x="{0}" y="14" dx="46">brief '
            "enough</text>",
            plane.x(threshold),
        )
    front = sorted((r["second"], r["first"]) for r in result.tables["prompts"] if r["right"])
    lefts = [plane.across[0], *(x for x, _ in front)]
    stairs = [(at, y) for left, (x, y) in zip(lefts, front, strict=False) for at in (left, x)]
    stairs += [(lefts[-1], plane.up[0]), (lefts[0], plane.up[0])]
    return html('<polygon points="{}" fill="#009e7318" stroke="#009e7380"/>', plane.points(stairs))


def plane(result: Result) -> Markup:
    """Each prompt at its true scores, with a tail to where the search believes it is."""
    prompts, rounds, now = result.tables["prompts"], _rounds(result), _now(result)
    up, across = (row["score"][:40] for row in result.tables["axes"])
    spans = (around(column(prompts, key), 0.14) for key in ("second", "first"))
    box = Plane(next(spans), next(spans), titles=(f"{across} →", f"{up} →"))
    most, dots, tails = number(result, "most_pulls"), [], []
    for i, row in enumerate(prompts):
        looks = frames(
            now,
            r=[round(3 + 10 * (r["pulls"][i] / most) ** 0.5, 1) for r in rounds],
            fill=[STATES[r["states"][i]] for r in rounds],
        )
        dots.append(
            html(
                '<circle cx="{}" cy="{}" {} fill-opacity="0.85" stroke="{}" stroke-width="2">'
                "<title>{}</title></circle>",
                *(box.x(row["second"]), box.y(row["first"]), looks),
                *("var(--body-text-color)" if row["right"] else "none", row["prompt"]),
            )
        )
    for r in rounds:
        believed = zip(prompts, r["states"], r["second"], r["first"], strict=False)
        tails.append(
            "".join(
                "M" + box.points([(row["second"], row["first"]), (x, y)])
                for row, state, x, y in believed
                if state == "active" and x is not None
            )
        )
    marks = html(
        '{}<path {} stroke="#2b8cd6" fill="none"/><g class="pp-arms">{}</g>',
        *(_goal(result, box), frames(now, d=tails), join(dots)),
    )
    said = [f"Round {i}: {sum(r['pulls'])} pulls" for i, r in enumerate(rounds)]
    caption = html("<span {}>{}</span>", frames(now, text=said), said[now])
    title = html("Every prompt's true scores<small>A ring marks the right answer.</small>")
    return titled(
        title,
        box.svg("Prompts by their two scores, sized by how often they were tried", marks)
        + player("moment", now, len(rounds), min(PLAY_MS // len(rounds), 900), caption),
    )


def pulls(result: Result) -> Markup:
    """Where the budget went."""
    prompts, rounds, now = result.tables["prompts"], _rounds(result), _now(result)
    most, rows = number(result, "most_pulls"), []
    for i, row in sorted(enumerate(prompts), key=lambda one: -one[1]["pulls"]):
        looks = frames(
            now,
            width=[f"{r['pulls'][i] / most:.0%}" for r in rounds],
            fill=[STATES[r["states"][i]] for r in rounds],
        )
        sample = f"\nIt answers, for example: {row['sample']}" * bool(row["sample"])
        rows.append(
            html(
                '<div title="{0} ({1} pulls){2}"><svg aria-hidden="true"><rect height="100%" {3}/>'
                "</svg><b>{4}</b><span>{0}</span></div>",
                *(row["prompt"], row["pulls"], sample, looks, "◯" * row["right"]),
            )
        )
    key = legend(dict(zip(("still tried", "accepted", "rejected"), STATES.values(), strict=True)))
    body = html('<div class="pp-pulls" tabindex="0">{}</div>{}', join(rows), key)
    return titled("How often each was tried", body)


def scores(rows: list[tuple[str, Record]]) -> Markup:
    """How good each named answer is."""
    pareto = "hypervolume" in rows[0][1]
    cells = [
        [
            name,
            f"{row['hypervolume']:.1%}" if pareto else f"{row['reward']:.3f}",
            *(f"{row[key]:.0%}" for key in ("precision", "recall")),
            *(f"{round(row[key], 1):,g}" for key in ("size", "pulls")),
        ]
        for name, row in rows
    ]
    heads = ["Hypervolume" if pareto else "Reward", "Precision", "Recall", "Prompts", "Pulls"]
    note = html(
        '<p class="pp-small">Precision is the share of the answer that is right, and recall the '
        "share of the right prompts that it holds.</p>"
    )
    return titled("How good the answer is", figures(heads, cells) + note)


def against(result: Result) -> Markup:
    """The bandit beside uniform sampling."""
    uniform = {key.removeprefix("uniform_"): value for key, value in result.metrics.items()}
    return scores([("Bandit", result.metrics), ("Uniform", uniform)])


def save(prompts: list[str]) -> Markup:
    """A button that downloads some prompts."""
    button = (
        '<button class="pp-action" data-save="prompts.txt" data-text="{}">Download them</button>'
    )
    return html(button, "\n".join(prompts) + "\n")


def chosen(result: Result) -> Markup:
    """The answer, to be downloaded or tried with the real model."""
    prompts = [row["prompt"] for row in result.tables["prompts"] if row["chosen"]]
    others = sorted(result.tables["prompts"], key=lambda row: (not row["chosen"], -row["pulls"]))
    tried = column(others, "prompt")[: min(max(len(prompts), 2), MOST_LIVE)]
    body = html(
        '<div class="pp-text" tabindex="0">{}</div><div class="pp-legend">{}<button '
        'class="pp-action" data-set="{}" data-reveal="view-prompt-bandits-live">Try them on a text '
        "of yours</button></div>",
        *("\n".join(prompts), save(prompts), json.dumps({"prompts": "\n".join(tried)})),
    )
    return titled("The prompts that it chose", body)


def say(result: Result) -> Markup:
    """The search's answer, beside that of uniform sampling."""
    if result.metrics["threshold"] is None:
        words = (
            "With {pulls:,} pulls the bandit chose {size} prompts, which cover <b>{hypervolume:.1%}"
            "</b> of the shaded area (the hypervolume). Trying all alike covers "
            "<b>{uniform_hypervolume:.1%}</b>. The true front has {front}."
        )
    else:
        words = (
            "With {pulls:,} pulls the bandit chose a prompt worth <b>{reward:.3f}</b>, and trying "
            "all alike one worth <b>{uniform_reward:.3f}</b>. The best is worth {best_first:.3f}; "
            "one that is far from brief enough counts as 0."
        )
    return html(words, **result.metrics)
