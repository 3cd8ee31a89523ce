"""`align-sam.claim`: accuracy on few digits, and how far two batches' gradients agree."""

from plotly.graph_objects import Figure

from backend.engines.align_sam.outputs import ClaimResult
from components.draw import claims
from components.draw.view import Plot


def _scarce(result: ClaimResult) -> Figure:
    rows = result.tables.get("scarce")
    return claims.method_dots("Trained on 250 clean digits", rows, "test accuracy")


def _agreement(result: ClaimResult) -> Figure:
    rows = result.tables.get("agreement")
    return claims.method_dots("Agreement between two batches", rows, "mean cosine of gradients")


EVIDENCE = (Plot(_scarce), Plot(_agreement))
