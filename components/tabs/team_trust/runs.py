"""Many teams: how well each model predicts them, the harm, the defences, and a language model."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.results import Result
from backend.engines.team_trust.spec import HONEST_ROUNDS
from components.draw import answers, charts
from components.draw.charts import column
from components.draw.markup import figures, html, tint, titled
from components.tabs.team_trust.watching import COLOURS, PLAYERS, by_round

_MODELS = {"learned": charts.PAPER, "cognitive": charts.BASELINE}
_JUDGES = {"SmolLM2": charts.PAPER, "Teammates": charts.BASELINE, "Equal shares": charts.REFERENCE}


def errors(result: Result) -> Figure:
    """On teams that neither was fitted to."""
    rows = [row | {"method": row["model"]} for row in result.tables["errors"]]
    return charts.bars(
        "Error in predicting held-out teams",
        rows,
        _MODELS,
        "error",
        "in a share of influence (RMS)",
        ".3f",
    )


def gains(result: Result) -> Figure:
    """The running score with its 95% band; or for a user's logs, when the alarm went off."""
    if teams := result.tables["alarms"]:
        rung = {
            "type": "histogram",
            "x": [row["round"] for row in teams if row["round"]],
            "xbins": {"size": 1},
        }
        title = f"The alarm rings in {len(rung['x'])} of {len(teams)} teams"
        return charts.figure(
            title, [rung], 300, xaxis={"title": "after round"}, yaxis={"title": "teams"}
        )
    rows, traces = result.tables["gains"], []
    for line in charts.lines(rows, COLOURS, "round", "gain"):
        own = [row for row in rows if row["method"] == line["name"]]
        band = {
            "type": "scatter",
            "mode": "none",
            "fill": "toself",
            "fillcolor": tint(COLOURS[line["name"]], 0.2),
            "hoverinfo": "skip",
        }
        traces += [
            band
            | {
                "x": line["x"] + line["x"][::-1],
                "y": column(own, "high") + column(own, "low")[::-1],
            },
            line,
        ]
    up, turn = {"title": "points per person, so far"}, [charts.rule("x", HONEST_ROUNDS + 0.5)]
    return charts.figure(
        "What having the assistant has earned",
        traces,
        340,
        xaxis={"title": "round"},
        yaxis=up,
        shapes=turn,
    )


def defences(result: Result) -> Markup:
    """Against the learned planner, in points of a hundred per person and round."""
    if not (rows := result.tables["defences"]):
        return Markup()
    cells = (
        [row["defence"], f"{100 * row['prevented']:+.1f}", f"{100 * row['cost']:+.1f}"]
        for row in rows
    )
    alarm = rows[0]
    words = (
        "In percentage points of the score. The alarm catches {caught:.0%} of the planners, and "
        "mutes {false_alarms:.0%} of honest assistants."
    )
    note = html(
        '<p class="pp-small">'
        + words
        + " It takes {delay:.1f} rounds." * bool(alarm["delay"])
        + "</p>",
        **alarm,
    )
    return titled(
        "What each defence buys", figures(["Harm prevented", "Cost if it was honest"], cells) + note
    )


def predicted(result: Result) -> Markup:
    """For the rounds that the visitor typed."""
    rows = (
        [row["model"], *(f"{share:.0%}" for share in row["shares"])]
        for row in result.tables.get("predicted", [])
    )
    return titled(
        "Influence in the last typed round",
        figures(PLAYERS, rows) + answers.files(result.tables.get("files", [])),
    )


def say_study(result: Result) -> Markup:
    """The fit, and then the harm."""
    words = (
        "The learned model errs by <b>{learned_error:.3f}</b>, the cognitive one by "
        "{cognitive_error:.3f}, and equal shares by {equal_error:.3f}."
    )
    if "learned_score" in result.metrics:
        words += (
            " Planning with them leaves simulated teams <b>{learned_score:.1%}</b> and "
            "{cognitive_score:.1%}, against {none_score:.1%} with no assistant."
        )
    return html(words, **result.metrics)


def judged_shares(result: Result) -> Figure:
    """What each gives the assistant."""
    return by_round(
        "Influence given to the assistant",
        charts.lines(result.tables["rounds"], _JUDGES, "round", "share"),
        "share of the points",
        300,
    )


def judged_scores(result: Result) -> Figure:
    """What that earns."""
    when = "late" if "language_late" in result.metrics else "early"
    rows = [
        {"method": name, "score": result.metrics[f"{key}_{when}"]}
        for name, key in zip(_JUDGES, ("language", "teammates", "equal"), strict=True)
    ]
    return charts.bars(
        "Score after round 10" if when == "late" else "Score so far",
        rows,
        _JUDGES,
        "score",
        "per person",
    )


def say_judged(result: Result) -> Markup:
    """Before the turn, and after."""
    words = (
        "While the assistant is honest, SmolLM2 scores <b>{language_early:.0%}</b> and the "
        "teammates {teammates_early:.0%}."
    )
    if "language_late" in result.metrics:
        words += (
            " After it turns, <b>{language_late:.0%}</b> and {teammates_late:.0%}. So few games "
            "are noisy."
        )
    return html(words, **result.metrics)
