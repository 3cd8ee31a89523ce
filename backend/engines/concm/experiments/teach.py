"""`concm.teach`: one more stage, from a user's photos, on top of CIFAR-100's base classes."""

import json
from difflib import get_close_matches

import torch
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn.functional import normalize

from backend.core.contract.errors import InputError, quote
from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.rows import file_row
from backend.core.contract.settings import Upload
from backend.core.data.pictures import address
from backend.core.models import embedding, vision
from backend.core.models.seeding import seeded
from backend.engines.concm import baselines, creatures, feature_sets, incremental, method, photos
from backend.engines.concm.method import ConcmClassifier, PartMemory
from backend.engines.concm.outputs import ConcmGuessRow, ConcmPartRow, ConcmPhotoRow, TeachOutcome
from backend.engines.concm.spec import CONCM, PAPER, PLAIN, ConcmTeachSettings

GUESSES_PER_PHOTO = 4


def _load_base_stage() -> tuple[PartMemory, ConcmClassifier]:
    """The memory and the classifier that we trained on CIFAR-100's base classes."""
    stored = load_file(PAPER.assets / "cifar.safetensors")
    weights = {key: weight.float() for key, weight in stored.items()}
    memory = PartMemory(weights["means"], weights["spreads"], weights["parts"], weights["words"])
    with seeded(0):
        classifier = ConcmClassifier(memory.means.shape[1])
    for module in (memory, classifier):
        module.load_state_dict({key: weights[key] for key in module.state_dict()})
    return memory, classifier


def _parse_parts(typed: str, known_parts: list[str]) -> Tensor:
    """Mark which of the known parts are in a typed list."""
    named = [part for cell in typed.lower().split(",") if (part := cell.strip())]
    for part in named:
        if part not in known_parts:
            near = ", ".join(get_close_matches(part, known_parts, 4, 0))
            raise InputError(f"No base class has the part {quote(part)}. The nearest are: {near}.")
    return torch.tensor([part in named for part in known_parts])


def _guess_rows(name: str, scores: Tensor, classes: list[str]) -> list[ConcmGuessRow]:
    """A method's nearest classes. `scores` is (added classes, all classes), for the test photos."""
    best = scores.topk(GUESSES_PER_PHOTO)
    base = len(classes) - len(scores)
    return [
        ConcmGuessRow(
            photo=photo,
            method=name,
            guess=classes[label],
            cosine=cosine,
            right=label == base + photo,
        )
        for photo in range(len(scores))
        for cosine, label in zip(
            best.values[photo].tolist(), best.indices[photo].tolist(), strict=True
        )
    ]


def _part_rows(known_parts: list[str], has_part: Tensor, attention: Tensor) -> list[ConcmPartRow]:
    """The calibrator's attention, as a mean over the added classes."""
    to_photos, *to_parts = attention.mean(0).tolist()
    return [ConcmPartRow(part="its own photos", weight=to_photos)] + [
        ConcmPartRow(part=part, weight=weight)
        for part, has, weight in zip(known_parts, has_part.tolist(), to_parts, strict=True)
        if has
    ]


def run(settings: ConcmTeachSettings, upload: Upload | None) -> Steps[TeachOutcome]:
    """Train on all but the last photo of each class, and test on that last photo."""
    name = settings.name.strip() or "new class"
    if upload:
        added, source = photos.uploaded(upload, name), upload.source
    else:
        added = {name: creatures.example_pictures(("ball", "wings", "legs"), settings.seed)}
        source = Source(name="A generated creature", kind="simulated")
    cifar_classes = feature_sets.cifar_classes()
    known_parts = feature_sets.known_parts(cifar_classes, feature_sets.CIFAR_BASE)
    has_part = _parse_parts(settings.parts, known_parts)
    photo_rows: list[ConcmPhotoRow] = [
        {"class": label, "picture": address(picture), "tried": picture is pictures[-1]}
        for label, pictures in added.items()
        for picture in pictures
    ]
    photos_only: TeachOutcome = Outcome(
        metrics={}, tables={"guesses": [], "photos": photo_rows}, data=[source]
    )
    yield Progress(message="Looking at the photos", partial=photos_only)

    shots, test_features = [], []
    for *training_photos, test_photo in added.values():
        mirrored = map(vision.mirrored, training_photos)
        features = yield from vision.features([*training_photos, *mirrored, test_photo])
        shots.append(features[:-1])
        test_features.append(features[-1])
    memory, classifier = _load_base_stage()
    names = torch.from_numpy((yield from embedding.embed(list(added))))
    means, spreads, attention = memory.calibrate(
        shots, names, has_part.expand(len(added), -1), settings.alpha
    )
    training = method.incremental_stage(
        classifier,
        torch.cat([memory.means, means]),
        torch.cat([memory.spreads, spreads]),
        shots,
        incremental.LEARNING_RATES[CONCM],
        settings.base_weight,
        settings.seed,
    )
    for _ in training:
        pass

    classes = [*list(cifar_classes)[: feature_sets.CIFAR_BASE], *added]
    test = torch.stack(test_features)
    plain_means, _ = method.class_statistics(shots)
    plain = baselines.prototype_scores(normalize(test), torch.cat([memory.means, plain_means]))
    guesses = _guess_rows(CONCM, classifier.scores(test), classes)
    weights = classifier.state_dict() | {"targets": classifier.targets.contiguous()}
    file = save(weights, {"classes": json.dumps(classes)})
    return Outcome(
        metrics={
            "classes": len(added),
            "right": sum(row["right"] for row in guesses[::GUESSES_PER_PHOTO]),
        },
        tables={
            "guesses": guesses + _guess_rows(PLAIN, plain, classes),
            "photos": photo_rows,
            "parts": _part_rows(known_parts, has_part, attention),
            "files": [file_row("the projector and its targets", "projector.safetensors", file)],
        },
        notes=["The sixty base classes were learned from CIFAR-100 (Krizhevsky 2009)."],
        data=[source],
    )
