"""Training with cuts along the way, beside the two sizes that it goes between."""

import copy
from collections.abc import Iterator, Mapping

import torch

from backend.core.contract import stopping
from backend.core.contract.results import Record
from backend.core.data import labelled
from backend.core.data.labelled import ClassificationTask
from backend.core.stats import pairing
from backend.engines.compressm import method
from backend.engines.compressm.network import Network, Recurrence
from backend.engines.compressm.spec import AFTER, FULL, SHRUNK, SMALL, Train

BATCH, CHECKS, WORTHWHILE, ALLOWED_LOSS = 50, 20, 0.95, 0.02
RATES = {SHRUNK: 0.005, SMALL: 0.04, FULL: 0.005}  # each one's best on the validation digits


class Run:
    """One network and its optimiser."""

    def __init__(self, task: ClassificationTask, states: int, rate: float, seed: int) -> None:
        self.done, self._rows, self._rate = 0, task.train, rate
        self.network = Network(states, len(task.classes), seed)
        self._batches = pairing.batches(len(task.train.y), BATCH, seed)
        self._draws = torch.Generator().manual_seed(seed)
        rest = [w for name, w in self.network.named_parameters() if not name.startswith("layer")]
        self.optimisers = [torch.optim.Adam(rest, rate, fused=True)]
        self.replace(self.network.layer)

    @property
    def states(self) -> int:
        """Its present size."""
        return len(self.network.layer.nu)

    def replace(self, layer: Recurrence) -> None:
        """Adam's moments belong to the old states, so those of the layer start afresh."""
        self.network.layer = layer
        self.optimisers[1:] = [torch.optim.Adam(layer.parameters(), self._rate, fused=True)]

    def step(self, left: float = 1, stepwise: bool = False) -> None:
        """One batch.

        The rate falls to nothing over the last third of the run, of which some is `left`.
        """
        stopping.check()
        rows = torch.from_numpy(next(self._batches))
        logits = self.network(self._rows.x[rows], self._draws, stepwise)
        torch.nn.functional.cross_entropy(logits, self._rows.y[rows]).backward()
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self._rate * min(3 * left, 1)
            optimiser.step()
            optimiser.zero_grad()
        self.done += 1


class Study:
    """The shrinking model goes first, until its final size is known. Then the others catch up."""

    def __init__(
        self, task: ClassificationTask, settings: Train, rates: Mapping[str, float] = RATES
    ) -> None:
        self._task, self._settings, self._rates = task, settings, rates
        self._rng = pairing.stream(settings.seed, "states")
        last, cuts = settings.until * settings.steps, settings.cuts
        self._attempts = {max(round(last * (i + 1) / cuts), 1) for i in range(cuts)}
        self._saved: tuple[float, Network, list[torch.optim.Adam]] | None = None
        self.runs = {SHRUNK: Run(task, settings.states, rates[SHRUNK], settings.seed)}
        self.networks = {SHRUNK: self.runs[SHRUNK].network}
        self.curve: list[Record] = []
        self.spectra: list[Record] = []
        self.notes: list[str] = []

    def _smaller(self, layer: Recurrence, states: int) -> Recurrence:
        return Recurrence(method.reduce(layer.system, states, self._settings.keep, self._rng))

    def _attempt(self, run: Run) -> None:
        settings, layer = self._settings, run.network.layer
        if settings.mode == "pragmatic":
            accuracy = labelled.accuracy(run.network, self._task.valid)
            if self._saved and accuracy < self._saved[0] - ALLOWED_LOSS:
                _, run.network, run.optimisers = self._saved
                self.networks[SHRUNK], self._attempts = run.network, set()
                self.notes.append(
                    f"At step {run.done} the last cut was undone: it had cost accuracy."
                )
                return
            self._saved = copy.deepcopy((accuracy, run.network, run.optimisers))
        allowed = method.rank(method.balance(layer.system)[0], settings.tolerance)
        states = allowed if settings.mode == "tolerance" else max(int(0.9 * run.states), 1)
        if states < WORTHWHILE * run.states:
            run.replace(self._smaller(layer, states))

    def _measure(self, name: str, step: int) -> None:
        layer, accuracy = (
            self.networks[name].layer,
            labelled.accuracy(self.networks[name], self._task.test),
        )
        self.curve.append(
            {"method": name, "step": step, "states": len(layer.nu), "accuracy": accuracy}
        )
        if name == SHRUNK:
            self.spectra.append({"step": step, "sigma": method.balance(layer.system)[0].tolist()})

    def go(self) -> Iterator[float]:
        """Train, and yield the share that is done after every new point of the curves."""
        settings, steps = self._settings, self._settings.steps
        while (
            run := self.runs[name := min(self.runs, key=lambda n: self.runs[n].done)]
        ).done < steps:
            for _ in range(min(max(steps // CHECKS, 5), steps - run.done)):
                run.step(1 - run.done / steps)
                if name == SHRUNK and run.done in self._attempts:
                    self._attempts.remove(run.done)
                    self._measure(name, run.done)
                    self._attempt(run)
                    self._measure(name, run.done)
            if not any((r["method"], r["step"]) == (name, run.done) for r in self.curve[-1:]):
                self._measure(name, run.done)
            if not self._attempts and SMALL not in self.runs:
                for other, states in ((SMALL, run.states), (FULL, settings.states)):
                    self.runs[other] = Run(self._task, states, self._rates[other], settings.seed)
                    self.networks[other] = self.runs[other].network
            yield sum(one.done for one in self.runs.values()) / (3 * steps)
        after = self.networks[AFTER] = copy.deepcopy(self.networks[FULL])
        after.layer = self._smaller(after.layer, self.runs[SHRUNK].states)
        self._measure(AFTER, steps)
        yield 1

    def scores(self, step: int | None = None) -> dict[str, float]:
        """Each model's latest accuracy, up to some step."""
        return {r["method"]: r["accuracy"] for r in self.curve if step is None or r["step"] <= step}
