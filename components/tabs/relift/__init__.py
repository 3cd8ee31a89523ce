"""ReLIFT: a batch of tries, the buffer filling and emptying, and what demonstrations buy."""

from itertools import groupby

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Record, Result
from backend.engines.relift.spec import METHODS, PAPER
from components.draw import answers, charts
from components.draw.charts import column
from components.draw.markup import figures, html, join, titled
from components.draw.view import Html, Plot, Section, Tab, View, number

COLOURS = {
    "Untrained": charts.REFERENCE,
    "RL": charts.BASELINE,
    "SFT": charts.PURPLE,
    "SFT then RL": charts.GOOD,
    "ReLIFT": charts.PAPER,
}
TIERS = ("easy", "medium", "hard", "hardest")
_KINDS = {
    "all_right": ("All right: nothing to learn", charts.REFERENCE),
    "mixed": ("Mixed: RL learns", charts.BASELINE),
    "all_wrong": ("All wrong: to the buffer", charts.PAPER),
}


def _group(tries: list[Record]) -> Markup:
    right = sum(column(tries, "reward"))
    kind = "all_wrong" if not right else "all_right" if right == len(tries) else "mixed"
    cells = join(
        html(
            '<span class="{}" title="{}, advantage {:+.2f}">{}</span>',
            *(("pp-right", "right") if row["reward"] else ("pp-wrong", "wrong")),
            row["advantage"],
            row["answer"],
        )
        for row in tries
    )
    name, colour = _KINDS[kind]
    return html(
        '<div><b title="The answer is {}">{}</b><p>{}</p><i style="border-color:{}">{}</i></div>',
        *(tries[0]["wanted"], tries[0]["question"], cells, colour, name.partition(": ")[2]),
    )


def _tries(result: Result) -> Markup:
    groups = groupby(result.tables["rollouts"], lambda row: row["question"])
    body = html(
        '<div class="pp-tries" tabindex="0">{}</div>', join(_group(list(g)) for _, g in groups)
    )
    return titled(
        html("Twelve questions, and the model's tries<small>Wrong ones are struck out.</small>"),
        body,
    )


def _tasks(result: Result) -> Figure:
    rows = result.tables["tasks"]
    bars = [
        charts.columns(
            name, colour, [charts.label(task) for task in column(rows, "task")], column(rows, key)
        )
        for key, (name, colour) in _KINDS.items()
    ]
    return charts.figure(
        "What the tries can teach",
        bars,
        380,
        barmode="stack",
        legend={"traceorder": "normal"},
        yaxis={"title": "share of questions", "tickformat": ".0%"},
    )


def _say(result: Result) -> Markup:
    return html(
        "Over {} questions, <b>{:.0%}</b> of the tries are right. On <b>{:.0%}</b> of the "
        "questions "
        "every try fails, so rewards alone can teach nothing about them.",
        result.metrics["questions"],
        *(number(result, name) for name in ("accuracy", "all_wrong")),
    )


def _tiers(result: Result) -> Figure:
    scores = {row["method"]: row for row in result.tables["scores"]}
    sizes = column(result.tables.get("tiers", []), "questions")
    labels = [f"{tier.capitalize()}<br>({size})" for tier, size in zip(TIERS, sizes, strict=False)]
    bars = [
        charts.columns(name, colour, labels, [scores[name][tier] for tier in TIERS])
        for name, colour in COLOURS.items()
        if name in scores
    ]
    return charts.figure(
        "Held-out accuracy by difficulty",
        bars,
        300,
        xaxis={"title": "tier for the untrained model (questions)", "visible": bool(bars)},
        yaxis={"title": "sampled answers right", "tickformat": ".0%", "range": [0, 1]},
    )


def _buffer(result: Result) -> Figure:
    rows = result.tables["buffer"]
    steps = [row for row in rows if row["tuned"]]
    marks = {
        "type": "scatter",
        "mode": "markers",
        "name": "Supervised step",
        "x": column(steps, "iteration"),
        "y": column(steps, "buffer"),
        "marker": {"symbol": "triangle-down", "size": 8, "color": charts.PURPLE},
        "cliponaxis": False,
    }
    level = charts.line(
        "In the buffer", charts.PAPER, column(rows, "iteration"), column(rows, "buffer")
    )
    return charts.figure(
        "The buffer fills and empties",
        [level | {"fill": "tozeroy"}, marks],
        300,
        xaxis={
            "title": "iteration",
            "range": [0, result.settings.get("iterations") or result.settings["rounds"]],
        },
        yaxis={"title": "demonstrations waiting", "rangemode": "tozero"},
    )


