"""NPSQ's own targets, beside lm-evaluation-harness, which comes with the `bench` extra.

The harness runs its own multiple-choice task on the first ARC-Easy questions, given only templates.
"""

import statistics
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
import torch
from datasets import Dataset, DatasetDict
from lm_eval import evaluate
from lm_eval.api.instance import Instance
from lm_eval.api.task import ConfigurableTask
from lm_eval.models.huggingface import HFLM

from backend.core.contract.results import Result, finish
from backend.core.data import datasets
from backend.core.models import hub
from backend.core.runtime import execution, machine
from backend.core.runtime.jobs import Job
from backend.core.runtime.runner import Runner
from backend.engines.npsq.settings import FORMATS, Question
from benchmarks import fresh
from benchmarks.report import at_least, report, timed

ITEMS, TRIAL, BATCHES = 100, 12, (1, 2, 4, 8, 16, 32)
_LISTING = "{% for c in choices %}{{'ABCDE'[loop.index0]}}. {{c}}\n{% endfor %}Answer:"


def _task(form: str, blind: bool) -> Any:
    docs = []
    for row in datasets.lines(datasets.ARC_EASY)[:ITEMS]:
        texts, labels = ([c[k] for c in row["question"]["choices"]] for k in ("text", "label"))
        doc = {"question": row["question"]["stem"], "gold": labels.index(row["answerKey"])}
        docs.append(doc | {"choices": texts, "letters": list("ABCDE"[: len(texts)])})
    question = "" if blind else "Question: " * (form == "cloze") + "{{question}}\n"
    config = {
        "task": "arc",
        "custom_dataset": lambda **_: DatasetDict(test=Dataset.from_list(docs)),
        "test_split": "test",
        "num_fewshot": 0,
        "output_type": "multiple_choice",
        "doc_to_text": question + ("Answer:" if form == "cloze" else _LISTING),
        "doc_to_choice": "{{letters}}" if form == "symbols" else "{{choices}}",
        "doc_to_target": "gold",
        "metric_list": [
            {"metric": name, "aggregation": "mean", "higher_is_better": True}
            for name in ("acc", "acc_norm")
        ],
    }
    return ConfigurableTask(config=config)


class _Harness(HFLM):  # type: ignore[misc]
    """Times its scoring alone, and keeps what it was asked and what it answered."""

    def loglikelihood(self, requests: list[Instance], disable_tqdm: bool = True) -> Any:
        self.asked = requests
        answers, self.seconds = timed(lambda: HFLM.loglikelihood(self, requests, True))
        self.answers = [value for value, _ in answers]
        return answers


def _ours(form: str, limit: int) -> Result:
    settings = {"dataset": "arc-easy", "format": form, "limit": limit, "plants": "none"}
    return finish(execution.execute(Job.create("npsq.benchmark", settings)))


def _best_batch(harness: _Harness, task: Any) -> int:
    task.build_all_requests(limit=TRIAL)
    seconds = {}
    for size in BATCHES:
        harness.batch_size_per_gpu = size
        harness.loglikelihood(task.instances)
        seconds[size] = harness.seconds
    return min(seconds, key=lambda size: seconds[size])


def _compare(harness: _Harness, form: str) -> None:
    ours, ours_seconds = timed(lambda: _ours(form, ITEMS))
    gap, seconds, sizes, differing = 0.0, 0.0, [], 0
    for column in ("lq", "l0"):
        sizes.append(_best_batch(harness, _task(form, column == "l0")))
        harness.batch_size_per_gpu = sizes[-1]
        found = evaluate(harness, {"arc": _task(form, column == "l0")}, bootstrap_iters=0)
        seconds += harness.seconds
        mine = [row[column] for row in ours.tables["options"]]
        gap = max(gap, np.abs(np.subtract(mine, harness.answers)).max())
        for theirs, score in (("acc", "likelihood"), ("acc_norm", "normalised")):
            name = f"{'blind_' * (column == 'l0')}accuracy_{score}"
            differing += ours.metrics[name] != found["results"]["arc"][f"{theirs},none"]
    report(f"{form}: largest gap in log-probability", 1e3 * gap, 1, "e-3")
    report(f"{form}: accuracies that differ from acc and acc_norm", differing, 0, "")
    what = f"{form}: the harness's {seconds:.0f} s at batches {sizes}, over {ours_seconds:.0f} s"
    at_least(what, seconds / ours_seconds, 3, "x")


def _edits() -> None:
    """Through the quick lane's worker, with the first choice rewritten each time."""
    rest = Question().options[1:]
    with closing(Runner()) as runner:
        jobs = [Job.create("npsq.question", {"choices": [f"gas {i}", *rest]}) for i in range(21)]
        times = [timed(partial(finish, runner.run(job, "benchmark")))[1] for job in jobs]
    report("one edited choice, p95", statistics.quantiles(times[1:], n=20)[-1], 0.5, "s")


def main() -> None:
    """Measure in a fresh process."""
    fresh.as_long_worker(__name__)


if __name__ == "__main__":
    _edits()
    torch.set_num_threads(machine.threads("long"))
    reference = _Harness(str(finish(hub.fetch(hub.SMOLLM2))), dtype="float32", device="cpu")
    _ours("cloze", 1)
    for each in FORMATS:
        _compare(reference, each)
