"""The box behind a view's Sweep button, and its curve. `sweeps.js` asks for the runs one by one."""

import math
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Self

from markupsafe import Markup
from plotly.graph_objects import Figure
from pydantic import BaseModel, ConfigDict, Field, model_validator

from backend.core.contract.errors import InputError, quote
from backend.core.contract.numerals import counted, number
from backend.core.contract.paper import Experiment
from backend.core.contract.settings import READER_SETTINGS, Number
from backend.core.runtime.sweeping import table
from backend.core.stats import curves
from backend.core.stats.curves import MOST_SEEDS, SweptValue
from components.draw import charts
from components.draw.markup import html, join
from components.export.spreadsheet import to_csv
from components.tabs import tab_of

MOST_VALUES, SUGGESTED = 12, 5
AXIS_LETTERS, AXIS_LINES = 26, 3
_BOX = """<form class="pp-sweep" hidden data-most="{most}"><div class="pp-sweep-fields">
<label>Setting to sweep<select name="setting">{options}</select></label>
<label class="pp-wide">Its values, {most} at most<input name="values" type="text" required \
autocomplete="off"></label>
<label>Seeds<input name="seeds" type="number" min="1" max="{seeds}" value="3" required></label>
</div><div class="pp-bar"><button class="pp-preset" name="start">Start the sweep</button>
<button class="pp-tool" type="button" name="stop" hidden>Stop the sweep</button>
<span class="pp-status" aria-live="polite"></span>
<button class="pp-tool" type="button" name="close">Close the sweep</button></div>
<div class="pp-curve" hidden><div class="pp-sweep-fields">
<label class="pp-widest">Metric<select name="metric"></select></label>
<button class="pp-tool" type="button" name="save">Download the runs</button></div>
<div class="pp-curve-chart"></div><p></p></div></form>"""


def _numbers(experiment: Experiment) -> dict[str, Number]:
    return {
        name: control
        for name, control in experiment.settings.controls().items()
        if isinstance(control, Number) and name not in ("seed", *READER_SETTINGS)
    }


def suggested(experiment: Experiment, name: str) -> list[float]:
    """Values to begin with: across a slider's range, or around the default of a typed number."""
    control, field = _numbers(experiment)[name], experiment.settings.model_fields[name]
    if control.step:
        stops = int((control.high - control.low) / control.step + 1e-9)
        places = (round(stops * i / (SUGGESTED - 1)) for i in range(SUGGESTED))
        values = [control.low + place * control.step for place in places]
    elif field.default:
        values = [field.default * factor for factor in (0.25, 0.5, 1, 2)]
    else:
        values = [2, 4, 8, 16] if field.annotation is int else [0.0003, 0.001, 0.003, 0.01]
    digits = None if field.annotation is int else 10
    clipped = (min(max(value, control.low), control.high) for value in values)
    return list(dict.fromkeys(round(value, digits) for value in clipped))


def box(experiment: Experiment) -> Markup:
    """The box, closed. A view with no number to sweep has none."""
    options = join(
        html(
            '<option value="{}" data-values="{}">{}</option>',
            *(name, ", ".join(f"{value:.10g}" for value in suggested(experiment, name))),
            control.label,
        )
        for name, control in _numbers(experiment).items()
    )
    return options and html(_BOX, options=options, most=MOST_VALUES, seeds=MOST_SEEDS)


class SweptRun(BaseModel):
    """One finished run of a page's sweep, with its metrics or else why it failed."""

    model_config = ConfigDict(allow_inf_nan=False)

    value: float
    seed: int
    metrics: dict[str, float | None] = {}
    failure: str = ""


class PageSweep(BaseModel):
    """The runs so far, and the metric that the visitor chose, if any."""

    setting: str
    metric: str = ""
    of_file: bool = False
    runs: list[SweptRun] = Field(max_length=MOST_VALUES * MOST_SEEDS)

    @model_validator(mode="after")
    def _has_few_seeds(self) -> Self:
        if max(Counter(run.value for run in self.runs).values(), default=0) > MOST_SEEDS:
            raise ValueError("too many seeds")
        return self

    def curve(self, metric: str) -> list[SweptValue]:
        """A metric's mean at each value."""
        return curves.curve((run.value, run.metrics.get(metric)) for run in self.runs)


