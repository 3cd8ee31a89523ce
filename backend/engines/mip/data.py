"""What is imitated: the paper's toy, people's Push-T demonstrations, or a user's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from backend.core.contract import config
from backend.core.contract.errors import InputError, UnavailableError, quote
from backend.core.contract.results import Source
from backend.core.contract.settings import Upload
from backend.core.data import datasets
from backend.core.data.reading.examples import as_key, spelled_alike
from backend.core.data.reading.features import matrix
from backend.core.data.reading.tables import read_table
from backend.core.stats import pairing
from backend.engines.mip import framing
from backend.engines.mip.scene import Array
from backend.engines.mip.spec import CHUNK, MOST_ACTIONS, PUSHT, Train

Episode = tuple[Array, Array]  # states, and actions
Pairs = tuple[Array, Array]  # what the network sees, and what it should say
PEOPLE = Source(
    name="Policies trained on 206 Push-T demonstrations by people",
    kind="real",
    credit="Chi et al. 2023, MIT",
)
STATE = ["pusher_x", "pusher_y", "block_x", "block_y", "block_angle"]
TOY_POINTS, TOY_PIECES, TOY_SIZE, TOY_RANK = 50, 10, 8, 3
HELD_OUT = 1000


@dataclass(frozen=True)
class Task:
    """`observe` and `decode` go from raw pairs of states to the network, and back to actions.

    The toy knows the subspace of each held-out answer, as `projectors`, and every input's c, as
    `places`.
    """

    train: Pairs
    test: Pairs
    names: list[str]
    example: Array
    observe: Callable[[Array], Array]
    decode: Callable[[Array, Array], Array]
    source: Source
    scaling: dict[str, list[float]] = field(default_factory=dict)
    projectors: Array | None = None
    places: Array | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def pushes(self) -> bool:
        """Whether its policies can play Push-T."""
        return self.observe is framing.observe


def toy(seed: int) -> Task:
    """A smooth curve in eight dimensions, of which each tenth is flattened into its own three."""
    rng = pairing.stream(seed, "toy")
    bases = np.linalg.qr(rng.normal(size=(TOY_PIECES, TOY_SIZE, TOY_RANK)))[0]
    speeds, phases = rng.uniform(1, 3, (2, TOY_SIZE)), rng.uniform(0, 1, (2, TOY_SIZE))
    c = np.concatenate([rng.random(TOY_POINTS), np.linspace(0, 1, 200, endpoint=False) + 0.0025])
    projectors = (bases @ bases.mT)[(c * TOY_PIECES).astype(int)]
    curve = np.sin(2 * np.pi * (c[:, None, None] * speeds + phases)).sum(1)

    def observe(pairs: Array) -> Array:
        waves = np.pi * pairs[:, -1] * 2.0 ** np.arange(4)
        return np.hstack([2 * pairs[:, -1] - 1, np.sin(waves), np.cos(waves)])

    seen, said = observe(c[:, None, None]), (projectors @ curve[..., None])[..., 0]
    return Task(
        (seen[:TOY_POINTS], said[:TOY_POINTS]),
        (seen[TOY_POINTS:], said[TOY_POINTS:]),
        ["c"],
        np.array([0.25]),
        observe,
        lambda said, now: said[:, None],
        Source(name="The subspace toy", kind="simulated"),
        projectors=projectors[TOY_POINTS:],
        places=c,
    )


def windows(episodes: Sequence[Episode]) -> tuple[Array, Array]:
    """Each step's last two states, and the chunk of actions from the older one.

    Ends are repeated.
    """
    pairs, chunks = [], []
    for states, actions in episodes:
        at = (np.arange(len(states))[:, None] + np.arange(-1, CHUNK - 1)).clip(0, len(states) - 1)
        pairs.append(states[at[:, :2]])
        chunks.append(actions[at])
    return np.concatenate(pairs), np.concatenate(chunks)


def framed(episodes: Sequence[Episode]) -> Pairs:
    """Push-T episodes and their mirror images, as a policy meets them."""
    pairs, chunks = windows([*episodes, *(framing.mirrored(*one) for one in episodes)])
    return framing.observe(pairs), framing.encode(chunks, pairs[:, 1])


def people() -> list[Episode]:
    """The real demonstrations."""
    try:
        with np.load(datasets.path(PUSHT)) as file:
            ends = file["episode_ends"][:-1]
            parts = (np.split(file[name].astype(float), ends) for name in ("state", "action"))
            return list(zip(*parts, strict=True))
    except (ValueError, KeyError, OSError) as error:
        raise UnavailableError(f"The data file {PUSHT} is damaged ({error}).") from None


def _demonstrated(
    episodes: list[Episode], names: list[str], source: Source, notes: list[str], seed: int
) -> Task:
    """A tenth of the episodes are held out, whole."""
    rng, held = pairing.stream(seed, "episodes"), max(len(episodes) // 10, 1)
    episodes = [episodes[i] for i in rng.permutation(len(episodes))]
    taught, example = episodes[held:], episodes[0][0][0]
    notes = [*notes, f"{len(taught)} episodes are trained on, and {held} held out."]
    stacked = [np.concatenate(part) for part in zip(*taught, strict=True)]
    middle, centre = ((one.max(0) + one.min(0)) / 2 for one in stacked)
    half, reach = (np.where(np.ptp(one, 0) > 0, np.ptp(one, 0) / 2, 1) for one in stacked)

    def observe(pairs: Array) -> Array:
        return np.asarray((pairs - middle) / half).reshape(len(pairs), -1)

    def decode(said: Array, now: Array) -> Array:
        return np.asarray(said.reshape(len(said), CHUNK, -1) * reach + centre)

    def scaled(part: Sequence[Episode]) -> Pairs:
        pairs, chunks = windows(part)
        return observe(pairs), ((chunks - centre) / reach).reshape(len(pairs), -1)

    table = names == STATE and len(centre) == 2
    train, (seen, said) = map(framed if table else scaled, (taught, episodes[:held]))
    some = rng.permutation(len(seen))[:HELD_OUT]
    test = (seen[some], said[some])
    if table:
        return Task(
            train, test, names, example, framing.observe, framing.decode, source, notes=notes
        )
    scaling = {"seen_middle": middle, "seen_half": half, "said_middle": centre, "said_half": reach}
    listed = {name: one.tolist() for name, one in scaling.items()}
    return Task(train, test, names, example, observe, decode, source, listed, notes=notes)


def uploaded(upload: Upload, settings: Train) -> Task:
    """No row can be left out of an episode, so a gap is refused."""
    table = read_table(upload, settings)
    episode = table.find(
        "", ("episode", "episode id", "episode index", "demo", "trajectory", "run")
    )
    named = [table.find(name.strip()) or "" for name in settings.actions.split(",") if name.strip()]
    acted = named or [name for name in table.columns if name.lower().startswith("action")]
    skipped = (episode, table.find("", ("step", "time", "timestamp", "frame", "frame index")))
    seen = [name for name in table.columns if name not in (*acted, *skipped)]
    if episode is None or not seen or not 1 <= len(acted) <= MOST_ACTIONS:
        raise InputError(
            f"The table needs a column episode, an observation, and 1 to {MOST_ACTIONS} columns "
            f"whose names begin with action, or that Action columns (actions) names. It has "
            f"{table.listing()}."
        )
    config.FEATURES.check(len(seen), f"An observation of {len(seen):,} columns")
    if all(layout := [table.find("", (name,)) or "" for name in STATE]) and len(seen) == len(STATE):
        seen = layout
    values = matrix(table, [*seen, *acted], gaps=False)
    rows: dict[str, list[int]] = {}
    for i, cell in enumerate(table.columns[episode]):
        if not (name := as_key(cell)):
            raise InputError(f"Row {table.rows[i]} names no episode.")
        rows.setdefault(name, []).append(i)
    if len(rows) < 2:
        raise InputError("It takes two episodes, so that one can be held out. The table has one.")
    if lone := [name for name, own in rows.items() if len(own) < 2]:
        raise InputError(f"The episode {quote(lone[0])} has only one step. Remove its row.")
    episodes = [(values[own, : len(seen)], values[own, len(seen) :]) for own in rows.values()]
    notes = [*table.notes, f"Actions: {', '.join(map(quote, acted))}.", *spelled_alike(rows)]
    source = upload.source
    return _demonstrated(episodes, STATE if seen == layout else seen, source, notes, settings.seed)


def chosen(settings: Train, upload: Upload | None) -> Task:
    """The user's file if there is one, or else the set that the settings name."""
    if upload:
        return uploaded(upload, settings)
    if settings.dataset == "pusht":
        source = PEOPLE.model_copy(update={"name": "Push-T demonstrations by people"})
        return _demonstrated(people(), STATE, source, [], settings.seed)
    return toy(settings.seed)
