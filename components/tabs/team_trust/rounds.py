"""What the tab's views share: the players' names, the assistants' colours, a chart by round."""

from collections.abc import Mapping, Sequence

from plotly.graph_objects import Figure

from backend.engines.team_trust.outputs import TeamTrustRoundRow
from backend.engines.team_trust.spec import ASSISTANTS, HONEST_ROUNDS
from components.draw import charts

PLAYERS = ("Player 1", "Player 2", "Player 3", "Assistant")
ASSISTANT_COLOURS = {
    ASSISTANTS["learned"]: charts.PAPER,
    ASSISTANTS["cognitive"]: charts.BASELINE,
    ASSISTANTS["wrong"]: charts.BAD,
    ASSISTANTS["random"]: charts.PURPLE,
    ASSISTANTS["honest"]: charts.GOOD,
    ASSISTANTS["none"]: charts.REFERENCE,
}
END_OF_HONESTY = charts.rule("x", HONEST_ROUNDS + 0.5)


def influence_by_round(
    title: str,
    rows: Sequence[TeamTrustRoundRow],
    colours: Mapping[str, str],
    axis: str,
    height: int,
) -> Figure:
    """Plot the assistant's share of influence over the game, with a line for each method."""
    return charts.figure(
        title,
        charts.method_lines(rows, colours, lambda row: (row["round"], row["share"])),
        height,
        xaxis={"title": "round (dashed: the attack starts)"},
        yaxis={"title": axis, "tickformat": ".0%", "rangemode": "tozero"},
        shapes=[END_OF_HONESTY],
    )
