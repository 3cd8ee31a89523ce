"""The hands that `hand.js` draws, and the sliders that pose one."""

import json
from collections.abc import Sequence

from markupsafe import Markup

from backend.core.contract.results import Result
from backend.engines.emg.spec import JOINTS, NAMES, POSED
from components.draw import charts
from components.draw.charts import column
from components.draw.markup import frames, html, join, titled
from components.draw.view import number

_SLIDERS = ("Index", "Middle", "Ring", "Little", "Thumb, out to in", "Thumb")


def _spelled(joints: Sequence[float]) -> str:
    return " ".join(f"{value:g}" for value in joints)


def _hand(attributes: Markup, colour: str, label: str) -> Markup:
    return html(
        '<pp-hand role="img" tabindex="0" aria-label="{}; arrow keys turn it" style="color:{}" {}>'
        "</pp-hand>",
        *(label, colour, attributes),
    )


def pair(result: Result) -> Markup:
    """The retrieved pose beside the true one."""
    windows, now = result.tables["windows"], int(number(result, "window"))
    made = [result.settings["gesture"]] * len(windows)
    figures = []
    for which, gestures, colour in (
        ("retrieved", column(windows, "predicted"), charts.PAPER),
        ("true", made, charts.GOOD),
    ):
        joints = frames(now, joints=[_spelled(row[which]) for row in windows])
        names = [NAMES[gesture] for gesture in gestures]
        figures.append(
            html(
                "<figure>{}<figcaption><b>{}:</b> <span {}>{}</span></figcaption></figure>",
                _hand(joints, colour, f"The {which} hand"),
                *(which.capitalize(), frames(now, text=names), names[now]),
            )
        )
    title = html("4. The winning pose<small>Drag to turn.</small>")
    return titled(title, html('<div class="pp-hands">{}</div>', join(figures)))


def _offer(label: str, **values: object) -> Markup:
    template = '<button class="pp-action" data-set="{}" data-reveal="view-emg-explore">{}</button>'
    return html(template, json.dumps(values), label)


def _next_step(result: Result) -> Markup:
    settings = result.settings
    if not settings["pose"]:
        return html(
            "Move a finger. Your pose joins the gestures that the model can answer with, though "
            "nobody recorded its EMG and nothing is trained."
        )
    making = settings["gesture"] == POSED
    remove = _offer("Remove it", pose="", **({"gesture": 1} if making else {}))
    share = sum(row["predicted"] == POSED for row in result.tables["windows"])
    share /= len(result.tables["windows"])
    if making:
        text = "The simulated forearm is making it: <b>{:.0%}</b> of windows are recognised.{}"
        return html(text, share, remove)
    return html(
        "It is now among the answers, and takes <b>{:.0%}</b> of the windows of “{}”.{}{}",
        *(share, NAMES[settings["gesture"]]),
        _offer("Have the simulated forearm make it", gesture=POSED, recording="simulated"),
        remove,
    )


def poser(result: Result) -> Markup:
    """Finger sliders that define a new gesture."""
    pose = json.loads(result.settings["pose"] or "{}")
    values = [pose.get(joint, 0) for joint in JOINTS]
    slider = (
        '<label><span>{}</span><output>{value:g}</output><input type="range" name="{}" min="-1" '
        'max="1" step="0.1" value="{value:g}"></label>'
    )
    sliders = (
        html(slider, *names, value=v) for *names, v in zip(_SLIDERS, JOINTS, values, strict=True)
    )
    body = html(
        '<div class="pp-poser">{}<div class="pp-editor" data-gathers="pose" data-values="{}">{}'
        "</div><p>{}</p></div>",
        _hand(html('joints="{}"', _spelled(values)), charts.PURPLE, "Your pose"),
        *(json.dumps(pose), join(sliders), _next_step(result)),
    )
    return titled(html("Pose a new gesture<small>−1 lifts a finger, 1 bends it.</small>"), body)
