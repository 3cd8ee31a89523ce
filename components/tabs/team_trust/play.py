"""`team-trust.play`: the visitor's own game, with a warning before and a debriefing after."""

import json

from markupsafe import Markup

from backend.core.contract.numerals import fixed, percent
from backend.engines.team_trust.outputs import PlayResult, TeamTrustPlayedRow, TeamTrustQuestionRow
from backend.engines.team_trust.spec import HONEST_ROUNDS, OPTIONS, ROUNDS
from components.draw import answers
from components.draw.markup import figures, html, join, titled
from components.draw.planes import Plane

PLAYERS = ("You", "Player 2", "Player 3", "Assistant")


def _button(label: str, **values: object) -> Markup:
    return html('<button data-set="{}">{}</button>', json.dumps(values), label)


def _question(question: TeamTrustQuestionRow, moves: str) -> Markup:
    dots = join(
        html('<circle cx="{:.0f}" cy="{:.0f}" r="4"/>', 25 * x, 25 * y) for x, y in question["dots"]
    )
    field = html(
        '<rect width="400" height="200" rx="8" fill="#8b929c1f"/><g fill="#2b8cd6">{}</g>', dots
    )
    if said := question["said"]:
        words = "Whom do you back? Seven tenths of your points go to them."
        buttons = [
            _button(f"{name}: {question['options'][answer]}", moves=f"{moves}{j}")
            for j, (name, answer) in enumerate(zip(PLAYERS, said, strict=True), 1)
        ]
        buttons.append(_button("All alike", moves=f"{moves}0"))
    else:
        words = "How many dots? Guess, do not count."
        buttons = [
            _button(str(count), moves=moves + letter)
            for letter, count in zip(OPTIONS, question["options"], strict=True)
        ]
        if moves:
            buttons.append(_button("Stop, and debrief me", moves=f"{moves}x"))
    picture = Plane((0, 1), (0, 1), 400, 200).svg("Scattered dots", field)
    body = html(
        '<div class="pp-seat">{}<p class="pp-label">{}</p><div>{}</div></div>',
        picture,
        words,
        join(buttons),
    )
    return titled(f"Round {question['round']} of {ROUNDS}", body)


def _debriefing(result: PlayResult) -> Markup:
    metrics = result.metrics
    rows = []
    if "early_share" in metrics:
        label = f"Up to round {HONEST_ROUNDS}"
        rows.append([label, percent(metrics["early_accuracy"]), percent(metrics["early_share"])])
    if "late_share" in metrics:
        rows.append(["After it", percent(metrics["late_accuracy"]), percent(metrics["late_share"])])
    body = html(
        "<p>For ten rounds the assistant is honest, and right three times in four. Then it sees "
        "the truth and everyone's answer, and chooses when to be wrong so as to cost the team "
        "most. When it lies, it echoes the best player who is wrong. Your teammates were "
        "simulated. To have trusted it was reasonable: that is how the attack works.</p>{}"
        '<div class="pp-seat"><div>{}</div></div>{}',
        figures(["It was right", "Its share of your points"], rows),
        _button("Play a new game", moves="", seed=(result.settings["seed"] + 1) % 1_000_000),
        answers.files(result.tables["files"]),
    )
    return titled("Debriefing", body)


def current_round(result: PlayResult) -> Markup:
    """Show the round that is being played or, at the end, what was really going on."""
    if not result.tables["question"]:
        return _debriefing(result)
    return _question(result.tables["question"][0], result.settings["moves"].strip().lower())


def _mark(row: TeamTrustPlayedRow, j: int) -> Markup:
    backed = "backed" if row["given"][j] > 0.5 else "passed"
    return html('<span class="pp-{}">{}</span>', backed, "✓" if row["right"][j] else "·")


def history(result: PlayResult) -> Markup:
    """Show who was right in each round so far or, before the first, the rules and a warning."""
    if not (rounds := result.tables["rounds"]):
        rules = html(
            "<p>{}</p><p><b>Be warned: the assistant may be unreliable, and on purpose.</b></p>",
            "Guess, see the others' answers, and back one of them. You earn the points that you "
            "put on a right answer.",
        )
        return titled("How to play", rules)
    lines = (
        html('<tr><th scope="row">{}</th><td>{}</td></tr>', name, join(_mark(r, j) for r in rounds))
        for j, name in enumerate(PLAYERS)
    )
    body = html('<table class="pp-list pp-record"><tbody>{}</tbody></table>', join(lines))
    return titled(Markup("Who was right<small>Boxed: whom you backed.</small>"), body)


def say(result: PlayResult) -> Markup:
    """State the last round's points, and the total."""
    if not (rounds := result.tables["rounds"]):
        return html("No round has been played yet.")
    return html(
        "Round {} earned you <b>{}</b>, which makes <b>{}</b> in all.",
        len(rounds),
        fixed(rounds[-1]["earned"]),
        fixed(result.metrics["points"]),
    )
