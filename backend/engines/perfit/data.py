"""Users and their histories: simulated readers, news writers, or a user's table."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from backend.core.contract.errors import InputError, quote
from backend.core.contract.numerals import counted, number
from backend.core.contract.results import Source
from backend.core.contract.settings import ExampleSettings, Upload
from backend.core.data import datasets
from backend.core.data.reading.cells import as_key, spelled_alike
from backend.core.data.reading.examples import read_examples
from backend.core.models.continuations import Ids
from backend.core.models.language import Scorer
from backend.core.models.verbalizer import Verbalizer
from backend.engines.perfit import readers
from backend.engines.perfit.spec import EXAMPLE_COLUMNS, NEWS, TEXT_TOKENS, PerfitTrainSettings

BEFORE_TEXT, AFTER_TEXT = "Text:", "\nLabel:"
FEWEST_USERS, FEWEST_ROWS = 2, 10
MOST_LABELS = 40
TESTS_PER_USER = 16
SIMULATED = Source(name="Simulated readers", kind="simulated")
_NEWS = Source(name="HuffPost items by writer", kind="real", credit="Misra 2022, CC BY 4.0")
_Split = tuple[Sequence[readers.Item], Sequence[readers.Item]]  # a history, and tests


@dataclass(frozen=True)
class HistoryItem:
    """A text, its prompt's tokens, and its label's place in the task's list."""

    text: str
    prompt: Ids
    label: int


@dataclass(frozen=True)
class UserHistory:
    """The items of one user to train on, and the held-out items to test on."""

    name: str
    history: list[HistoryItem]
    tests: list[HistoryItem]


@dataclass(frozen=True)
class PersonalisationTask:
    """Users who share one list of labels."""

    labels: Verbalizer
    users: list[UserHistory]
    source: Source
    notes: list[str] = field(default_factory=list)
    numbers: Sequence[int] = ()  # each user's place in the whole data set, if some are left out

    @property
    def numbered(self) -> dict[int, UserHistory]:
        """The users by their numbers, which are the items of the claim check."""
        return dict(zip(self.numbers or range(len(self.users)), self.users, strict=True))


def _tokens(scorer: Scorer, text: str) -> list[int]:
    return scorer.encode(" " + " ".join(text.split()))


def prompt(scorer: Scorer, text: str) -> Ids:
    """The tokens after which the label comes."""
    return (
        *scorer.encode(BEFORE_TEXT),
        *_tokens(scorer, text)[:TEXT_TOKENS],
        *scorer.encode(AFTER_TEXT),
    )


def visitors_prompt(scorer: Scorer, text: str) -> Ids:
    """The prompt for a typed text, which is refused if it would have to be cut."""
    if not text.strip():
        raise InputError("Type a text to label.")
    if (count := len(_tokens(scorer, text))) > TEXT_TOKENS:
        raise InputError(f"The text makes {number(count)} tokens, and the most is {TEXT_TOKENS}.")
    return prompt(scorer, text)


def task_from(
    scorer: Scorer, splits: dict[str, _Split], source: Source, notes: Sequence[str] = ()
) -> PersonalisationTask:
    """Tokenise each user's history and tests."""
    items = [item for split in splits.values() for part in split for item in part]
    labels = Verbalizer(scorer, sorted({label for _, label in items}))

    def encoded(part: Sequence[readers.Item]) -> list[HistoryItem]:
        return [
            HistoryItem(text, prompt(scorer, text), labels.names.index(label))
            for text, label in part
        ]

    users = [
        UserHistory(name, encoded(history), encoded(tests))
        for name, (history, tests) in splits.items()
    ]
    cut = sum(len(_tokens(scorer, text)) > TEXT_TOKENS for text, _ in items)
    if cut:
        notes = [*notes, f"Cut to the first {TEXT_TOKENS} tokens: {counted(cut, 'text')}."]
    return PersonalisationTask(labels, users, source, list(notes))


