"""Users and their histories: simulated readers, news writers, or a user's table."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from backend.core.contract.errors import InputError, quote
from backend.core.contract.results import Source
from backend.core.contract.settings import Upload
from backend.core.data import datasets
from backend.core.data.reading.examples import as_key, read_examples, spelled_alike
from backend.core.models.continuations import Ids
from backend.core.models.language import Scorer
from backend.core.models.verbalizer import Verbalizer
from backend.engines.perfit import readers
from backend.engines.perfit.spec import NEWS, TEXT_TOKENS, Train

BEFORE, AFTER = "Text:", "\nLabel:"
FEWEST_USERS, FEWEST_ROWS, MOST_LABELS, TESTED = 2, 10, 40, 16
SIMULATED = Source(name="Simulated readers", kind="simulated")
_NEWS = Source(name="HuffPost items by writer", kind="real", credit="Misra 2022, CC BY 4.0")
_COLUMNS = {
    "user": ("user id", "author", "writer", "person", "name", "customer"),
    "input": ("text", "query", "prompt", "message"),
    "output": ("label", "category", "class", "answer", "target", "rating"),
}
_Split = tuple[Sequence[readers.Item], Sequence[readers.Item]]


@dataclass(frozen=True)
class Example:
    """A text, its prompt's tokens, and its label's place in the task's list."""

    text: str
    prompt: Ids
    label: int


@dataclass(frozen=True)
class User:
    """What a user has labelled, and what they will."""

    name: str
    history: list[Example]
    tests: list[Example]


@dataclass(frozen=True)
class Task:
    """Users who share one list of labels."""

    labels: Verbalizer
    users: list[User]
    source: Source
    notes: list[str] = field(default_factory=list)


def _tokens(scorer: Scorer, text: str) -> list[int]:
    return scorer.encode(" " + " ".join(text.split()))


def prompt(scorer: Scorer, text: str) -> Ids:
    """The tokens after which the label comes."""
    return (*scorer.encode(BEFORE), *_tokens(scorer, text)[:TEXT_TOKENS], *scorer.encode(AFTER))


def typed(scorer: Scorer, text: str) -> Ids:
    """The same for a visitor's words, which are never cut."""
    if not text.strip():
        raise InputError("Type a text to label.")
    if (count := len(_tokens(scorer, text))) > TEXT_TOKENS:
        raise InputError(f"The text makes {count:,} tokens, and the most is {TEXT_TOKENS}.")
    return prompt(scorer, text)


def _task(
    scorer: Scorer, splits: dict[str, _Split], source: Source, notes: Sequence[str] = ()
) -> Task:
    items = [item for split in splits.values() for part in split for item in part]
    labels = Verbalizer(scorer, sorted({label for _, label in items}))
    users = [
        User(
            name,
            *(
                [Example(t, prompt(scorer, t), labels.names.index(label)) for t, label in part]
                for part in split
            ),
        )
        for name, split in splits.items()
    ]
    cut = sum(len(_tokens(scorer, text)) > TEXT_TOKENS for text, _ in items)
    said = [f"{cut} texts are cut to their first {TEXT_TOKENS} tokens."] * bool(cut)
    return Task(labels, users, source, [*notes, *said])


def simulated(scorer: Scorer, users: int, history: int, seed: int, tested: int = TESTED) -> Task:
    """Readers whose quirks the seed draws."""
    splits: dict[str, _Split] = {
        readers.name(user): (
            readers.history(user, seed, history),
            readers.tests(user, seed)[:: TESTED // tested],
        )
        for user in range(users)
    }
    return _task(scorer, splits, SIMULATED)


def news(scorer: Scorer, users: int, history: int, tested: int, tuning: bool = False) -> Task:
    """A writer's last fifth is the test. Every fourth writer is kept for `tuning` alone."""
    written: dict[str, list[readers.Item]] = {}
    for row in sorted(datasets.lines(NEWS), key=lambda row: (row["user"], row["date"])):
        written.setdefault(row["user"], []).append((row["text"], row["category"]))
    splits: dict[str, _Split] = {}
    for name in [name for i, name in enumerate(written) if (i % 4 == 3) == tuning][:users]:
        past = len(written[name]) * 4 // 5
        splits[name] = (written[name][:past][-history:], written[name][past:][:tested])
    return _task(scorer, splits, _NEWS)


def uploaded(scorer: Scorer, upload: Upload, settings: Train) -> Task:
    """The users with the most rows. A fifth of each one's are held out."""

    def build(user: str, text: str, label: str) -> tuple[str, str, str]:
        return as_key(user), text, as_key(label)

    rows, notes = read_examples(upload, settings, _COLUMNS, build, FEWEST_ROWS)
    notes += spelled_alike(row[0] for row in rows) + spelled_alike(row[2] for row in rows)
    if not 2 <= (kinds := len({label for *_, label in rows})) <= MOST_LABELS:
        raise InputError(
            f"The outputs must be 2 to {MOST_LABELS} different labels, such as categories or "
            f"ratings; the table has {kinds:,}. Free text cannot be trained on here."
        )
    own: dict[str, dict[str, str]] = {}
    for user, text, label in rows:
        own.setdefault(user, {}).setdefault(" ".join(text.split()), label)
    if repeats := len(rows) - sum(map(len, own.values())):
        notes.append(f"{repeats} rows repeat a text of the same user, and are left out.")
    able = [n for n in sorted(own, key=lambda n: (-len(own[n]), n)) if len(own[n]) >= FEWEST_ROWS]
    if len(able) < FEWEST_USERS:
        raise InputError(
            f"It takes {FEWEST_USERS} users with {FEWEST_ROWS} different inputs each; the table "
            f"has {len(able)}."
        )
    splits: dict[str, _Split] = {}
    for name in able[: settings.users]:
        items = list(own[name].items())
        held = min(len(items) // 5, TESTED)
        splits[name] = (items[held:][: settings.history], items[:held])
    used = sum(len(part) for split in splits.values() for part in split)
    notes.append(
        f"Users (users) and History (history) allow {used} rows, of {len(splits)} of the "
        f"{len(own)} users: {', '.join(map(quote, splits))}."
    )
    return _task(scorer, splits, upload.source, notes)


def chosen(scorer: Scorer, settings: Train, upload: Upload | None) -> Task:
    """The user's file if there is one, or else the set that the settings name."""
    if upload:
        return uploaded(scorer, upload, settings)
    if settings.dataset == "news":
        return news(scorer, settings.users, settings.history, TESTED)
    return simulated(scorer, settings.users, settings.history, settings.seed)
