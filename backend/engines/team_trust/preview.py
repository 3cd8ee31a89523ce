"""A user's game logs as the models will be fitted to them."""

from backend.core.contract.settings import TableSettings, Upload
from backend.core.data.reading import features, previews
from backend.core.data.reading.cells import as_key
from backend.engines.team_trust import game_logs


def fill(upload: Upload, settings: TableSettings, preview: previews.Preview) -> None:
    """Show each round's team, who was right, and each person's points."""
    table = preview.start(game_logs.log_table(upload, settings))
    _, notes = game_logs.from_table(table)
    team, *numeric = (table.find(name) or "" for name in game_logs.COLUMNS)
    values = features.matrix(table, numeric)

    def texts(i: int) -> list[str]:
        number, *rest = map(previews.written, values[i])
        fours = (", ".join(rest[start : start + 4]) for start in range(0, len(rest), 4))
        return [as_key(table.columns[team][i]), number, *fours]

    points = (f"Points from person {person}" for person in (1, 2, 3))
    preview.show(table, ["Team", "Round", "Right (the assistant last)", *points], texts, notes)
