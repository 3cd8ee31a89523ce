"""`perfit.claim`: what the personal stage adds, user by user."""

from plotly.graph_objects import Figure

from backend.engines.perfit.outputs import ClaimResult
from backend.engines.perfit.spec import COLLECTIVE, PERFIT
from components.draw import charts
from components.draw.view import Plot
from components.tabs.perfit.scores import accuracy_by_weights


def _users(result: ClaimResult) -> Figure:
    if not result.claim:
        return charts.awaited("User by user", 330)
    rows = sorted(result.tables["users"], key=lambda row: row[PERFIT] - row[COLLECTIVE])
    x = list(range(len(rows)))
    collective, perfit = [row[COLLECTIVE] for row in rows], [row[PERFIT] for row in rows]
    stems = {
        "type": "scatter",
        "mode": "lines",
        "x": [end for i in x for end in (i, i, None)],
        "y": [end for row in rows for end in (row[COLLECTIVE], row[PERFIT], None)],
        "line": {"color": charts.REFERENCE, "width": 1},
    }
    return charts.figure(
        "User by user",
        [
            stems,
            charts.dots(COLLECTIVE, x, collective, color=charts.BASELINE, size=11),
            charts.dots(PERFIT, x, perfit, color=charts.PAPER, size=7),
        ],
        330,
        xaxis={"title": "users, by what they gain", "showticklabels": False, "zeroline": False},
        yaxis={"title": "held-out accuracy", "tickformat": ".0%"},
    )


EVIDENCE = (Plot(accuracy_by_weights), Plot(_users))