def _labels(experiment: Experiment, of_file: bool) -> Mapping[str, str]:
    """The metrics that can be drawn. One that names a choice, such as a pick, has no mean."""
    paper, _, name = experiment.name.partition(".")
    if name == "claim" and of_file:
        return {"effect": "The effect in the headline finding"}
    return tab_of(paper).metric_labels.get(name, {})


def _closest_gap(places: list[float]) -> float:
    """The least distance between rising places, as a share of the axis."""
    return min(b - a for a, b in pairwise(places)) / (places[-1] - places[0])


def _suits_a_log_axis(x: list[float]) -> bool:
    """Whether the values span a decade, and a log axis would crowd them less."""
    spans_a_decade = x[0] > 0 and x[-1] >= 10 * x[0]
    return spans_a_decade and _closest_gap(list(map(math.log, x))) > _closest_gap(x)


def _chart(points: list[SweptValue], metric: str, label: str) -> Figure:
    x = [point.value for point in points]
    reaches = [point.reach or 0 for point in points]
    trace = charts.line("", charts.PAPER, x, [point.mean for point in points], dots=True)
    trace["error_y"] = {"array": reaches, "color": charts.PAPER, "thickness": 2, "width": 4}
    del trace["name"]
    across: dict[str, Any] = {"title": label, "tickvals": x, "ticktext": list(map(number, x))}
    if _suits_a_log_axis(x):
        across["type"] = "log"
    title = "The mean, with its 95% interval" if any(reaches) else "The value of each run"
    up = {"title": charts.label(metric, AXIS_LETTERS, AXIS_LINES)}
    return charts.figure(title, [trace], 260, xaxis=across, yaxis=up)


def _sentence(points: list[SweptValue], metric: str, label: str) -> str:
    lowest, highest = (pick(points, key=lambda point: point.mean) for pick in (min, max))
    said = f"“{metric}” stays at {number(lowest.mean)}."
    if lowest.mean != highest.mean:
        said = (
            f"“{metric}” is highest ({number(highest.mean)}) with {label} at "
            f"{number(highest.value)}, and lowest ({number(lowest.mean)}) at "
            f"{number(lowest.value)}."
        )
    if lowest.reach is None or highest.reach is None:
        return f"{said} One seed gives no interval, and may mislead."
    if not any(point.reach for point in points):
        return f"{said} The seed changes nothing here, so the intervals have no width."
    if lowest.mean + lowest.reach >= highest.mean - highest.reach:
        said += " Those two intervals overlap."
    return f"{said} An interval counts only the chance in the seeds."


def draw(experiment: Experiment, sweep: PageSweep) -> dict[str, Any]:
    """The curve of the chosen metric, or else of the first that moves, and the runs as CSV."""
    if not (control := _numbers(experiment).get(sweep.setting)):
        raise InputError(f"{quote(sweep.setting)} cannot be swept.")
    labels = _labels(experiment, sweep.of_file)
    drawable = {name: points for name in labels if (points := sweep.curve(name))}
    failures = [run for run in sweep.runs if run.failure]
    failed = "".join(
        f" {counted(len(failures), 'run')} failed, the first at {number(run.value)}: {run.failure}"
        for run in failures[:1]
    )
    if not drawable:
        raise InputError(failed.strip() or "This view has no metric to draw a curve of.")
    moving = (name for name, points in drawable.items() if len({p.mean for p in points}) > 1)
    metric = sweep.metric if sweep.metric in drawable else next(moving, next(iter(drawable)))
    rows = [({sweep.setting: r.value, "seed": r.seed}, r.failure or r.metrics) for r in sweep.runs]
    return {
        "metrics": [[name, labels[name]] for name in drawable],
        "metric": metric,
        "figure": _chart(drawable[metric], labels[metric], control.label).to_json(),
        "sentence": _sentence(drawable[metric], labels[metric], control.label) + failed,
        "file": {"name": f"{experiment.name}-sweep.csv", "text": "\ufeff" + to_csv(table(rows))},
    }
