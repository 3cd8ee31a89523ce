"""A user's table as the model will see it."""

import math

from backend.core.contract.errors import InputError
from backend.core.contract.settings import Upload
from backend.core.data.reading.previews import Preview, head, written
from backend.engines.polyshap import data
from backend.engines.polyshap.settings import PolyShapTableSettings


def fill(upload: Upload, settings: PolyShapTableSettings, preview: Preview) -> None:
    """Show each row's target and features."""
    table = preview.start(data.user_table(upload, settings))
    preview.offer_one(table, "target", "Target", lambda: data.target_column(table, settings))
    found = data.numeric(table, data.target_column(table, settings), settings.task, upload.source)

    def texts(i: int) -> list[str]:
        if math.isnan(y := found.whole.y[i]):
            raise InputError("it has no target, so the model is not fitted to it")
        features = (
            found.show(column, value) if column in found.levels else written(value)
            for column, value in enumerate(found.whole.x[i])
        )
        return [found.classes[int(y)] if found.classes else written(y), *features]

    preview.show(table, [head("Target", [found.target]), *found.features], texts, found.notes)
