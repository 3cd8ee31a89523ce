"""`hadola.claim`: what each third teaches, and how near each model comes to people's answers."""

from plotly.graph_objects import Figure

from backend.engines.hadola.outputs import ClaimResult
from components.draw import charts, claims
from components.draw.view import Plot
from components.tabs.hadola import shared_figures

HEIGHT = 340


def _kl(result: ClaimResult) -> Figure:
    title = "Distance from people's answers"
    if not (rows := result.tables.get("kl")):
        return charts.awaited(title, HEIGHT, "This result has none yet.")
    colours = [shared_figures.COLOURS.get(row["method"], charts.REFERENCE) for row in rows]
    return charts.figure(
        title,
        [claims.dot(r["value"], r["low"], r["high"], y, colours[y]) for y, r in enumerate(rows)],
        HEIGHT,
        xaxis={"title": "KL in nats (lower is better)"},
        yaxis=charts.rows_axis([charts.label(row["method"], 16, 2) for row in rows]),
    )


EVIDENCE = (Plot(shared_figures.thirds), Plot(_kl), Plot(shared_figures.calibration))
