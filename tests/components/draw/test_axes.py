from markupsafe import Markup

from backend.core.contract.rows import RowWithMethod
from components.draw import charts
from components.draw.planes import Plane
from tests.components.draw.visible import visible


def test_a_planes_ticks_have_no_exponent() -> None:
    plane = Plane((0, 90_000), (0, 5e9), titles=("tokens", "cost"))
    ticks = visible(plane.svg("A plane", Markup())).split("\n")
    assert {"0", "80,000", "2 billion"} <= set(ticks)


def test_bars_of_any_size_have_no_exponent() -> None:
    rows = [RowWithMethod(method="MIP")]
    figure = charts.method_bars("Error", rows, {}, lambda row: 94_123.4, "distance", form="")
    assert figure.data[0].text == ("94,123",)
