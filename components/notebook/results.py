"""A result for a person at a prompt or in a notebook: with DataFrames and the page's pictures."""

from typing import TYPE_CHECKING

from backend.core.contract.errors import InputError, quote
from backend.core.contract.results import Result

if TYPE_CHECKING:
    from pandas import DataFrame
    from plotly.graph_objects import Figure


class HtmlDrawing(str):
    """A picture that is no chart, as a whole HTML page. A notebook shows it."""

    def _repr_html_(self) -> str:
        from components.export import formats

        return formats.in_frame(self)


class NotebookResult(Result):
    """A run's answer. A notebook shows it as the page does: its pictures and its sentence."""

    def frame(self, table: str | None = None) -> "DataFrame":
        """One of the `tables` as a DataFrame, by default the first that has rows.

        The name `claims` gives the findings.
        """
        from pandas import DataFrame

        from components.export.spreadsheet import spread

        tables = {**self.tables, "claims": [finding.model_dump() for finding in self.claims]}
        if table is None:
            table = next((name for name, rows in tables.items() if rows), "claims")
        if table not in tables:
            raise InputError(f"There is no table {quote(table)}. There are: {', '.join(tables)}.")
        return DataFrame(list(map(spread, tables[table])))

    def figures(self) -> "list[Figure | HtmlDrawing]":
        """The page's pictures, in its order: Plotly figures, and HTML for the others."""
        from components.draw import saved_results
        from components.export import formats
        from components.page import placement

        panels = placement.view(self.experiment).view.pictures
        drawn = (saved_results.picture(panel, self) for panel in panels)
        return [
            HtmlDrawing(formats.alone(self, one)) if isinstance(one, str) else one
            for one in drawn
            if one != ""
        ]

    def _repr_html_(self) -> str:
        from components.export import formats
        from components.page import placement

        shown = formats.drawn(placement.view(self.experiment).view, self)
        return formats.in_frame(formats.alone(self, shown))
