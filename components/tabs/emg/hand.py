"""The hands of `emg.explore`, which `hand.js` draws, and the sliders that pose a new gesture."""

import json
from collections.abc import Sequence

from markupsafe import Markup

from backend.core.contract.numerals import number, percent
from backend.engines.emg.outputs import ExploreResult
from backend.engines.emg.spec import JOINTS, NAMES, POSED
from components.draw import charts
from components.draw.markup import frames, html, join, titled

_SLIDER_LABELS = ("Index", "Middle", "Ring", "Little", "Thumb, out to in", "Thumb")


def _joints_attribute(joints: Sequence[float]) -> str:
    return " ".join(f"{value:g}" for value in joints)


def _hand(attributes: Markup, colour: str, label: str) -> Markup:
    return html(
        '<pp-hand role="img" tabindex="0" aria-label="{}; arrow keys turn it" style="color:{}" {}>'
        "</pp-hand>",
        label,
        colour,
        attributes,
    )


def _named_digit(gesture: int) -> str:
    """The digit that a gesture is named for, from 0 (the index finger) to 4 (the thumb)."""
    return "" if gesture == POSED else str(min((gesture - 1) // 2, 4))


def _animated_hand(
    kind: str, colour: str, joints: Sequence[Sequence[float]], gestures: Sequence[int], now: int
) -> Markup:
    """Draw a hand and its caption, with the joints and the gesture of every frame."""
    joint_frames = frames(
        now, joints=list(map(_joints_attribute, joints)), lit=list(map(_named_digit, gestures))
    )
    names = [NAMES[gesture] for gesture in gestures]
    return html(
        "<figure>{}<figcaption><b>{}:</b> <span {}>{}</span></figcaption></figure>",
        _hand(joint_frames, colour, f"The {kind} hand"),
        kind.capitalize(),
        frames(now, text=names),
        names[now],
    )


def retrieved_and_true(result: ExploreResult) -> Markup:
    """Draw the retrieved pose beside the true one."""
    windows, now = result.tables["windows"], result.metrics["window"]
    retrieved = _animated_hand(
        "retrieved",
        charts.PAPER,
        joints=[row["retrieved"] for row in windows],
        gestures=[row["predicted"] for row in windows],
        now=now,
    )
    true = _animated_hand(
        "true",
        charts.GOOD,
        joints=[row["true"] for row in windows],
        gestures=[result.settings["gesture"]] * len(windows),
        now=now,
    )
    title = html("4. The retrieved pose<small>Drag to turn.</small>")
    return titled(title, html('<div class="pp-hands">{}{}</div>', retrieved, true))


def _settings_button(label: str, **settings: object) -> Markup:
    template = '<button class="pp-action" data-set="{}" data-reveal="view-emg-explore">{}</button>'
    return html(template, json.dumps(settings), label)


def _next_step(result: ExploreResult) -> Markup:
    """Say how the visitor's pose fares, and offer what they can do next."""
    settings = result.settings
    if not settings["pose"]:
        return html(
            "Move a finger. Your pose joins the gestures that the model can answer with, though "
            "nobody recorded its EMG and nothing is trained."
        )
    windows = result.tables["windows"]
    share = sum(row["predicted"] == POSED for row in windows) / len(windows)
    if settings["gesture"] == POSED:
        return html(
            "The simulated forearm is making it: <b>{}</b> of windows are recognised.{}",
            percent(share),
            _settings_button("Remove it", pose="", gesture=1),
        )
    return html(
        "It is now among the answers, and takes <b>{}</b> of the windows of “{}”.{}{}",
        percent(share),
        NAMES[settings["gesture"]],
        _settings_button(
            "Have the simulated forearm make it", gesture=POSED, recording="simulated"
        ),
        _settings_button("Remove it", pose=""),
    )


def pose_editor(result: ExploreResult) -> Markup:
    """Draw the finger sliders that define a new gesture, beside the hand that they pose."""
    pose = json.loads(result.settings["pose"] or "{}")
    values = [pose.get(joint, 0) for joint in JOINTS]
    sliders = (
        html(
            "<label><span>{label}</span><output>{written}</output>"
            '<input type="range" name="{joint}" min="-1" max="1" step="{step}" value="{value:g}">'
            "</label>",
            label=label,
            joint=joint,
            step=0.1 if value == round(value, 1) else "any",  # a step would move the handle
            value=value,
            written=number(value),
        )
        for label, joint, value in zip(_SLIDER_LABELS, JOINTS, values, strict=True)
    )
    body = html(
        '<div class="pp-poser">{}'
        '<div class="pp-editor" data-gathers="pose" data-values="{}">{}</div><p>{}</p></div>',
        _hand(html('joints="{}"', _joints_attribute(values)), charts.PURPLE, "Your pose"),
        json.dumps(pose),
        join(sliders),
        _next_step(result),
    )
    return titled(html("Pose a new gesture<small>−1 lifts a finger, 1 bends it.</small>"), body)
