"""A user's table of scores as the search will replay it."""

import math

from backend.core.contract.errors import InputError
from backend.core.contract.settings import Upload
from backend.core.data.reading import features, previews, roles
from backend.core.data.reading.cells import as_key
from backend.engines.prompt_bandits import score_tables
from backend.engines.prompt_bandits.spec import PromptBanditsColumnSettings

_ROLES = ("Prompt", "First score", "Second score")


def fill(upload: Upload, settings: PromptBanditsColumnSettings, preview: previews.Preview) -> None:
    """Show each row's prompt and two scores."""
    table = preview.start(score_tables.score_table(upload, settings, settings.scores))
    found: list[str] = []
    try:
        found = score_tables.score_columns(table, settings.scores)
    finally:
        # Where more than two columns could be the scores, none is chosen for the visitor.
        chosen = [*(found if len(found) <= len(_ROLES) else found[:1]), "", "", ""]
        preview.offer(table, "scores", list(zip(_ROLES, chosen, strict=False)), roles.join)
    notes = score_tables.from_table(table, settings.scores, upload.source).notes
    scores = features.matrix(table, found[1:])

    def texts(i: int) -> list[str]:
        if not (prompt := as_key(table.columns[found[0]][i])) or math.isnan(scores[i].sum()):
            raise InputError("a cell is empty")
        return [prompt, *map(previews.written, scores[i])]

    heads = [previews.head(role, [name]) for role, name in zip(_ROLES, found, strict=True)]
    preview.show(table, heads, texts, notes)
