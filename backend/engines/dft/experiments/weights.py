"""`dft.weights`: the weight and gradient of each token of a demonstration, before any training."""

import torch
from torch import Tensor

from backend.core.contract.errors import InputError
from backend.core.contract.results import Outcome, Source, Steps
from backend.core.contract.settings import Upload
from backend.core.memo import Memo
from backend.core.models import hub, language
from backend.core.models.tuning import TrainableModel
from backend.engines.dft import data, method
from backend.engines.dft.outputs import DftGradientRow, DftTokenRow, WeightsOutcome
from backend.engines.dft.spec import PAPER, DftWeightsSettings

UNLIKELY = 0.05  # a token's probability
_EXAMPLE = Source(name="Paperplay's example", kind="model-written")
_scored_responses: Memo[tuple[list[str], Tensor]] = Memo(64)


def _score_response(prompt: str, response: str) -> Steps[tuple[list[str], Tensor]]:
    """Return the response's tokens and their log-probabilities, without the closing line break."""
    if cached := _scored_responses.get((prompt, response)):
        return cached
    if not (prompt and response):
        raise InputError("Fill in both “Question” and “Demonstration”.")
    scorer = yield from language.load(hub.SMOLLM2.name)
    try:
        example = data.example(scorer, data.QUESTION.format(prompt), response)
    except InputError as error:
        raise InputError(f"The example cannot be used: {error}.") from None
    tokens = scorer.pieces(f" {response}{data.END}")
    log_p = TrainableModel(scorer.model).evaluate([example]).log_p
    return _scored_responses.put((prompt, response), (tokens[:-1], log_p[:-1]))


def _curve(power: float, floor: float) -> list[DftGradientRow]:
    log_p = torch.linspace(0, 1, 101).clamp(min=1e-6).log()
    points = zip(
        log_p.exp().tolist(),
        method.logit_gradient(log_p, power=0).tolist(),
        method.logit_gradient(log_p, power, floor).tolist(),
        strict=True,
    )
    return [DftGradientRow(probability=p, sft=sft, dft=dft) for p, sft, dft in points]


def run(settings: DftWeightsSettings, upload: Upload | None) -> Steps[WeightsOutcome]:
    """Set each token's gradient under SFT beside its gradient under the chosen weighting."""
    tokens, log_p = yield from _score_response(settings.prompt.strip(), settings.response.strip())
    power, floor = settings.power, settings.floor
    p = log_p.exp()
    weights = method.token_weights(log_p, power, floor)
    sft = method.logit_gradient(log_p, power=0)
    dft = method.logit_gradient(log_p, power, floor)
    unlikely = p < UNLIKELY
    rows = zip(tokens, p.tolist(), weights.tolist(), sft.tolist(), dft.tolist(), strict=True)
    return Outcome(
        metrics={
            "mean_probability": float(p.mean()),
            "unlikely": int(unlikely.sum()),
            "sft_unlikely_share": float(sft[unlikely].sum() / sft.sum().clamp(min=1e-30)),
            "unlikely_share": float(dft[unlikely].sum() / dft.sum().clamp(min=1e-30)),
            "sft_loss": float(method.loss(log_p, power=0)),
            "loss": float(method.loss(log_p, power, floor)),
        },
        tables={
            "tokens": [
                DftTokenRow(token=token, probability=chance, weight=weight, sft=by_sft, dft=by_dft)
                for token, chance, weight, by_sft, by_dft in rows
            ],
            "curve": _curve(power, floor),
        },
        data=[Source.typed() if PAPER.user_texts(dict(settings)) else _EXAMPLE],
    )
