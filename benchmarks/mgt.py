"""Text detection's own targets: its cost over a bare forward pass, and its growth with length."""

import random
import statistics
import tempfile
from pathlib import Path

import psutil
import torch

from backend.core.contract.results import finish
from backend.core.models import hub
from backend.core.runtime import execution, machine
from backend.core.runtime.jobs import Job
from backend.engines.mgt import calibration, judging, manual, tokens
from backend.engines.mgt.passages import PassageScorer
from backend.engines.mgt.settings import DIRECT, PASSAGE, SCORERS
from benchmarks import fresh
from benchmarks.report import at_least, report, seconds

ROUNDS, SHORT, LONG = 7, 5_000, 50_000


def _text(words: int, seed: int) -> str:
    """Shuffle the manual's sentences into a text, so that none of its passages is cached."""
    sentences = " ".join(manual.passages()).split(". ")
    return " ".join(". ".join(random.Random(seed).choices(sentences, k=words)).split()[:words])


@torch.no_grad()
def _overhead(scorer: str, detector: str, served: list[str]) -> None:
    """Time each served detector's raw and calibrated score, in turn with bare forward passes."""
    passage_scorer, shipped = (
        finish(PassageScorer.load(scorer, detector, 0)),
        calibration.shipped(scorer),
    )
    models = [
        each.model for each in (passage_scorer.language_model, passage_scorer.second_model) if each
    ]
    x = torch.tensor(
        [passage_scorer.language_model.encode(_text(PASSAGE, 0))[:PASSAGE]], device=models[0].device
    )
    batch = tokens.stack([tokens.read(models[0], x[0].tolist())])

    def detect(text: str) -> None:
        batches = judging.PassageBatches(
            [finish(judging.score_text(passage_scorer, text, PASSAGE))]
        )
        for name in served:
            for variant in (calibration.RAW, "10"):
                batches.text_scores(shipped.pick(name), variant)

    rounds = [
        (
            seconds(lambda: [model(x, use_cache=False) for model in models]),
            seconds(detect, _text(PASSAGE, seed)),
            seconds(lambda: [shipped.pick(name).score(batch, "10") for name in served]),
        )
        for seed in range(ROUNDS + 1)
    ]
    bare, detecting, calibrating = map(statistics.median, zip(*rounds[1:], strict=True))
    what = f"{SCORERS[scorer]}, {len(served)} detectors"
    report(
        f"{what}, over {len(models)} bare of {bare / len(models):.2f} s", detecting / bare, 1.3, "x"
    )
    report(f"{what}: their calibration", 100 * calibrating / bare, 2, "%")


def _document(words: int) -> tuple[float, float]:
    """Judge a document, and give the seconds per thousand words and the peak memory in MB."""
    process, sizes = psutil.Process(), []
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "thesis.txt")).write_text(_text(words, words), encoding="utf-8")
        job = Job.create("mgt.detect", {"scorer": hub.GPT2.name, "detector": "likelihood"}, file)
        result = finish(execution.execute(job), lambda _: sizes.append(process.memory_info().rss))
    return 1e3 * result.provenance.seconds / words, max(*sizes, process.memory_info().rss) / 1e6


def main() -> None:
    """Measure in a fresh process."""
    fresh.as_long_worker(__name__)


if __name__ == "__main__":
    torch.set_num_threads(machine.threads("long"))
    _overhead(hub.GPT2.name, "binoculars", list(DIRECT))
    (pace, size), (long_pace, long_size) = _document(SHORT), _document(LONG)
    report(
        f"{LONG:,} words, {long_pace:.1f} s a thousand, over {SHORT:,}", long_pace / pace, 1.1, "x"
    )
    report(f"{LONG:,} words, {long_size:,.0f} MB, over {SHORT:,}", long_size / size, 1.1, "x")
    _overhead(hub.SMOLLM2.name, "likelihood", [name for name in DIRECT if name != "binoculars"])
    _overhead(hub.SMOLLM2.name, "binoculars", list(DIRECT))
    held_out = {"dataset": "detectrl", "limit": 750, "max_tokens": PASSAGE}
    result = finish(execution.execute(Job.create("mgt.evaluate", held_out)))
    at_least("the default detector's AUROC on held-out DetectRL", result.metrics["auroc"] or 0, 0.9)
