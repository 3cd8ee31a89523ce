"""`dft_loss`, the public function: the paper's loss on a language model's outputs."""

from typing import Any

from torch import Tensor
from torch.nn.functional import cross_entropy

from backend.core.contract.errors import InputError
from backend.engines.dft import method

IGNORED = -100  # the label of a prompt's or a padding token, as in transformers


def dft_loss(
    outputs: Any,
    labels: Tensor,
    num_items_in_batch: Tensor | int | None = None,
    *,
    shift: bool = True,
) -> Tensor:
    """Cross-entropy in which each token is weighted by the probability that the model gives it.

    `outputs` is a model's output, or its logits, of shape (texts, tokens, vocabulary).
    `labels` is (texts, tokens), with -100 where no loss is wanted. With `shift`, the logits at one
    place predict the next label, as in a causal model. The sum is divided by `num_items_in_batch`,
    or else by the number of labelled tokens. So the function fits the `compute_loss_func` of
    transformers' `Trainer`, also when gradients are accumulated.

    >>> import torch
    >>> logits = torch.zeros(1, 3, 2)  # each of two tokens has the probability ½
    >>> round(dft_loss(logits, torch.tensor([[-100, 0, 1]])).item(), 4)  # ½ · ln 2
    0.3466
    """
    logits: Tensor = outputs if isinstance(outputs, Tensor) else outputs["logits"]
    if logits.shape[:-1] != labels.shape:
        raise InputError(
            f"The logits have the shape {tuple(logits.shape)}, so the labels must have "
            f"{tuple(logits.shape[:-1])}, not {tuple(labels.shape)}."
        )
    labels = labels.to(logits.device)
    if shift:
        logits, labels = logits[..., :-1, :], labels[..., 1:]
    labelled = labels != IGNORED
    log_p = -cross_entropy(logits[labelled].float(), labels[labelled], reduction="none")
    if num_items_in_batch is None:
        return method.loss(log_p)
    return method.loss(log_p) * len(log_p) / num_items_in_batch
