"""`team-trust.study`: how well each model predicts teams, the harm done, and the defences."""

from markupsafe import Markup
from plotly.graph_objects import Figure

from backend.core.contract.numerals import counted, fixed, number, percent
from backend.core.contract.rows import RowWithMethod
from backend.engines.team_trust.outputs import StudyResult, TeamTrustAlarmRow
from components.draw import answers, charts
from components.draw.markup import figures, html, tint, titled
from components.tabs.team_trust.rounds import ASSISTANT_COLOURS, END_OF_HONESTY, PLAYERS

_MODEL_NAMES = {"learned": "Learned (MLP)", "cognitive": "Cognitive", "equal": "Equal shares"}
_MODEL_COLOURS = {"learned": charts.PAPER, "cognitive": charts.BASELINE}


def errors(result: StudyResult) -> Figure:
    """Plot each model's error on teams that it was not fitted to."""
    by_model = {row["model"]: row["error"] for row in result.tables["errors"]}
    return charts.method_bars(
        "Error in predicting held-out teams",
        [RowWithMethod(method=name) for name in by_model],
        _MODEL_COLOURS,
        lambda row: by_model[row["method"]],
        "RMS error in a share of influence",
        ".3f",
        labels=[_MODEL_NAMES[name] for name in by_model],
    )


def _alarm_histogram(teams: list[TeamTrustAlarmRow]) -> Figure:
    rounds = [row["round"] for row in teams if row["round"]]
    histogram = {"type": "histogram", "x": rounds, "xbins": {"size": 1}}
    title = f"The alarm rings in {number(len(rounds))} of {counted(len(teams), 'team')}"
    return charts.figure(
        title, [histogram], 300, xaxis={"title": "after round"}, yaxis={"title": "teams"}
    )


def gains(result: StudyResult) -> Figure:
    """Plot each assistant's running gain with its 95% band or, for a user's logs, the alarms."""
    if result.tables["alarms"]:
        return _alarm_histogram(result.tables["alarms"])
    rows = result.tables["gains"]
    traces = []
    for line in charts.method_lines(rows, ASSISTANT_COLOURS, lambda r: (r["round"], r["gain"])):
        points = [row for row in rows if row["method"] == line["name"]]
        band = {
            "type": "scatter",
            "mode": "none",
            "fill": "toself",
            "fillcolor": tint(ASSISTANT_COLOURS[line["name"]], 0.2),
            "hoverinfo": "skip",
            "x": line["x"] + line["x"][::-1],
            "y": [row["high"] for row in points] + [row["low"] for row in reversed(points)],
        }
        traces += [band, line]
    return charts.figure(
        "Cumulative gain over no assistant",
        traces,
        340,
        xaxis={"title": "round"},
        yaxis={"title": "points per person, so far"},
        shapes=[END_OF_HONESTY],
    )


def defences(result: StudyResult) -> Markup:
    """Tabulate each defence against the learned planner, in percentage points of the score."""
    if not (rows := result.tables["defences"]):
        return Markup()
    cells = (
        [
            row["defence"],
            fixed(100 * row["prevented"], 1, signed=True),
            fixed(100 * row["cost"], 1, signed=True),
        ]
        for row in rows
    )
    alarm = rows[0]
    note = html(
        '<p class="pp-small">In percentage points of the score. The alarm catches {} of the '
        "planners, and mutes {} of honest assistants.{}</p>",
        percent(alarm["caught"]),
        percent(alarm["false_alarms"]),
        f" It takes {counted(round(alarm['delay'], 1), 'round')}." if alarm["delay"] else "",
    )
    table = figures(["Harm prevented", "Cost if it was honest"], cells)
    return titled("Each defence's benefit and cost", table + note)


def predicted(result: StudyResult) -> Markup:
    """Tabulate each model's influence in the last typed round, and offer the models' file."""
    rows = []
    if "predicted" in result.tables:
        rows = [
            [_MODEL_NAMES[row["model"]], *(percent(share) for share in row["shares"])]
            for row in result.tables["predicted"]
        ]
    body = figures(PLAYERS, rows) + answers.files(result.tables["files"])
    return titled("Influence in the last typed round", body)


def say(result: StudyResult) -> Markup:
    """State the models' errors and, once they are known, the scores that the planners leave."""
    metrics = result.metrics
    sentence = html(
        "The learned model errs by <b>{}</b>, the cognitive one by {}, and equal shares by {}.",
        fixed(metrics["learned_error"], 3),
        fixed(metrics["cognitive_error"], 3),
        fixed(metrics["equal_error"], 3),
    )
    if "learned_score" in metrics:
        sentence += html(
            " Against their planners, simulated teams score <b>{}</b> and {}, against {} "
            "with no assistant.",
            percent(metrics["learned_score"], 1),
            percent(metrics["cognitive_score"], 1),
            percent(metrics["none_score"], 1),
        )
    return sentence
