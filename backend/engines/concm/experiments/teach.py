"""`concm.teach`: one more stage, from a user's photos, on top of CIFAR-100's base classes."""

import json
from collections.abc import Iterator

import torch
from safetensors.torch import save
from torch import Tensor

from backend.core.contract.errors import quote
from backend.core.contract.results import Outcome, Progress, Source, Steps
from backend.core.contract.rows import file_row
from backend.core.contract.settings import Upload
from backend.core.data.pictures import address
from backend.core.models import embedding, vision
from backend.engines.concm import (
    attributes,
    baselines,
    creatures,
    feature_sets,
    incremental,
    method,
    photos,
)
from backend.engines.concm.findings import CONCM, PLAIN
from backend.engines.concm.method import PartMemory
from backend.engines.concm.outputs import (
    ConcmClassifiedRow,
    ConcmGuessRow,
    ConcmPartRow,
    ConcmPhotoRow,
    ConcmSeparateRow,
    ConcmTeachTables,
    TeachOutcome,
)
from backend.engines.concm.photos import PhotoAlbum, UserPhoto
from backend.engines.concm.spec import ConcmTeachSettings

GUESSES_PER_PHOTO = 4


def _remember(memory: PartMemory, looks: list[str], base_classes: list[str]) -> Steps[None]:
    """Add attributes to the memory. As for a part, f_a is the mean over its base classes."""
    if not looks:
        return
    rows = [[base_classes.index(name) for name in attributes.CLASSES_WITH[each]] for each in looks]
    features = torch.stack([memory.means[row].mean(0) for row in rows])
    words = torch.from_numpy((yield from embedding.embed(looks)))
    memory.parts, memory.words = (
        torch.cat([memory.parts, features]),
        torch.cat([memory.words, words]),
    )


def _nearest(scores: dict[str, Tensor]) -> Iterator[tuple[str, int, int, float]]:
    """A method, photo, class and cosine, nearest first. Scores are (photos, classes)."""
    for name, cosines in scores.items():
        best = cosines.topk(GUESSES_PER_PHOTO)
        for photo, labels in enumerate(best.indices.tolist()):
            for label, cosine in zip(labels, best.values[photo].tolist(), strict=True):
                yield name, photo, label, cosine


def _is_named_alike(first: str, second: str) -> bool:
    return first.casefold().replace("_", " ") == second.casefold().replace("_", " ")


def _part_rows(known_parts: list[str], has_part: Tensor, attention: Tensor) -> list[ConcmPartRow]:
    """The calibrator's attention, as a mean over the added classes."""
    to_photos, *to_parts = attention.mean(0).tolist()
    return [ConcmPartRow(part="its own photos", weight=to_photos)] + [
        ConcmPartRow(part=part, weight=weight)
        for part, has, weight in zip(known_parts, has_part.tolist(), to_parts, strict=True)
        if has
    ]


def _album(settings: ConcmTeachSettings, upload: Upload | None) -> tuple[PhotoAlbum, Source]:
    name = settings.name.strip() or "new class"
    if upload:
        return photos.uploaded(upload, name, settings.classify), upload.source
    pictures = creatures.example_pictures(("ball", "wings", "legs"), settings.seed)
    notes = ["“Photos to classify” applies only to your own photos."] if settings.classify else []
    album = PhotoAlbum({name: [UserPhoto("", picture) for picture in pictures]}, notes=notes)
    return album, Source(name="A generated creature", kind="simulated")


def _photo_tables(album: PhotoAlbum) -> ConcmTeachTables:
    rows: list[ConcmPhotoRow] = []
    for label, of_class in album.classes.items():
        for photo in of_class:
            is_test = photo is of_class[-1]
            rows.append({"class": label, "picture": address(photo.picture), "tried": is_test})
            if photo.file:
                rows[-1]["file"] = photo.file
    separate = [ConcmSeparateRow(file=p.file, picture=address(p.picture)) for p in album.separate]
    return {"guesses": [], "photos": rows, "separate": separate}


def run(settings: ConcmTeachSettings, upload: Upload | None) -> Steps[TeachOutcome]:
    """Train on all but each class's last photo, test on that, and classify the separate photos."""
    album, source = _album(settings, upload)
    added, tables = list(album.classes), _photo_tables(album)
    cifar_classes = feature_sets.cifar_classes()
    base_classes = list(cifar_classes)[: feature_sets.CIFAR_BASE]
    known_parts = feature_sets.known_parts(cifar_classes, feature_sets.CIFAR_BASE)
    chosen, attribute_notes = attributes.match(settings.parts, known_parts)
    notes = album.notes + attribute_notes
    notes += [
        f"{quote(name)} is a base class already. Either class of that name counts as right."
        for name in added
        if any(_is_named_alike(name, base) for base in base_classes)
    ]
    photos_only: TeachOutcome = Outcome(metrics={}, tables=tables, notes=notes, data=[source])
    yield Progress(message="Looking at the photos", partial=photos_only)

    shots, test_features = [], []
    for of_class in album.classes.values():
        *training_photos, test_photo = (photo.picture for photo in of_class)
        mirrored = map(vision.mirrored, training_photos)
        features = yield from vision.features([*training_photos, *mirrored, test_photo])
        shots.append(features[:-1])
        test_features.append(features[-1])
    memory, classifier = incremental.shipped_base_stage()
    looks = [name for name in chosen if name not in known_parts]
    yield from _remember(memory, looks, base_classes)
    has_part = torch.tensor([name in chosen for name in known_parts + looks])
    names = torch.from_numpy((yield from embedding.embed(added)))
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

    plain_means = torch.cat([memory.means, method.class_statistics(shots)[0]])

    def scores(features: Tensor) -> dict[str, Tensor]:
        plain = baselines.prototype_scores(features, plain_means)
        return {CONCM: classifier.scores(features), PLAIN: plain}

    classes, base = base_classes + added, len(base_classes)
    guesses = [
        ConcmGuessRow(
            photo=photo,
            method=name,
            guess=classes[label],
            cosine=cosine,
            right=label == base + photo
            or (label < base and _is_named_alike(classes[label], added[photo])),
        )
        for name, photo, label, cosine in _nearest(scores(torch.stack(test_features)))
    ]
    classified = []
    if album.separate:
        features = yield from vision.features([photo.picture for photo in album.separate])
        classified = [
            ConcmClassifiedRow(
                photo=photo, method=name, guess=classes[label], cosine=cosine, taught=label >= base
            )
            for name, photo, label, cosine in _nearest(scores(features))
        ]
    first_guesses = [row for row in guesses[::GUESSES_PER_PHOTO] if row["method"] == CONCM]
    weights = classifier.state_dict() | {"targets": classifier.targets.contiguous()}
    file = save(weights, {"classes": json.dumps(classes)})
    return Outcome(
        metrics={"classes": len(added), "right": sum(row["right"] for row in first_guesses)},
        tables={
            **tables,
            "guesses": guesses,
            "classified": classified,
            "parts": _part_rows(known_parts + looks, has_part, attention),
            "files": [file_row("the projector and its targets", "projector.safetensors", file)],
        },
        notes=[*notes, "The sixty base classes were learned from CIFAR-100 (Krizhevsky 2009)."],
        data=[source],
    )
