"""`diffusion_blend`, the public function: the blend inside any pipeline of diffusers."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from peft.tuners.tuners_utils import BaseTunerLayer
from torch import Tensor, nn

from backend.core.contract.errors import InputError, quote
from backend.engines.diffusion_blend import method


@contextmanager
def diffusion_blend(
    pipeline: Any, tuned: Sequence[str | nn.Module], weights: Sequence[float], strength: float = 1.0
) -> Iterator[None]:
    """Within a `with` block, let a pipeline sample from a blend of reward-tuned models.

    Each of `tuned` is the name of a LoRA that the pipeline has loaded, or a tuned copy of its
    `unet` or `transformer`. `weights` are the preferences among them, which are scaled to sum to 1.
    `strength` is λ: 0 gives the base model, and 1 the tuned ones alone. Each step calls every model
    that has a share. A LoRA's part in a text encoder is not blended, and stays as it was set.

    >>> from diffusers import DDPMPipeline, DDPMScheduler, UNet2DModel
    >>> blocks = {"down_block_types": ["DownBlock2D"], "up_block_types": ["UpBlock2D"]}
    >>> base, vivid, smooth = (UNet2DModel(8, block_out_channels=[32], **blocks) for _ in range(3))
    >>> pipeline = DDPMPipeline(base, DDPMScheduler())
    >>> with diffusion_blend(pipeline, [vivid, smooth], [3, 1], strength=0.8):
    ...     pipeline(num_inference_steps=2).images[0].size
    (8, 8)
    """
    network = getattr(pipeline, "unet", None) or getattr(pipeline, "transformer", None)
    if not isinstance(network, nn.Module):
        raise InputError("The pipeline must have a unet or a transformer.")
    if len(tuned) != len(weights) or not strength >= 0:
        raise InputError("Give one weight for each tuned model, and a strength of 0 or more.")
    method.normalise(weights)
    layers = [layer for layer in network.modules() if isinstance(layer, BaseTunerLayer)]
    loaded = list(getattr(network, "peft_config", ()))
    if unknown := [one for one in tuned if isinstance(one, str) and one not in loaded]:
        listed = ", ".join(map(quote, loaded)) or "none"
        raise InputError(f"The pipeline has no LoRA {quote(unknown[0])}. It has {listed}.")
    if any(layer.merged for layer in layers):
        raise InputError("A LoRA is fused into the model. Call the pipeline's unfuse_lora first.")
    forward = network.forward

    def blended(*arguments: Any, **options: Any) -> Any:
        outputs = []

        def predict(model: str | nn.Module | None, _state: Any, _time: int) -> Tensor:
            for layer in layers:
                layer.enable_adapters(True)
                layer.set_adapter([model] if isinstance(model, str) else [])
            call = model if isinstance(model, nn.Module) and model is not network else forward
            outputs.append(call(*arguments, **options))
            prediction: Tensor = outputs[-1][0]
            return prediction

        base, *others = (functools.partial(predict, model) for model in (None, *tuned))
        prediction = method.blend(base, others, weights, strength)(None, 0)
        return (prediction,) if type(outputs[0]) is tuple else type(outputs[0])(prediction)

    with ExitStack() as restore:
        for weight in network.parameters():
            restore.callback(weight.requires_grad_, weight.requires_grad)
        for layer in layers:
            restore.callback(layer.enable_adapters, not layer.disable_adapters)
            restore.callback(layer.set_adapter, list(layer.active_adapters))
        if "forward" in vars(network):  # as when accelerate offloads it
            restore.callback(setattr, network, "forward", forward)
        else:
            restore.callback(delattr, network, "forward")
        network.forward = blended
        yield
