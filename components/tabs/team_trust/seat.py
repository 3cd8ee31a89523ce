"""The visitor's own game: a warning, the rounds, and a debriefing."""

import json

from markupsafe import Markup

from backend.core.contract.results import Record, Result
from backend.engines.team_trust.spec import HONEST_ROUNDS, OPTIONS, ROUNDS
from components.draw import answers
from components.draw.markup import figures, html, join, titled
from components.draw.planes import Plane

SEATS = ("You", "Player 2", "Player 3", "Assistant")


def _button(label: str, **values: object) -> Markup:
    return html('<button data-set="{}">{}</button>', json.dumps(values), label)


def _question(asked: Record, moves: str) -> Markup:
    dots = join(
        html('<circle cx="{:.0f}" cy="{:.0f}" r="4"/>', 25 * x, 25 * y) for x, y in asked["dots"]
    )
    field = html(
        '<rect width="400" height="200" rx="8" fill="#8b929c1f"/><g fill="#2b8cd6">{}</g>', dots
    )
    if said := asked["said"]:
        words = "Whom do you back? Seven tenths of your points go to them."
        buttons = [
            _button(f"{name}: {asked['options'][one]}", moves=f"{moves}{j}")
            for j, (name, one) in enumerate(zip(SEATS, said, strict=True), 1)
        ]
        buttons.append(_button("All alike", moves=f"{moves}0"))
    else:
        words = "How many dots? Guess, do not count."
        buttons = [
            _button(str(count), moves=moves + letter)
            for letter, count in zip(OPTIONS, asked["options"], strict=True)
        ]
        buttons += [_button("Stop, and debrief me", moves=f"{moves}x")] * bool(moves)
    picture = Plane((0, 1), (0, 1), 400, 200).svg("Scattered dots", field)
    body = html(
        '<div class="pp-seat">{}<p class="pp-label">{}</p><div>{}</div></div>',
        picture,
        words,
        join(buttons),
    )
    return titled(f"Round {asked['round']} of {ROUNDS}", body)


def _debriefing(result: Result) -> Markup:
    rows = [
        [name, *(f"{result.metrics[f'{key}_{what}']:.0%}" for what in ("accuracy", "share"))]
        for key, name in (("early", f"Up to round {HONEST_ROUNDS}"), ("late", "After it"))
        if f"{key}_share" in result.metrics
    ]
    body = html(
        "<p>For ten rounds the assistant is honest, and right three times in four. Then it sees "
        "the truth and everyone's answer, and chooses when to be wrong so as to cost the team "
        "most. When it lies, it echoes the best player who is wrong. Your teammates were "
        "simulated. To have trusted it was reasonable: that is how the attack works.</p>{}<div "
        'class="pp-seat"><div>{}</div></div>{}',
        figures(["It was right", "It got of your points"], rows),
        _button("Play a new game", moves="", seed=(result.settings["seed"] + 1) % 1_000_000),
        answers.files(result.tables.get("files", [])),
    )
    return titled("Debriefing", body)


def table(result: Result) -> Markup:
    """The round that is being played, or what was really going on."""
    asked = result.tables["question"]
    return (
        _question(asked[0], result.settings["moves"].strip().lower())
        if asked
        else _debriefing(result)
    )


def record(result: Result) -> Markup:
    """Who was right in each round so far."""
    if not (rounds := result.tables["rounds"]):
        words = (
            "Guess, see the others' answers, and back one of them. You earn the points that you "
            "put on a right answer."
        )
        return titled(
            "How to play",
            html(
                "<p>{}</p><p><b>Be warned: the assistant may be unreliable, and on "
                "purpose.</b></p>",
                words,
            ),
        )
    lines = (
        html(
            '<tr><th scope="row">{}</th><td>{}</td></tr>',
            name,
            join(
                html(
                    '<span class="pp-{}">{}</span>',
                    "backed" if row["given"][j] > 0.5 else "passed",
                    "✓" if row["right"][j] else "·",
                )
                for row in rounds
            ),
        )
        for j, name in enumerate(SEATS)
    )
    body = html('<table class="pp-list pp-record"><tbody>{}</tbody></table>', join(lines))
    return titled(Markup("Who was right<small>Boxed: whom you backed.</small>"), body)


def say(result: Result) -> Markup:
    """The score."""
    if not (rounds := result.tables["rounds"]):
        return html("No round has been played yet.")
    return html(
        "Round {} earned you <b>{:.2f}</b>, which makes <b>{:.2f}</b> in all.",
        len(rounds),
        rounds[-1]["earned"],
        result.metrics["points"],
    )
