"""A user's demonstrations as the policies will see them."""

from backend.core.contract.settings import Upload
from backend.core.data.reading import features, previews
from backend.core.data.reading.cells import as_key
from backend.core.data.reading.roles import unused
from backend.engines.mip import demonstrations
from backend.engines.mip.spec import MipTableSettings


def fill(upload: Upload, settings: MipTableSettings, preview: previews.Preview) -> None:
    """Show each step's episode, actions and observation."""
    table = preview.start(demonstrations.demonstration_table(upload, settings))
    actions: list[str] = []
    try:
        actions = demonstrations.find_actions(table, settings)
    finally:
        slots = previews.numbered("Action", actions)
        preview.offer(table, "actions", slots, optional=[label for label, _ in slots[1:]])
    episode, states = demonstrations.find_states(table, actions)
    values = features.matrix(table, [*actions, *states], gaps=False)
    heads = [previews.head("Episode", [episode]), *(previews.head("Action", [n]) for n in actions)]
    preview.show(
        table,
        [*heads, *(previews.head("Observation", [name]) for name in states)],
        lambda i: [as_key(table.columns[episode][i]), *map(previews.written, values[i])],
        [*table.notes, *unused(table, [episode, *actions, *states])],
    )
