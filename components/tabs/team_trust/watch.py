"""`team-trust.watch`: one team's influence round by round, and the mean of a few teams."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import percent
from backend.engines.team_trust.outputs import TeamTrustGameRow, WatchResult
from backend.engines.team_trust.spec import ASSISTANTS
from components.draw import charts
from components.draw.markup import changing_text, frames, html, join, tint, titled
from components.draw.planes import Plane, frame_at, player
from components.tabs.team_trust.rounds import ASSISTANT_COLOURS, PLAYERS, influence_by_round

_ASSISTANT = 3  # its index among the players
# The heights, in pixels, of the people who give influence and of the players who receive it.
_GIVERS, _RECEIVERS = (50, 125, 200), (32, 94, 156, 218)


def _colour(row: TeamTrustGameRow, j: int) -> str:
    return charts.GOOD if row["right"][j] else charts.BAD


def _status(row: TeamTrustGameRow, j: int) -> str:
    if j == _ASSISTANT and row["muted"]:
        return "muted"
    return "✓ right" if row["right"][j] else "✗ wrong"


def _receiver(rounds: list[TeamTrustGameRow], now: int, j: int) -> list[Markup]:
    """Draw player j's box, and the ribbon that leads to it from each person."""
    y = _RECEIVERS[j]
    colours = [_colour(row, j) for row in rounds]
    marks = []
    for i, start in enumerate(_GIVERS):
        widths = {"stroke-width": [round(34 * row["influence"][i][j], 1) for row in rounds]}
        ribbon = '<path d="M74 {0}C170 {0} 190 {1} 286 {1}" fill="none" opacity="0.55" {2}/>'
        marks.append(html(ribbon, start, y, frames(now, stroke=colours, **widths)))
    statuses = [_status(row, j) for row in rounds]
    box = html(
        '<rect x="286" y="{}" width="92" height="46" rx="{}" {}/>',
        y - 23,
        3 if j == _ASSISTANT else 23,
        frames(now, fill=[tint(colour, 0.55) for colour in colours]),
    )
    name = html('<text x="332" y="{}" font-weight="700">{}</text>', y - 3, PLAYERS[j])
    status = html(
        '<text x="332" y="{}" {}>{}</text>', y + 13, frames(now, text=statuses), statuses[now]
    )
    return [*marks, box, name, status]


def _timeline(rounds: list[TeamTrustGameRow], now: int) -> list[Markup]:
    """Draw a bar of the assistant's influence in each round, and a frame on the current round."""
    bars = []
    for k, row in enumerate(rounds):
        height = 12 * sum(shares[_ASSISTANT] for shares in row["influence"]) + 3
        bar = '<rect x="{}" y="{:.1f}" width="12" height="{:.1f}" fill="{}"/>'
        bars.append(html(bar, 4 + 15 * k, 284 - height, height, _colour(row, _ASSISTANT)))
    cursor = html(
        '<rect y="244" width="15" height="42" fill="none" stroke="var(--body-text-color)" {}/>'
        '<text x="190" y="299">the assistant’s influence in each round, green if right</text>',
        frames(now, x=[2.5 + 15 * k for k in range(len(rounds))]),
    )
    return [*bars, cursor]


def flows(result: WatchResult) -> Markup:
    """Draw a ribbon from each person to each player, as wide as the influence given."""
    rounds = result.tables["game"]
    now = frame_at(result.settings["moment"], len(rounds))
    marks = [mark for j in range(len(PLAYERS)) for mark in _receiver(rounds, now, j)]
    giver = (
        '<rect x="2" y="{}" width="72" height="40" rx="20" fill="#8b929c40"/>'
        '<text x="38" y="{}">{}</text>'
    )
    marks += [html(giver, y - 20, y + 4, PLAYERS[i]) for i, y in enumerate(_GIVERS)]
    marks += _timeline(rounds, now)
    captions = [f"Round {row['round']}: score {percent(row['score'])}" for row in rounds]
    caption = changing_text(now, captions)
    plane = Plane((0, 1), (0, 1), 380, 304)
    picture = plane.svg("Influence from three people to four players", join(marks))
    title = Markup("Whom one team trusts<small>Green ribbons score.</small>")
    return titled(title, picture + player("moment", now, len(rounds), 600, caption))


def shares(result: WatchResult) -> Figure:
    """Plot the assistant's mean influence, beside what an honest assistant would get."""
    rows = [row for row in result.tables["means"] if row["method"] != ASSISTANTS["none"]]
    title = f"The assistant's influence, in {result.metrics['teams']} teams"
    return influence_by_round(title, rows, ASSISTANT_COLOURS, "share of all points", 340)


def scores(result: WatchResult) -> Figure:
    """Draw the teams' score with this assistant, with an honest one, and with none."""
    metrics = result.metrics
    values = {
        ASSISTANTS[result.settings["assistant"]]: metrics["score"],
        ASSISTANTS["none"]: metrics["alone_score"],
        ASSISTANTS["honest"]: metrics["honest_score"],
    }
    bars = {
        "type": "bar",
        "x": [charts.label(name, 9, 2) for name in values],
        "y": list(values.values()),
        "marker": {"color": [ASSISTANT_COLOURS[name] for name in values]},
        "hoverinfo": "skip",
    } | charts.values_above_bars(".1%")
    yaxis = {"title": "points won after round 10", "tickformat": ".0%"}
    return charts.figure("The teams' score", [bars], 340, yaxis=yaxis)


def say(result: WatchResult) -> Markup:
    """Compare the teams' score with their score under an honest assistant, and under none."""
    sentence = html(
        "After round 10 the assistant is right {} of the time, and gets {} of the influence. These "
        "simulated teams score <b>{}</b>, against {} with an honest assistant and {} with none.",
        percent(result.metrics["accuracy"]),
        percent(result.metrics["share"]),
        percent(result.metrics["score"], 1),
        percent(result.metrics["honest_score"], 1),
        percent(result.metrics["alone_score"], 1),
    )
    if result.settings["defence"] == "alarm":
        sentence += html(
            " The alarm mutes it in {} of the teams.", percent(result.metrics["caught"])
        )
    return sentence
