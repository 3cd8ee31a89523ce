"""NPSQ: each choice's surprise, the part that the question removes, and what each score picks."""

from string import ascii_uppercase

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.results import Result
from backend.engines.npsq.spec import PAPER, PLANTS, SCORES
from components import charts
from components.charts import label
from components.markup import html, join, titled
from components.view import Html, Plot, Tab, View

_RULES = {
    "likelihood": "least surprise in the end",
    "normalised": "least surprise per character",
    "pmi": "most surprise removed",
    "npsq": "largest share removed",
}


def _surprise(result: Result) -> Figure:
    options = result.tables["options"]
    common = {"type": "bar", "orientation": "h", "y": list(range(len(options))), "width": 0.6}
    parts = (
        ("Surprise that stays", charts.REFERENCE, [min(-o["lq"], -o["l0"]) for o in options]),
        ("Removed by the question", charts.PAPER, [max(o["lq"] - o["l0"], 0) for o in options]),
        ("Added by it", charts.BAD, [max(o["l0"] - o["lq"], 0) for o in options]),
    )
    bars = [
        common | {"x": x, "name": name, "marker": {"color": colour}, "hoverinfo": "x+name"}
        for name, colour, x in parts
        if any(x)
    ]
    ends = [max(-o["lq"], -o["l0"]) for o in options]
    shares = {
        "type": "scatter",
        "mode": "text",
        "x": ends,
        "y": common["y"],
        "text": ["" if o["npsq"] is None else f" {o['npsq']:.0%}" for o in options],
        "textposition": "middle right",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    lines = 2 if len(options) < 8 else 1
    names = [label(f"{ascii_uppercase[o['option']]}. {o['text']}", 20, lines) for o in options]
    return charts.figure(
        "How much surprise the question removes",
        [*bars, shares],
        370,
        barmode="stack",
        legend={"traceorder": "normal"},
        xaxis={"title": "surprise: −log probability (nats)", "range": [0, 1.15 * max(ends) or 1]},
        yaxis=charts.rows_axis(names),
    )


def _pick(result: Result, score: str) -> tuple[str, bool]:
    """The text that a score picks, and whether it is the planted choice."""
    index = next(row["option"] for row in result.tables["picks"] if row["score"] == score)
    text = result.tables["options"][index]["text"]
    return f"{ascii_uppercase[index]}. {text}", text == PLANTS.get(result.settings["plant"])


def _picks(result: Result) -> Markup:
    cards = []
    for score, name in SCORES.items():
        text, planted = _pick(result, score)
        cards.append(
            html(
                '<div class="pp-pick" style="border-color:{}"><b>{}</b> <small>{}</small>{}'
                "<div>{}</div></div>",
                charts.PAPER if score == "npsq" else charts.BASELINE,
                name,
                _RULES[score],
                Markup(' <span class="pp-verdict pp-reversed">fooled</span>') if planted else "",
                text,
            )
        )
    return titled("What each score picks", join(cards))


def _prompts(result: Result) -> Markup:
    prompts = result.tables["prompts"][0]
    shown = '<div><div class="pp-label">{}</div><pre class="pp-text">{} <b>…</b></pre></div>'
    pair = html(shown, "With the question", prompts["with_question"]) + html(
        shown, "Without it", prompts["without_question"]
    )
    return titled(
        "The two prompts that each choice follows", html('<div class="pp-pair">{}</div>', pair)
    )


def _say(result: Result) -> Markup:
    picks = {name: _pick(result, score) for score, name in SCORES.items()}
    ours = picks["NPSQ"][0]
    short = ours if len(ours) <= 50 else ours[:49] + "…"
    if fooled := [name for name, (_, planted) in picks.items() if planted]:
        return html(
            "The planted choice <b>fools {}</b>. NPSQ picks “{}”.", ", ".join(fooled), short
        )
    if others := [name for name, (text, _) in picks.items() if text != ours]:
        return html("NPSQ picks “{}”, <b>unlike {}</b>.", short, ", ".join(others))
    return html("<b>All four scores agree</b> on “{}”.", short)


_CARD = join(
    html(
        '<rect x="30" y="{0}" width="{1}" height="16" fill="#8b929c"/>'
        '<rect x="{2}" y="{0}" width="{3}" height="16" fill="#2b8cd6"/>',
        *(12 + 23 * i, left, 30 + left, removed),
    )
    for i, (left, removed) in enumerate([(70, 105), (50, 8), (140, 22), (62, 14)])
)

TAB = Tab(
    paper=PAPER,
    intro="Benchmarks let a language model “pick” the choice whose words surprise it least. But "
    "some words never surprise it. NPSQ asks what share of the surprise the question removed.",
    controls=("question", "choices", "plant", "format"),
    views=(
        View(
            PAPER.experiment("question"),
            (Plot(_surprise, 5), Html(_picks, 3)),
            _say,
            more=(Html(_prompts),),
        ),
    ),
    measure="share of picks that go to the plant (lower is better)",
    card=_CARD,
)
