"""What a paper declares in its `spec.py`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, Self

from backend.core.contract import config
from backend.core.contract.findings import FindingSpec
from backend.core.contract.lesson import TOUR_FILE, Lesson
from backend.core.contract.results import Outcome, Steps
from backend.core.contract.settings import Control, ExampleColumns, Settings, Text, Upload

Lane = Literal["instant", "quick", "long"]
Entry = Callable[[Any, Upload | None], Steps[Outcome[Any, Any]]]


@dataclass(frozen=True)
class Input:
    """The file that an experiment can take. `template` is an example in the paper's assets.

    The core refuses a file past its `limits` before any work. For a limit that only the engine can
    check, `screen` names a cheap `module:function` that takes the upload and the settings. With
    `many`, a visitor can choose up to that many files together, and they arrive as one zip. A later
    choice `joins` the earlier ones, or else replaces them. `template_rows` gives text to append to
    the template, for rows that we may not ship.

    `replaces` names the settings that choose the example, which a file makes void. `neutral` holds
    the defaults that apply with a file, so that no planted error or made-up name touches it.

    The page previews a table as the engine will use it. A table of examples needs only its
    `columns`. For any other, `preview` names a `module:function` that imports nothing heavy.
    """

    label: str
    help: str
    template: str
    limits: tuple[config.Limit, ...] = ()
    screen: str = ""
    many: config.Limit | None = None
    joins: bool = True
    template_rows: Callable[[], str] | None = None
    replaces: tuple[str, ...] = ()
    neutral: Mapping[str, Any] = field(default_factory=dict, hash=False)
    columns: ExampleColumns | None = None
    preview: str = ""

    @property
    def is_previewed(self) -> bool:
        """Whether the page can show the file's first rows as the engine will use them."""
        return bool(self.columns or self.preview)


@dataclass(frozen=True)
class Experiment:
    """One thing to run: the function `run` in its `module`, which is imported only when it runs.

    That function is a generator that takes the settings and an `Upload` or None. `smoke` holds
    settings that run the real code in about two seconds. Runs that measure time set `cached` off.

    A long one that `follows_controls` has a view that runs by itself, so its presets and the tour's
    steps are prepared. In one that `magnifies_rounding`, another processor may flip a sampled
    token, a class, a route or a byte of a picture.
    """

    name: str
    summary: str
    lane: Lane
    settings: type[Settings]
    smoke: Mapping[str, Any] = field(default_factory=dict)
    input: Input | None = None
    cached: bool = True
    follows_controls: bool = False
    magnifies_rounding: bool = False

    @property
    def module(self) -> str:
        """Where in its engine it is computed: `emg.zero-shot` is in `experiments.zero_shot`."""
        return "experiments." + self.name.partition(".")[2].replace("-", "_")


@dataclass(frozen=True)
class Preset:
    """A "try this" button. Its values replace the defaults in every experiment that has them."""

    label: str
    values: Mapping[str, Any]


@dataclass(frozen=True)
class ClaimSpec:
    """The sentence that `<paper>.claim` tests, fixed before it is first run.

    `effect` says what is measured and against which baseline, `theirs` gives the paper's own
    figure, and `quick` says why a quick run may differ from the full one.
    """

    statement: str
    effect: str
    theirs: str
    quick: str

    @classmethod
    def of(cls, finding: FindingSpec, quick: str) -> Self:
        """The claim that copies a registered finding of the kind "superiority"."""
        return cls(finding.statement, finding.metric, finding.theirs, quick)


@dataclass(frozen=True)
class Paper:
    """A paper and its experiments. `engine` is its package, `question` what it answers.

    `findings` are those that its claim check tests under the protocol, the headline first.
    `own_findings` are those that it tests on a user's file, by `run` in the engine's `own_data.py`.
    """

    id: str
    engine: str
    short: str
    question: str
    title: str
    authors: str
    url: str
    claim: ClaimSpec
    experiments: tuple[Experiment, ...]
    presets: tuple[Preset, ...] = ()
    findings: tuple[FindingSpec, ...] = ()
    own_findings: tuple[FindingSpec, ...] = ()

    @property
    def assets(self) -> Path:
        """The folder of this paper's article, weights and examples."""
        return config.ASSETS / self.id

    def experiment(self, name: str) -> Experiment:
        """The experiment with this name, given without the paper's."""
        return next(e for e in self.experiments if e.name == f"{self.id}.{name}")

    def function(self, entry: str) -> Any:
        """Import `module:function` from the engine."""
        module, _, name = entry.partition(":")
        return getattr(import_module(f"{self.engine}.{module}"), name)

    @cached_property
    def preset_values(self) -> dict[str, Mapping[str, Any]]:
        """Each preset's values, by its label."""
        return {preset.label: preset.values for preset in self.presets}

    @cached_property
    def tour(self) -> Lesson | None:
        """The tab's guided tour."""
        if not (path := self.assets / TOUR_FILE).exists():
            return None
        tour = Lesson.parse(path.read_text(encoding="utf-8"))
        steps = [step.with_preset(self.preset_values) for step in tour.steps]
        return tour.model_copy(update={"steps": steps})

    @cached_property
    def examples(self) -> list[Mapping[str, Any]]:
        """The settings of every preset, and of each state of the tour."""
        steps = self.tour.steps if self.tour else []
        return [*(p.values for p in self.presets), *(s for step in steps for s in step.states)]

    @cached_property
    def owners(self) -> dict[str, type[Settings]]:
        """For each setting, a class that declares it."""
        return {name: e.settings for e in self.experiments for name in e.settings.model_fields}

    @cached_property
    def controls(self) -> dict[str, Control]:
        """Every experiment's settings. Experiments that share a name share its declaration."""
        return {n: c for e in self.experiments for n, c in e.settings.controls().items()}

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """Every setting's default."""
        return {n: f.default for e in self.experiments for n, f in e.settings.model_fields.items()}

    def user_texts(self, values: Mapping[str, Any]) -> list[str]:
        """Name the private text settings whose values are neither the default nor an example."""
        shipped = [self.defaults, *self.examples]
        return [
            name
            for name, control in self.controls.items()
            if isinstance(control, Text)
            and control.private
            and name in values
            and all(values[name] != known.get(name) for known in shipped)
        ]
