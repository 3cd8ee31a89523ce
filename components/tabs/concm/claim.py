"""`concm.claim`: what each half does, how near the means come, and a second encoder."""

from plotly.graph_objects import Figure

from backend.engines.concm.findings import CALIBRATED, CONCM, FIXED, MATCHED
from backend.engines.concm.outputs import ClaimResult
from components.draw import charts, claims
from components.draw.view import Plot


def _halves(result: ClaimResult) -> Figure:
    title, metrics = "Each half, without and with the other", result.metrics
    if "calibrated_harmonic" not in metrics:
        return charts.awaited(title, 260)
    steps = ["no matching", "matching"]
    lines = [
        charts.line(name, colour, steps, values, dots=True)
        | {"text": methods, "hoverinfo": "text+y"}
        for name, colour, methods, values in (
            (
                "No calibration",
                charts.BASELINE,
                [FIXED, MATCHED],
                [metrics["fixed_harmonic"], metrics["matched_harmonic"]],
            ),
            (
                "Calibration",
                charts.PAPER,
                [CALIBRATED, CONCM],
                [metrics["calibrated_harmonic"], metrics["concm_harmonic"]],
            ),
        )
    ]
    return charts.figure(
        title, lines, 260, yaxis={"title": "harmonic accuracy", "tickformat": ".1%"}
    )


def _means(result: ClaimResult) -> Figure:
    rows = result.tables.get("means")
    return claims.method_dots("Error of a new class's mean", rows, "1 − cosine (lower is better)")


def _resnet(result: ClaimResult) -> Figure:
    title = "With ResNet-50's features"
    if result.settings["size"] != "full":
        return charts.awaited(title, 250, "Only the full run has these.")
    rows = [row.copy() for row in result.tables.get("resnet", [])]
    for row in rows:
        row["method"] = row["method"].removesuffix(" on ResNet-50")
    return claims.method_dots(title, rows, "mean harmonic accuracy")


EVIDENCE = (Plot(_halves), Plot(_means), Plot(_resnet))
