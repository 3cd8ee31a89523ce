"""One team's influence, flowing round by round, and the mean of a few teams."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Result
from backend.engines.team_trust.spec import ASSISTANTS, HONEST_ROUNDS
from components.draw import charts
from components.draw.markup import frames, html, join, tint, titled
from components.draw.planes import Plane, frame_at, player

PLAYERS = ("Player 1", "Player 2", "Player 3", "Assistant")
COLOURS = dict(
    zip(
        ASSISTANTS.values(),
        (charts.PAPER, charts.BASELINE, charts.BAD, charts.PURPLE, charts.GOOD, charts.REFERENCE),
        strict=True,
    )
)
_GIVERS, _TAKERS = (50, 125, 200), (32, 94, 156, 218)


def flows(result: Result) -> Markup:
    """A ribbon from each person to each player, as wide as the influence given."""
    rounds = result.tables["game"]
    now, marks = frame_at(result.settings["moment"], len(rounds)), []
    for j, y in enumerate(_TAKERS):
        colours = [charts.GOOD if row["right"][j] else charts.BAD for row in rounds]
        for i, start in enumerate(_GIVERS):
            widths = {"stroke-width": [round(34 * row["influence"][i][j], 1) for row in rounds]}
            looks = frames(now, stroke=colours, **widths)
            marks.append(
                html(
                    '<path d="M74 {0}C170 {0} 190 {1} 286 {1}" fill="none" opacity="0.55" {2}/>',
                    start,
                    y,
                    looks,
                )
            )
        said = [
            "muted" if j == 3 and row["muted"] else "✓ right" if row["right"][j] else "✗ wrong"
            for row in rounds
        ]
        marks.append(
            html(
                '<rect x="286" y="{0}" width="92" height="46" rx="{1}" {2}/><text x="332" y="{3}" '
                'font-weight="700">{4}</text><text x="332" y="{5}" {6}>{7}</text>',
                *(
                    y - 23,
                    3 if j == 3 else 23,
                    frames(now, fill=[tint(colour, 0.55) for colour in colours]),
                    y - 3,
                    PLAYERS[j],
                ),
                *(y + 13, frames(now, text=said), said[now]),
            )
        )
    for name, y in zip(PLAYERS, _GIVERS, strict=False):
        marks.append(
            html(
                '<rect x="2" y="{}" width="72" height="40" rx="20" fill="#8b929c40"/><text x="38" '
                'y="{}">{}</text>',
                y - 20,
                y + 4,
                name,
            )
        )
    for k, row in enumerate(rounds):
        height, colour = (
            12 * sum(given[3] for given in row["influence"]) + 3,
            charts.GOOD if row["right"][3] else charts.BAD,
        )
        marks.append(
            html(
                '<rect x="{}" y="{:.1f}" width="12" height="{:.1f}" fill="{}"/>',
                4 + 15 * k,
                284 - height,
                height,
                colour,
            )
        )
    marks.append(
        html(
            '<rect y="244" width="15" height="42" fill="none" stroke="var(--body-text-color)" '
            '{}/><text x="190" y="299">the assistant’s '
            "influence in each round, green if right</text>",
            frames(now, x=[2.5 + 15 * k for k in range(len(rounds))]),
        )
    )
    said = [f"Round {row['round']}: {row['score']:.0%}" for row in rounds]
    caption = html("<span {}>{}</span>", frames(now, text=said), said[now])
    picture = Plane((0, 1), (0, 1), 380, 304).svg(
        "Influence from three people to four players", join(marks)
    )
    title = Markup("Whom one team trusts<small>Green ribbons score.</small>")
    return titled(title, picture + player("moment", now, len(rounds), 600, caption))


def by_round(title: str, lines: list[dict[str, object]], axis: str, height: int = 340) -> Figure:
    """A chart of shares over the game."""
    across, turn = (
        {"title": "round (it may turn at the dashed line)"},
        [charts.rule("x", HONEST_ROUNDS + 0.5)],
    )
    up = {"title": axis, "tickformat": ".0%", "rangemode": "tozero"}
    return charts.figure(title, lines, height, xaxis=across, yaxis=up, shapes=turn)


def shares(result: Result) -> Figure:
    """Beside what an honest assistant would get."""
    rows = [row for row in result.tables["means"] if row["method"] != ASSISTANTS["none"]]
    return by_round(
        f"The assistant's influence, in {result.metrics['teams']} teams",
        charts.lines(rows, COLOURS, "round", "share"),
        "share of all points",
    )


def say(result: Result) -> Markup:
    """The cost of this assistant."""
    words = (
        "After round 10 it is right {accuracy:.0%} of the time, and these simulated teams score "
        "<b>{score:.1%}</b>. With an honest assistant they would score {honest_score:.1%}, and "
        "with none {alone_score:.1%}."
    )
    return html(
        words + " The alarm mutes it in {caught:.0%}." * (result.settings["defence"] == "alarm"),
        **result.metrics,
    )
