"""One more stage, from a user's photos, on top of what we trained on CIFAR-100's base classes."""

import json
from difflib import get_close_matches

import torch
from PIL import Image
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn.functional import normalize

from backend.core.contract.errors import InputError, quote
from backend.core.contract.results import (
    Outcome,
    Progress,
    Record,
    Source,
    Steps,
    records,
)
from backend.core.contract.rows import file_row
from backend.core.contract.settings import Upload
from backend.core.data.pictures import address
from backend.core.models import embedding, vision
from backend.core.stats import pairing
from backend.engines.concm import course, creatures, memory, photos, worlds
from backend.engines.concm.learner import Learner
from backend.engines.concm.memory import Memory
from backend.engines.concm.spec import CONCM, PAPER, PLAIN, Teach

SHOWN = 4


def _shipped() -> tuple[Memory, Learner]:
    weights = {
        key: one.float() for key, one in load_file(PAPER.assets / "cifar.safetensors").items()
    }
    kept = Memory(weights["means"], weights["spreads"], weights["parts"], weights["words"])
    learner = Learner(kept.means.shape[1], 0)
    for module in (kept, learner):
        module.load_state_dict({key: weights[key] for key in module.state_dict()})
    return kept, learner


def example(kind: tuple[str, ...], seed: int) -> list[Image.Image]:
    """Six pictures of one creature."""
    rng = pairing.stream(seed, "photos")
    return [creatures.picture(kind, rng) for _ in range(6)]


def _has(typed: str, known: list[str]) -> Tensor:
    named = [part for cell in typed.lower().split(",") if (part := cell.strip())]
    for part in named:
        if part not in known:
            near = ", ".join(get_close_matches(part, known, 4, 0))
            raise InputError(f"No base class has the part {quote(part)}. The nearest are: {near}.")
    return torch.tensor([part in named for part in known])


def _guesses(method: str, scores: Tensor, names: list[str], tried: list[str]) -> list[Record]:
    best = scores.topk(SHOWN)
    first = len(names) - len(tried)
    return [
        {
            "photo": i,
            "method": method,
            "guess": names[place],
            "cosine": value,
            "right": bool(place == first + i),
        }
        for i in range(len(tried))
        for value, place in zip(best.values[i], best.indices[i], strict=True)
    ]


def run(settings: Teach, upload: Upload | None) -> Steps[Outcome]:
    """Teach all but the last photo of each class, and try that one."""
    name, old = settings.name.strip() or "new class", worlds.cifar_classes()
    new = (
        photos.uploaded(upload, name)
        if upload
        else {name: example(("ball", "wings", "legs"), settings.seed)}
    )
    known = worlds.known_parts(old, worlds.CIFAR_BASE)
    has = _has(settings.parts, known).expand(len(new), -1)
    shown = [
        {"class": label, "picture": address(one), "tried": one is own[-1]}
        for label, own in new.items()
        for one in own
    ]
    data = [upload.source if upload else Source(name="A generated creature", kind="simulated")]
    yield Progress(
        message="Looking", partial=Outcome(tables={"guesses": [], "photos": shown}, data=data)
    )
    shots, tried = [], []
    for *taught, last in new.values():
        seen = yield from vision.features([*taught, *map(vision.mirrored, taught), last])
        shots.append(seen[:-1])
        tried.append(seen[-1])
    (kept, learner), named = _shipped(), torch.from_numpy((yield from embedding.embed(list(new))))
    means, spreads, weights = kept.recall(shots, named, has, settings.alpha)
    every = (torch.cat([kept.means, means]), torch.cat([kept.spreads, spreads]))
    list(learner.stage(*every, shots, course.RATES[CONCM], settings.base_weight, settings.seed))
    names, asked = [*list(old)[: worlds.CIFAR_BASE], *new], torch.stack(tried)
    plain = normalize(asked) @ normalize(torch.cat([kept.means, memory.described(shots)[0]])).T
    guesses = _guesses(CONCM, learner.scores(asked), names, list(new)) + _guesses(
        PLAIN, plain, names, list(new)
    )
    parts = ["its own photos", *(part for part, held in zip(known, has[0], strict=True) if held)]
    file = save(
        learner.state_dict() | {"targets": learner.targets.contiguous()},
        {"classes": json.dumps(names)},
    )
    return Outcome(
        metrics={
            "classes": len(new),
            "right": sum(row["right"] for row in guesses[::SHOWN][: len(new)]),
        },
        tables={
            "guesses": guesses,
            "photos": shown,
            "parts": records(
                part=parts, weight=weights.mean(0)[torch.cat([has.new_ones(1), has[0]])]
            ),
            "files": [file_row("the projector and its targets", "projector.safetensors", file)],
        },
        notes=["The sixty base classes were learned from CIFAR-100 (Krizhevsky 2009)."],
        data=data,
    )
