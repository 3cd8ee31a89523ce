"""The curve behind a view's Sweep button."""

import json

import pytest

from backend.core import catalog, recorded
from components.draw import charts
from components.page import placement, sweeps
from components.tabs import tab_of
from tests.engines.declared import declared_names

# Numbers of choices and positions, sizes of the input, and what only serves to draw a picture.
NOT_DRAWN = {
    "diffusion-blend.tune": "rounds",
    "polyshap.explain": "features shown_row",
    "polyshap.theorem": "pairs",
    "npsq.question": "pick_likelihood pick_normalised pick_pmi pick_npsq",
    "npsq.benchmark": "items skipped",
    "mgt.detect": "direction fewest_tokens neutral_calibrated neutral_raw reference_tokens "
    "supported_fpr",
    "mgt.evaluate": "humans machines supported_fpr",
    "mgt.claim": "texts",
    "emg.explore": "predicted window",
    "emg.zero-shot": "gated",
    "moe.latency": "layer tokens",
    "relift.rollouts": "questions",
    "compressm.reduce": "full_states",
    "hadola.funnel": "round",
    "team-trust.watch": "teams",
}


def _sweep(setting, metrics_by_value, **more):
    runs = [{"value": v, "seed": 0, "metrics": metrics} for v, metrics in metrics_by_value.items()]
    return sweeps.PageSweep(setting=setting, runs=runs, **more)


@pytest.mark.parametrize("paper", catalog.PAPERS)
def test_each_metric_that_can_be_swept_has_a_label_of_its_own_that_fits_the_axis(paper):
    for experiment in (p.experiment for p in placement.views(paper) if sweeps.box(p.experiment)):
        labels = tab_of(paper).metric_labels.get(experiment.name.partition(".")[2], {})
        names = {
            name.removeprefix("metrics.")
            for name in declared_names(experiment.name)
            if name.startswith("metrics.")
        }
        if names == {"*"}:  # its names depend on the data
            assert set(recorded.first(experiment.name).metrics) <= set(labels)
        else:
            assert set(labels) == names - set(NOT_DRAWN.get(experiment.name, "").split())
        assert len(set(labels.values())) == len(labels)
        for label in labels.values():
            assert "…" not in charts.label(label, sweeps.AXIS_LETTERS, sweeps.AXIS_LINES)


def test_a_curve_speaks_in_labels_and_its_download_keeps_the_names():
    runs = {0.1: {"double_memorised": 0.5}, 0.2: {"double_memorised": 0.25}}
    drawn = sweeps.draw(catalog.find("align-sam.train")[1], _sweep("rho", runs))
    label = "SAM, twice the radius: share of wrong labels learned"
    assert drawn["metrics"] == [["double_memorised", label]]
    assert drawn["sentence"].startswith(f"“{label}” is highest (0.5)")
    axis = json.loads(drawn["figure"])["layout"]["yaxis"]["title"]["text"]
    assert axis.replace("<br>", " ") == label
    assert "double_memorised" in drawn["file"]["text"]


def test_the_number_of_a_gesture_is_never_averaged():
    runs = {1: {"predicted": 4, "accuracy": 0.5}, 2: {"predicted": 10, "accuracy": 0.5}}
    experiment = catalog.find("emg.explore")[1]
    drawn = sweeps.draw(experiment, _sweep("moment", runs))
    assert [name for name, _ in drawn["metrics"]] == ["accuracy"]


def test_a_check_on_a_file_calls_its_effect_the_headlines():
    runs, experiment = {5: {"effect": 0.1}}, catalog.find("hadola.claim")[1]
    ours, own = (sweeps.draw(experiment, _sweep("items", runs, of_file=f)) for f in (False, True))
    assert "at equal labels" in ours["sentence"]
    assert "in the headline finding" in own["sentence"]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ((2, 26, 51, 76, 100), None),
        ((0.0003, 0.001, 0.003, 0.01), "log"),
        ((0, 1, 10, 100), None),
        ((1, 100), None),
        ((5,), None),
    ],
)
def test_an_axis_is_logarithmic_only_if_that_spreads_its_values(values, kind):
    runs = {value: {"align_accuracy": 0.5} for value in values}
    drawn = sweeps.draw(catalog.find("align-sam.train")[1], _sweep("rho", runs))
    assert json.loads(drawn["figure"])["layout"]["xaxis"].get("type") == kind
