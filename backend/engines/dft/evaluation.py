"""A model's accuracy on test examples, by its top guesses and by sampling."""

from collections.abc import Sequence

from backend.core.models.continuations import PromptCompletion
from backend.core.models.tuning import TrainableModel
from backend.engines.dft.outputs import DftAccuracies

# SFT is also scored at a lower temperature, which sharpens a model with no training.
LOW_TEMPERATURE = 0.5
LOW_TEMPERATURE_SFT = f"SFT at temperature {LOW_TEMPERATURE}"


def accuracies(
    model: TrainableModel, examples: Sequence[PromptCompletion], temperature: float = 1
) -> DftAccuracies:
    """Measure how often the top guess and a sample are right, for tokens and for whole answers."""
    tokens = model.evaluate(examples, temperature)
    mistakes_per_answer = tokens.summed((~tokens.top).float())
    return {
        "token_top": tokens.top.float().mean().item(),
        "token_sampled": tokens.log_p.exp().mean().item(),
        "answer_top": (mistakes_per_answer == 0).float().mean().item(),
        "answer_sampled": tokens.summed(tokens.log_p).exp().mean().item(),
        "cross_entropy": -tokens.log_p.mean().item(),
    }
