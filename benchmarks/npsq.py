"""NPSQ's own targets, beside lm-evaluation-harness, which comes with the `bench` extra.

The harness runs its own multiple-choice task on the first ARC-Easy questions, given only templates.
"""

import statistics
from contextlib import closing
from functools import partial
from typing import Any, cast

import numpy as np
import torch
from datasets import Dataset, DatasetDict
from lm_eval import evaluate
from lm_eval.api.instance import Instance
from lm_eval.api.task import ConfigurableTask
from lm_eval.models.huggingface import HFLM

from backend.core.contract.results import finish
from backend.core.data import datasets
from backend.core.models import hub
from backend.core.runtime import execution, machine
from backend.core.runtime.jobs import Job
from backend.core.runtime.runner import Runner
from backend.engines.npsq.outputs import BenchmarkResult
from backend.engines.npsq.settings import FORMATS, NpsqQuestionSettings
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
    cue = "Question: " if form == "cloze" else ""
    question = "" if blind else cue + "{{question}}\n"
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


class _TimedHarness(HFLM):  # type: ignore[misc]
    """The harness's model, which times its scoring alone and keeps its requests and answers."""

    def loglikelihood(self, requests: list[Instance], disable_tqdm: bool = True) -> Any:
        self.asked = requests
        answers, self.seconds = timed(lambda: HFLM.loglikelihood(self, requests, True))
        self.answers = [value for value, _ in answers]
        return answers


def _run_benchmark(form: str, limit: int) -> BenchmarkResult:
    settings = {"dataset": "arc-easy", "format": form, "limit": limit, "plants": "none"}
    return cast(BenchmarkResult, finish(execution.execute(Job.create("npsq.benchmark", settings))))


def _best_batch(harness: _TimedHarness, task: Any) -> int:
    task.build_all_requests(limit=TRIAL)
    seconds = {}
    for size in BATCHES:
        harness.batch_size_per_gpu = size
        harness.loglikelihood(task.instances)
        seconds[size] = harness.seconds
    return min(seconds, key=lambda size: seconds[size])


def _compare(harness: _TimedHarness, form: str) -> None:
    result, our_seconds = timed(lambda: _run_benchmark(form, ITEMS))
    metrics, options = result.metrics, result.tables["options"]
    gap, seconds, sizes, differing = 0.0, 0.0, [], 0
    for blind in (False, True):
        sizes.append(_best_batch(harness, _task(form, blind)))
        harness.batch_size_per_gpu = sizes[-1]
        found = evaluate(harness, {"arc": _task(form, blind)}, bootstrap_iters=0)["results"]["arc"]
        seconds += harness.seconds
        log_probabilities = [row["l0"] if blind else row["lq"] for row in options]
        gap = max(gap, np.abs(np.subtract(log_probabilities, harness.answers)).max())
        if blind:
            acc, acc_norm = (
                metrics["blind_accuracy_likelihood"],
                metrics["blind_accuracy_normalised"],
            )
        else:
            acc, acc_norm = metrics["accuracy_likelihood"], metrics["accuracy_normalised"]
        differing += sum([acc != found["acc,none"], acc_norm != found["acc_norm,none"]])
    report(f"{form}: largest gap in log-probability", 1e3 * gap, 1, "e-3")
    report(f"{form}: accuracies that differ from acc and acc_norm", differing, 0, "")
    what = f"{form}: the harness's {seconds:.0f} s at batches {sizes}, over {our_seconds:.0f} s"
    at_least(what, seconds / our_seconds, 3, "x")


def _time_edits() -> None:
    """Time a question through the quick lane's worker, with its first choice edited each time."""
    rest = NpsqQuestionSettings().options[1:]
    with closing(Runner()) as runner:
        jobs = [Job.create("npsq.question", {"choices": [f"gas {i}", *rest]}) for i in range(21)]
        times = [timed(partial(finish, runner.run(job, "benchmark")))[1] for job in jobs]
    report("one edited choice, p95", statistics.quantiles(times[1:], n=20)[-1], 0.5, "s")


def main() -> None:
    """Measure in a fresh process."""
    fresh.as_long_worker(__name__)


if __name__ == "__main__":
    _time_edits()
    torch.set_num_threads(machine.threads("long"))
    reference = _TimedHarness(str(finish(hub.fetch(hub.SMOLLM2))), dtype="float32", device="cpu")
    _run_benchmark("cloze", 1)
    for each in FORMATS:
        _compare(reference, each)
