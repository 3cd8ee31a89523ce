"""What is imitated: the paper's toy, people's Push-T demonstrations, or a user's table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from backend.core.contract import config
from backend.core.contract.errors import InputError, UnavailableError, quote
from backend.core.contract.numerals import counted, number
from backend.core.contract.results import Source
from backend.core.contract.settings import Upload
from backend.core.data import datasets
from backend.core.data.reading import roles
from backend.core.data.reading.cells import as_key, spelled_alike
from backend.core.data.reading.features import holds_words, matrix
from backend.core.data.reading.labels import row_names
from backend.core.data.reading.tables import Table, read_table
from backend.core.stats import pairing
from backend.engines.mip import block_frame
from backend.engines.mip.scene import Array
from backend.engines.mip.spec import CHUNK, MOST_ACTIONS, PUSHT, MipTableSettings, MipTrainSettings

Episode = tuple[Array, Array]  # states, and actions
PEOPLE = Source(name="Push-T demonstrations by people", kind="real", credit="Chi et al. 2023, MIT")
SHIPPED_POLICIES = PEOPLE.model_copy(update={"name": f"Policies trained on 206 {PEOPLE.name}"})
PUSHT_COLUMNS = ["pusher_x", "pusher_y", "block_x", "block_y", "block_angle"]
TOY_POINTS, TOY_PIECES, TOY_SIZE, TOY_RANK = 50, 10, 8, 3
MOST_TEST_ITEMS = 1000
_EPISODE_COLUMNS = ("episode", "episode id", "episode index", "demo", "trajectory", "run")
_STEP_COLUMNS = ("step", "time", "timestamp", "frame", "frame index")


class ImitationPairs(NamedTuple):
    """The network's inputs, and the flattened chunk of actions that it should give for each."""

    observations: Array
    actions: Array


@dataclass(frozen=True)
class ImitationTask:
    """Demonstrations that are ready to train on, and the way between their units and the network's.

    `observe` turns each item's last two states into the network's input. `decode` turns its output
    and the present state into a chunk of actions. `names` are those of a state's columns.
    """

    train: ImitationPairs
    test: ImitationPairs
    names: list[str]
    example_state: Array
    observe: Callable[[Array], Array]
    decode: Callable[[Array, Array], Array]
    source: Source
    scaling: dict[str, list[float]] = field(default_factory=dict)  # saved with the weights
    projectors: Array | None = None  # the toy's true subspace for each test item
    toy_inputs: Array | None = None  # the toy's c, for the training and then the test items
    notes: list[str] = field(default_factory=list)

    @property
    def is_pusht(self) -> bool:
        """Whether policies trained on this task can play Push-T."""
        return self.observe is block_frame.observe


def toy(seed: int) -> ImitationTask:
    """Make the paper's toy: a smooth curve g(c) in eight dimensions, for c from 0 to 1.

    Each tenth of the curve is projected onto its own random subspace of three dimensions.
    """
    rng = pairing.stream(seed, "toy")
    bases = np.linalg.qr(rng.normal(size=(TOY_PIECES, TOY_SIZE, TOY_RANK))).Q
    frequencies = rng.uniform(1, 3, (2, TOY_SIZE))
    phases = rng.uniform(0, 1, (2, TOY_SIZE))
    c = np.concatenate([rng.random(TOY_POINTS), np.linspace(0, 1, 200, endpoint=False) + 0.0025])
    projectors = (bases @ bases.mT)[(c * TOY_PIECES).astype(int)]
    curve = np.sin(2 * np.pi * (c[:, None, None] * frequencies + phases)).sum(1)

    def observe(history: Array) -> Array:
        angles = np.pi * history[:, -1] * 2.0 ** np.arange(4)
        return np.hstack([2 * history[:, -1] - 1, np.sin(angles), np.cos(angles)])

    observations = observe(c[:, None, None])
    actions = (projectors @ curve[..., None])[..., 0]
    return ImitationTask(
        train=ImitationPairs(observations[:TOY_POINTS], actions[:TOY_POINTS]),
        test=ImitationPairs(observations[TOY_POINTS:], actions[TOY_POINTS:]),
        names=["c"],
        example_state=np.array([0.25]),
        observe=observe,
        decode=lambda outputs, now: outputs[:, None],
        source=Source(name="The subspace toy", kind="simulated"),
        projectors=projectors[TOY_POINTS:],
        toy_inputs=c,
    )


