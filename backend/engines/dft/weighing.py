"""The instant view: what each token of one demonstration would weigh, by the untrained model."""

import torch

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Source, Steps, records
from backend.core.contract.settings import Upload
from backend.core.memo import Memo
from backend.core.models import hub, language
from backend.core.models.tuning import TrainableModel
from backend.engines.dft import data, method
from backend.engines.dft.spec import PAPER, Weights

UNLIKELY = 0.05
_read: Memo[tuple[list[str], torch.Tensor]] = Memo(64)


def _tokens(prompt: str, response: str) -> Steps[tuple[list[str], torch.Tensor]]:
    """The response's pieces, and their log-probabilities."""
    if found := _read.get((prompt, response)):
        return found
    if not (prompt and response):
        raise InputError("Type both a question and its answer.")
    scorer = yield from language.load(hub.SMOLLM2.name)
    try:
        request = data.example(scorer, data.QUESTION.format(prompt), response)
    except InputError as error:
        raise InputError(f"The example cannot be used: {error}.") from None
    pieces, log_p = (
        scorer.pieces(f" {response}{data.END}"),
        TrainableModel(scorer.model).evaluate([request]).log_p,
    )
    return _read.put((prompt, response), (pieces[:-1], log_p[:-1]))


def run(settings: Weights, upload: Upload | None) -> Steps[Outcome]:
    """Set each token's pull under SFT beside its pull under the chosen weighting."""
    pieces, log_p = yield from _tokens(settings.prompt.strip(), settings.response.strip())
    ours, p = (settings.power, settings.floor), log_p.exp()
    sft, dft = method.pull(log_p, 0), method.pull(log_p, *ours)
    line = torch.linspace(0, 1, 101).clamp(min=1e-6).log()
    typed = PAPER.typed(dict(settings))
    return Outcome(
        metrics={
            "mean_probability": p.mean(),
            "unlikely": (p < UNLIKELY).sum(),
            "sft_unlikely_share": sft[p < UNLIKELY].sum() / sft.sum().clamp(min=1e-30),
            "unlikely_share": dft[p < UNLIKELY].sum() / dft.sum().clamp(min=1e-30),
            "sft_loss": method.loss(log_p, 0),
            "loss": method.loss(log_p, *ours),
        },
        tables={
            "tokens": records(
                token=pieces, probability=p, weight=method.weights(log_p, *ours), sft=sft, dft=dft
            ),
            "curve": records(
                probability=line.exp(), sft=method.pull(line, 0), dft=method.pull(line, *ours)
            ),
        },
        data=[
            Source.typed() if typed else Source(name="Paperplay's example", kind="model-written")
        ],
    )
