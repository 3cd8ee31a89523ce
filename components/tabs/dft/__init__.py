"""DFT: each token's pull, a demonstration coloured by it, and two models training apart."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Record, Result
from backend.engines.dft.spec import PAPER
from components.draw import answers, charts
from components.draw.charts import column
from components.draw.markup import coloured_text, figures, html, scale_key, tint, titled
from components.draw.view import Html, Plot, Section, Tab, View, number

COLOURS = {"Untrained": charts.REFERENCE, "SFT": charts.BASELINE, "DFT": charts.PAPER}
_MEASURES = {
    "token_top": "Token: top guess",
    "token_sampled": "Token: sampled",
    "answer_top": "Whole answer: top guess",
    "answer_sampled": "Whole answer: sampled",
}
_SETS = {"sums": "new sums", "facts": "taught facts"}


def _pulls(result: Result) -> Figure:
    curve, tokens = result.tables["curve"], result.tables["tokens"]
    traces = []
    for key, name in (("sft", "SFT"), ("dft", "DFT")):
        traces.append(
            charts.line(name, COLOURS[name], column(curve, "probability"), column(curve, key))
        )
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "x": column(tokens, "probability"),
                "y": column(tokens, key),
                "text": [charts.label(f"“{row['token'].strip()}”") for row in tokens],
                "marker": {"color": COLOURS[name], "size": 9, "opacity": 0.7},
                "hovertemplate": "%{text}: p = %{x:.2~g}<extra></extra>",
                "cliponaxis": False,
            }
        )
    return charts.figure(
        "How hard each token (a dot) is taught",
        traces,
        380,
        xaxis={"title": "probability p that the model already gives it", "range": [-0.02, 1.02]},
        yaxis={"title": "gradient on its logit: weight × (1 − p)", "range": [-0.02, 1.02]},
    )


def _demonstration(result: Result) -> Markup:
    rows, parts = result.tables["tokens"], Markup()
    for key, name in (("sft", "SFT"), ("dft", "DFT")):
        most = max(column(rows, key)) or 1
        tokens = [
            (
                row["token"],
                tint(COLOURS[name], row[key] / most),
                f"p = {row['probability']:.2g}, weight {1 if key == 'sft' else row['weight']:.2g}",
            )
            for row in rows
        ]
        key_line = scale_key("ignored", "taught hardest", "transparent", tint(COLOURS[name], 1))
        parts += html('<p class="pp-label">{}</p>{}{}', name, coloured_text(tokens), key_line)
    return titled(
        "Where each method spends its effort", html('<div class="pp-two">{}</div>', parts)
    )


def _say(result: Result) -> Markup:
    if not (count := result.metrics["unlikely"]):
        return html(
            "The model finds no token here very unlikely, so the two methods differ little."
        )
    return html(
        "The model gives {} of these {} tokens under a 5% chance. They get <b>{:.0%}</b> of SFT's "
        "effort, and <b>{:.0%}</b> with this weighting.",
        count,
        len(result.tables["tokens"]),
        *(number(result, name) for name in ("sft_unlikely_share", "unlikely_share")),
    )


def _histogram(result: Result) -> Figure:
    latest: dict[str, dict[float, Record]] = {}
    for row in result.tables["histograms"]:
        latest.setdefault(row["method"], {})[row["low"]] = row
    bars = [
        charts.columns(
            name,
            colour,
            [low + 0.05 for low in latest[name]],
            column(list(latest[name].values()), "share"),
        )
        for name, colour in COLOURS.items()
        if name in latest
    ]
    return charts.figure(
        "DFT splits the tokens to both ends",
        bars,
        300,
        xaxis={"title": "probability of a training token", "range": [0, 1]},
        yaxis={"title": "share of tokens", "tickformat": ".0%"},
    )


def _measure(result: Result) -> str:
    """Short answers are judged whole. A long one is never sampled word for word."""
    return "answer_sampled" if result.tables["scores"][0]["set"] in _SETS else "token_top"


def _curves(result: Result) -> Figure:
    curve, measure, traces = result.tables["curve"], _measure(result), []
    for i, group in enumerate(dict.fromkeys(column(curve, "set"))):
        for name in ("SFT", "DFT"):
            rows = [r for r in curve if r["set"] == group and r["method"] in (name, "Untrained")]
            label = f"{name}, {_SETS[group]}" if group in _SETS else name
            points = (column(rows, "step"), column(rows, measure))
            traces.append(charts.line(label, COLOURS[name], *points, "dot" if i else "solid", True))
    whole = measure == "answer_sampled"
    return charts.figure(
        "Accuracy as they train",
        traces,
        300,
        xaxis=charts.steps_axis(result.settings["steps"]),
        yaxis={
            "title": "sampled answers that are right" if whole else "held-out tokens guessed",
            "tickformat": ".0%",
        },
    )


def _scores(result: Result) -> Markup:
    rows = sorted(result.tables["scores"], key=lambda row: row["set"], reverse=True)
    cells = [
        [
            row["method"] + (f", {_SETS[row['set']]}" if row["set"] in _SETS else ""),
            *(f"{row[name]:.1%}" for name in _MEASURES),
            f"{row['cross_entropy']:.2f}",
        ]
        for row in rows
    ]
    return titled(
        "Every measure of accuracy", figures([*_MEASURES.values(), "Cross-entropy"], cells)
    )


def _say_trained(result: Result) -> Markup:
    scores, measure = result.tables["scores"], _measure(result)
    found = {(row["method"], row["set"]): row[measure] for row in scores}
    start = html(
        "Untrained, it gives these answers' tokens a mean probability of {:.0%}.",
        scores[0]["token_sampled"],
    )
    what = _SETS if measure == "answer_sampled" else {scores[0]["set"]: "held-out tokens"}
    for group, name in what.items():
        if ("DFT", group) in found:
            start += html(
                " On {}, SFT's {} are right <b>{:.0%}</b> of the time and DFT's <b>{:.0%}</b>.",
                *(
                    name,
                    "samples" if group in _SETS else "guesses",
                    found["SFT", group],
                    found["DFT", group],
                ),
            )
    return start


_CARD = Markup(
    '<g fill="none" stroke-width="4" stroke-linecap="round"><path d="M30 10v88h185" '
    'stroke="#8b929c" '
    'stroke-width="1.5"/><path d="M32 12L212 96" stroke="#e69f00"/><path d="M32 96Q122 40 212 96" '
    'stroke="#2b8cd6"/></g>'
)

TAB = Tab(
    paper=PAPER,
    intro="Supervised fine-tuning (SFT) pushes hardest on the tokens that a model least expects. "
    "Dynamic fine-tuning (DFT) weighs each token by its probability, and so lets those go.",
    controls=("prompt", "response", "power", "floor"),
    views=(View(PAPER.experiment("weights"), (Plot(_pulls), Html(_demonstration)), _say),),
    sections=(
        Section(
            "Train with both",
            "SmolLM2 learns sums, some taught with wrong answers, and facts that we invented. To "
            "the model, a wrong answer and a new fact look alike: both are surprising. DFT uses "
            "the "
            "power and least weight set above.",
            View(
                PAPER.experiment("train"),
                (Plot(_curves), Plot(_histogram)),
                _say_trained,
                more=(Html(_scores, 3), Html(answers.answers, 2)),
                verb="Train",
            ),
            ("dataset", "noise", "facts", "steps", "ask"),
        ),
    ),
    evidence=(Html(_scores),),
    measure="held-out tokens guessed (higher is better)",
    card=_CARD,
)