def simulated(
    scorer: Scorer, users: int, history: int, seed: int, tested: int = TESTS_PER_USER
) -> PersonalisationTask:
    """A task of simulated readers, whose quirks the seed draws."""
    splits: dict[str, _Split] = {
        readers.name(user): (
            readers.history(user, seed, history),
            readers.tests(user, seed)[:: TESTS_PER_USER // tested],
        )
        for user in range(users)
    }
    return task_from(scorer, splits, SIMULATED)


def news(
    scorer: Scorer, users: int, history: int, tested: int, tuning: bool = False
) -> PersonalisationTask:
    """A task of news writers, who are tested on the last fifth of their items.

    Every fourth writer is kept for `tuning` alone.
    """
    written: dict[str, list[readers.Item]] = {}
    for row in sorted(datasets.lines(NEWS), key=lambda row: (row["user"], row["date"])):
        written.setdefault(row["user"], []).append((row["text"], row["category"]))
    splits: dict[str, _Split] = {}
    writers = [(i, name) for i, name in enumerate(written) if (i % 4 == 3) == tuning][:users]
    for _, name in writers:
        past = len(written[name]) * 4 // 5
        splits[name] = (written[name][:past][-history:], written[name][past:][:tested])
    return replace(task_from(scorer, splits, _NEWS), numbers=[i for i, _ in writers])


def read(
    upload: Upload, settings: ExampleSettings, history: int
) -> tuple[dict[str, _Split], list[str], int]:
    """Each user who has enough rows, most rows first; notes; and the number of all users.

    A fifth of a user's rows is held out, and up to `history` of the others are kept.
    """

    def build(user: str, text: str, label: str) -> tuple[str, str, str]:
        return as_key(user), text, as_key(label)

    rows, notes = read_examples(upload, settings, EXAMPLE_COLUMNS, build, FEWEST_ROWS)
    notes += spelled_alike(row[0] for row in rows) + spelled_alike(row[2] for row in rows)
    if not 2 <= (kinds := len({label for *_, label in rows})) <= MOST_LABELS:
        raise InputError(
            f"The outputs must be 2 to {MOST_LABELS} different labels, such as categories or "
            f"ratings; the table has {number(kinds)}. Free text cannot be trained on here."
        )
    by_user: dict[str, dict[str, str]] = {}
    for user, text, label in rows:
        by_user.setdefault(user, {}).setdefault(" ".join(text.split()), label)
    if repeats := len(rows) - sum(map(len, by_user.values())):
        notes.append(f"Left out for repeating a text of the same user: {counted(repeats, 'row')}.")
    most_rows_first = sorted(by_user, key=lambda name: (-len(by_user[name]), name))
    eligible = [name for name in most_rows_first if len(by_user[name]) >= FEWEST_ROWS]
    if len(eligible) < FEWEST_USERS:
        raise InputError(
            f"It takes {FEWEST_USERS} users with {FEWEST_ROWS} different inputs each; the table "
            f"has {len(eligible)}."
        )
    splits: dict[str, _Split] = {}
    for name in eligible:
        items = list(by_user[name].items())
        held_out = min(len(items) // 5, TESTS_PER_USER)
        splits[name] = (items[held_out:][:history], items[:held_out])
    return splits, notes, len(by_user)


def uploaded(scorer: Scorer, upload: Upload, settings: PerfitTrainSettings) -> PersonalisationTask:
    """A task of a table's users with the most rows."""
    splits, notes, total = read(upload, settings, settings.history)
    splits = dict(list(splits.items())[: settings.users])
    used = sum(len(part) for split in splits.values() for part in split)
    notes.append(
        f"“Users” and “History size” allow {counted(used, 'row')}, of {len(splits)} of the "
        f"{counted(total, 'user')}: {', '.join(map(quote, splits))}."
    )
    return task_from(scorer, splits, upload.source, notes)


def task_of(
    scorer: Scorer, settings: PerfitTrainSettings, upload: Upload | None
) -> PersonalisationTask:
    """The task of the user's file if there is one, or else of the data set in the settings."""
    if upload:
        return uploaded(scorer, upload, settings)
    if settings.dataset == "news":
        return news(scorer, settings.users, settings.history, TESTS_PER_USER)
    return simulated(scorer, settings.users, settings.history, settings.seed)
