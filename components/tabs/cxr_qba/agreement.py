"""Each extractor's agreement with the codes, which `cxr-qba.collection` and the claim both draw."""

from plotly.graph_objects import Figure

from backend.engines.cxr_qba.outputs import AgreementResult
from backend.engines.cxr_qba.spec import EXTRACTOR_NAMES, Extractor
from components.draw import charts

FINDINGS_DRAWN = 10
_COLOURS: dict[Extractor, str] = {
    "model": charts.PAPER,
    "rules": charts.BASELINE,
    "cues": charts.PURPLE,
    "keywords": charts.REFERENCE,
}


def agreement_by_finding(result: AgreementResult) -> Figure:
    """Each extractor's MCC for the commonest findings."""
    rows = result.tables["findings"][:FINDINGS_DRAWN]
    labels = [f"{row['finding']} ({row['reports']})" for row in rows]
    bars = [
        charts.columns(EXTRACTOR_NAMES[extractor], colour, labels, [row[extractor] for row in rows])
        for extractor, colour in _COLOURS.items()
        if extractor in result.metrics
    ]
    return charts.figure(
        "Agreement, for the commonest findings" if rows else "No findings were given to score by",
        bars,
        340,
        yaxis={"title": "MCC (1 is perfect)"},
        xaxis={"tickangle": -40},
    )