def windows(episodes: Sequence[Episode]) -> tuple[Array, Array]:
    """Give each step's last two states, and the chunk of actions that starts at the older one.

    An episode is padded by repeating its first and its last step.
    """
    histories, chunks = [], []
    for states, actions in episodes:
        steps = np.arange(len(states))[:, None] + np.arange(-1, CHUNK - 1)
        steps = steps.clip(0, len(states) - 1)
        histories.append(states[steps[:, :2]])
        chunks.append(actions[steps])
    return np.concatenate(histories), np.concatenate(chunks)


def pusht_pairs(episodes: Sequence[Episode]) -> ImitationPairs:
    """Encode Push-T episodes, and their mirror images, in the block's frame."""
    mirrored = [block_frame.mirrored(states, actions) for states, actions in episodes]
    history, chunks = windows([*episodes, *mirrored])
    return ImitationPairs(block_frame.observe(history), block_frame.encode(chunks, history[:, 1]))


def pusht_episodes() -> list[Episode]:
    """Load people's Push-T demonstrations."""
    try:
        with np.load(datasets.path(PUSHT)) as file:
            ends = file["episode_ends"][:-1]
            states = np.split(file["state"].astype(float), ends)
            actions = np.split(file["action"].astype(float), ends)
            return list(zip(states, actions, strict=True))
    except (ValueError, KeyError, OSError) as error:
        raise UnavailableError(f"The data file {PUSHT} is damaged ({error}).") from None


def _middle_and_half_range(values: Array) -> tuple[Array, Array]:
    """Find the min-max scaling that takes each column to [−1, 1]. A constant column goes to 0."""
    width = np.ptp(values, 0)
    return (values.max(0) + values.min(0)) / 2, np.where(width > 0, width / 2, 1)