def _against(result: Result, key: str, title: str) -> Figure:
    lines = []
    for name in list(COLOURS)[1:]:
        rows = [row for row in result.tables["curve"] if row["method"] in (name, "Untrained")]
        lines.append(
            charts.line(name, COLOURS[name], column(rows, key), column(rows, "accuracy"), dots=True)
        )
    return charts.figure(
        title,
        lines,
        300,
        xaxis={"title": "demonstrations used" if key == "demonstrations" else key},
        yaxis={"title": "held-out accuracy", "tickformat": ".0%"},
    )


def _say_race(result: Result) -> Markup:
    if "sft_accuracy" not in result.metrics:
        return html("The four are training on the same questions.")
    names = (
        "relift_accuracy",
        "relift_demonstrations",
        "rl_accuracy",
        "sft_accuracy",
        "sft_demonstrations",
    )
    return html(
        "ReLIFT gets <b>{:.0%}</b> right with <b>{:,}</b> demonstrations. RL gets {:.0%} with "
        "none, "
        "and SFT {:.0%} with {:,}.",
        *(number(result, name) for name in names),
    )


def _say_arithmetic(result: Result) -> Markup:
    if not (scores := result.tables["scores"]):
        steps = sum(column(result.tables["buffer"], "tuned"))
        return html("Supervised steps taken: {}. The test comes at the end.", steps)
    return html(
        "With {} and {:,} demonstrations, held-out accuracy goes from {:.0%} to <b>{:.0%}</b>.",
        METHODS[result.settings["method"]],
        scores[-1]["demonstrations"],
        *column(scores, "accuracy"),
    )


def _scores(result: Result) -> Markup:
    rows = [
        [
            row["method"],
            *(f"{row[n]:.1%}" for n in ("accuracy", *TIERS)),
            f"{row['demonstrations']:,.0f}",
        ]
        for row in result.tables["scores"]
    ]
    heads = ["All", *map(str.capitalize, TIERS), "Demonstrations"]
    return titled("Mean accuracy by difficulty, and its price", figures(heads, rows))


_CARD = join(
    html(
        '<rect x="{}" y="{}" width="19" height="19" rx="3" fill="{}"/>',
        *(22 + 23 * place, 9 + 24 * row, charts.GOOD if mark == "1" else "#8b929c55"),
    )
    for row, tries in enumerate(("111111", "101101", "001000", "000000"))
    for place, mark in enumerate(tries)
) + Markup(
    '<path d="M164 91h18m-6-6 6 6-6 6M190 62v38h32V62" fill="none" stroke="#2b8cd6" '
    'stroke-width="3"/>'
    '<path d="M196 92h20M196 83h20" stroke="#2b8cd6" stroke-width="6"/>'
)
_RACE = View(
    PAPER.experiment("train"),
    (Plot(_tiers), Plot(_buffer)),
    _say_race,
    more=(
        Plot(lambda result: _against(result, "iteration", "Accuracy as they train")),
        Plot(lambda result: _against(result, "demonstrations", "What the teacher's help buys")),
        Html(answers.answers),
    ),
    verb="Train",
)
_PRETRAINED = View(
    PAPER.experiment("arithmetic"),
    (Plot(_tiers), Plot(_buffer), Html(answers.answers)),
    _say_arithmetic,
    verb="Train",
)

TAB = Tab(
    paper=PAPER,
    intro="Reinforcement learning (RL) moves a model towards its better tries, so it needs one to "
    "succeed. ReLIFT asks a teacher for a demonstration only where every try fails.",
    controls=("stage", "rollouts", "unseen", "seed"),
    views=(View(PAPER.experiment("rollouts"), (Html(_tries, 2), Plot(_tasks)), _say),),
    sections=(
        Section(
            "Train it four ways",
            "The small model above copies well, adds 1 to each digit and rotates sloppily, and has "
            "never seen reversing. SFT (supervised fine-tuning) gets a demonstration for every "
            "question. The mix of tasks and the number of tries are as set above.",
            _RACE,
            ("iterations", "threshold", "trigger", "errors", "ask"),
        ),
        Section(
            "On a real language model",
            "The same code trains SmolLM2 with LoRA, on sums and products or on questions that you "
            "add under “Your own data”. Its buffer holds eight.",
            _PRETRAINED,
            ("method", "rounds", "question"),
        ),
    ),
    evidence=(Html(_scores),),
    measure="held-out accuracy (higher is better)",
    card=_CARD,
)
