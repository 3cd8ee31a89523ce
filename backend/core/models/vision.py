"""Image features from a frozen encoder, which is DINOv2 unless another is named."""

import hashlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from backend.core.contract.needs import Checkpoint
from backend.core.contract.numerals import number
from backend.core.contract.results import Progress, Steps
from backend.core.models import hub, loading, tensor_cache

SIZE, BATCH = 112, 16
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def _open(folder: Path) -> Any:
    from transformers import AutoModel

    return loading.pretrained(AutoModel, folder)


def mirrored(picture: Image.Image) -> Image.Image:
    """Flip a picture horizontally."""
    return picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)


def features(pictures: Sequence[Image.Image], encoder: Checkpoint = hub.DINOV2) -> Steps[Tensor]:
    """Return each square RGB picture's pooled features. DINOv2's are its class token."""
    model, parts = (yield from loading.load(encoder, _open)), []
    for start in range(0, len(pictures), BATCH):
        yield Progress(
            message=f"Picture {number(start + 1)} of {number(len(pictures))}",
            fraction=start / len(pictures),
        )
        batch = [
            one.resize((SIZE, SIZE), Image.Resampling.BICUBIC)
            for one in pictures[start : start + BATCH]
        ]
        pixels = torch.tensor((np.array(batch) / 255 - _MEAN) / _STD, dtype=torch.float32)
        with torch.no_grad():
            parts.append(model(pixels.permute(0, 3, 1, 2).to(model.device)).pooler_output.cpu())
    return torch.cat(parts).flatten(1)


def cached_features(
    name: str, made_from: list[Any], work: Callable[[], Steps[dict[str, Tensor]]]
) -> Steps[dict[str, Tensor]]:
    """Cache a public set's features, which take minutes, under what they are `made_from`."""
    digest = hashlib.sha256(json.dumps([*made_from, SIZE]).encode()).hexdigest()[:16]
    return tensor_cache.cached(f"{name}-features-{digest}", work)