def _task_from_episodes(
    episodes: list[Episode], names: list[str], source: Source, notes: list[str], seed: int
) -> ImitationTask:
    """Hold out a tenth of the episodes, whole."""
    rng = pairing.stream(seed, "episodes")
    episodes = [episodes[i] for i in rng.permutation(len(episodes))]
    held_out = max(len(episodes) // 10, 1)
    note = (
        f"Training uses {counted(len(episodes) - held_out, 'episode')}, with {number(held_out)} "
        "more held out."
    )
    task = task_of(episodes[held_out:], episodes[:held_out], names, source)
    sample = rng.permutation(len(task.test.actions))[:MOST_TEST_ITEMS]
    test = ImitationPairs(task.test.observations[sample], task.test.actions[sample])
    return replace(task, test=test, notes=[*notes, note])


def task_of(
    train_episodes: list[Episode], test_episodes: list[Episode], names: list[str], source: Source
) -> ImitationTask:
    """Scale by the training episodes. The test pairs stay in the order of their episodes."""
    state_middle, state_half = _middle_and_half_range(
        np.concatenate([s for s, _ in train_episodes])
    )
    action_middle, action_half = _middle_and_half_range(
        np.concatenate([a for _, a in train_episodes])
    )

    def observe(history: Array) -> Array:
        return np.asarray((history - state_middle) / state_half).reshape(len(history), -1)

    def decode(outputs: Array, now: Array) -> Array:
        return np.asarray(outputs.reshape(len(outputs), CHUNK, -1) * action_half + action_middle)

    def scaled_pairs(episodes: Sequence[Episode]) -> ImitationPairs:
        history, chunks = windows(episodes)
        actions = (chunks - action_middle) / action_half
        return ImitationPairs(observe(history), actions.reshape(len(history), -1))

    scaling = {
        "seen_middle": state_middle.tolist(),
        "seen_half": state_half.tolist(),
        "said_middle": action_middle.tolist(),
        "said_half": action_half.tolist(),
    }
    is_pusht = names == PUSHT_COLUMNS and len(action_middle) == 2
    to_pairs = pusht_pairs if is_pusht else scaled_pairs
    first_test_states, _ = test_episodes[0]
    return ImitationTask(
        train=to_pairs(train_episodes),
        test=to_pairs(test_episodes),
        names=names,
        example_state=first_test_states[0],
        observe=block_frame.observe if is_pusht else observe,
        decode=block_frame.decode if is_pusht else decode,
        source=source,
        scaling={} if is_pusht else scaling,
    )


def demonstration_table(upload: Upload, settings: MipTableSettings) -> Table:
    """Read a user's demonstrations as their file has them."""
    return read_table(upload, settings, known=(*_EPISODE_COLUMNS, *_STEP_COLUMNS))


def find_actions(table: Table, settings: MipTableSettings) -> list[str]:
    """The columns that are named, or else those whose names begin with action."""
    if listed := [name for name in roles.split(settings.actions) if name]:
        return [table.find(name) or "" for name in listed]
    return [name for name in table.columns if name.lower().startswith("action")]


def find_states(table: Table, action_columns: list[str]) -> tuple[str, list[str]]:
    """The episode's column and the observation's, or an error if the table lacks a part."""
    episode_column = table.find("", _EPISODE_COLUMNS)
    not_observed = (
        *action_columns,
        episode_column,
        table.find("", _STEP_COLUMNS),
        row_names(table),
    )
    spare = [name for name in table.columns if name not in not_observed]
    state_columns = [name for name in spare if not holds_words(table, name)]
    if episode_column is None or not state_columns or not 1 <= len(action_columns) <= MOST_ACTIONS:
        raise InputError(
            f"The table needs a column episode, an observation, and 1 to {MOST_ACTIONS} columns "
            "whose names begin with action, or that “Action columns” names. It has "
            f"{table.listing()}."
        )
    return episode_column, state_columns


def read_episodes(
    upload: Upload, settings: MipTableSettings
) -> tuple[list[Episode], list[str], list[str]]:
    """Read a user's episodes, the names of a state's columns, and notes.

    No row can be left out of an episode, so a gap is refused.
    """
    table = demonstration_table(upload, settings)
    action_columns = find_actions(table, settings)
    episode_column, state_columns = find_states(table, action_columns)
    size = len(state_columns)
    config.FEATURES.check(size, f"An observation of {counted(size, 'column')}")
    names = state_columns
    pusht_columns = [table.find("", (name,)) or "" for name in PUSHT_COLUMNS]
    if all(pusht_columns) and size == len(PUSHT_COLUMNS):
        state_columns, names = pusht_columns, PUSHT_COLUMNS
    values = matrix(table, [*state_columns, *action_columns], gaps=False)

    rows_by_episode: dict[str, list[int]] = {}
    for i, cell in enumerate(table.columns[episode_column]):
        if not (episode := as_key(cell)):
            raise InputError(f"Row {table.rows[i]} names no episode.")
        rows_by_episode.setdefault(episode, []).append(i)
    if len(rows_by_episode) < 2:
        raise InputError("It takes two episodes, so that one can be held out. The table has one.")
    for episode, rows in rows_by_episode.items():
        if len(rows) < 2:
            raise InputError(f"The episode {quote(episode)} has only one step. Remove its row.")
    episodes = [(values[rows, :size], values[rows, size:]) for rows in rows_by_episode.values()]
    notes = [
        *table.notes,
        f"Actions: {', '.join(map(quote, action_columns))}.",
        *spelled_alike(rows_by_episode),
        *roles.unused(table, [episode_column, *state_columns, *action_columns]),
    ]
    return episodes, names, notes


def uploaded(upload: Upload, settings: MipTrainSettings) -> ImitationTask:
    """Read a user's demonstrations, and hold some of them out."""
    episodes, names, notes = read_episodes(upload, settings)
    return _task_from_episodes(episodes, names, upload.source, notes, settings.seed)


def load_task(settings: MipTrainSettings, upload: Upload | None) -> ImitationTask:
    """Read the user's file if there is one, or else the set that the settings name."""
    if upload:
        return uploaded(upload, settings)
    if settings.dataset == "pusht":
        return _task_from_episodes(pusht_episodes(), PUSHT_COLUMNS, PEOPLE, [], settings.seed)
    return toy(settings.seed)
