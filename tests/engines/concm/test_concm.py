import dataclasses
import io
import zipfile

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.torch import load
from scipy import linalg
from sklearn.neighbors import NearestCentroid
from torch.nn.functional import normalize

import backend
from backend.core import recorded
from backend.core.contract.errors import InputError
from backend.core.contract.settings import Upload
from backend.engines.concm import feature_sets, method, photos
from backend.engines.concm.findings import CONCM, FIXED, PLAIN
from backend.engines.concm.incremental import BaseStageModels, IncrementalRun
from backend.engines.concm.spec import PAPER, ConcmShotSettings
from tests.engines.results import saved_file

SEEDS = st.integers(0, 9999)


def units(seed, *shape):
    return normalize(
        torch.randn(shape, generator=torch.Generator().manual_seed(seed)).double(), dim=-1
    )


@given(SEEDS, st.integers(2, 7))
def test_the_targets_are_the_simplex_that_procrustes_finds(seed, count):
    x, centring = units(seed, count, 6), torch.eye(count).double() - 1 / count
    targets, scale = method.nearest_simplex(x), (count / (count - 1)) ** 0.5
    torch.testing.assert_close(targets @ targets.T, scale**2 * centring)
    torch.testing.assert_close(method.nearest_simplex(targets), targets)
    assert (x * targets).sum() == pytest.approx(scale * linalg.svdvals(centring @ x).sum())
    reference = np.pad(scale * linalg.helmert(count).T, ((0, 0), (0, 7 - count)))
    assert targets.numpy() == pytest.approx(
        reference @ linalg.orthogonal_procrustes(reference, x.numpy())[0], abs=1e-6
    )


def test_too_many_classes_for_the_space_are_refused():
    with pytest.raises(ValueError, match="2 to 4 corners"):
        method.nearest_simplex(units(0, 5, 3))


@given(SEEDS)
def test_the_contrastive_loss_is_pytorch_metric_learnings(seed):
    from pytorch_metric_learning.losses import SupConLoss

    z, labels = units(seed, 9, 4), torch.tensor([0, 0, 0, 1, 1, 2, 2, 2, 3])
    assert method.contrastive_loss(z, labels) == pytest.approx(SupConLoss(0.07)(z, labels).item())


def test_the_match_loss_weighs_each_group_and_an_absent_one_gives_nothing():
    z, targets, labels = units(0, 3, 4), units(1, 3, 4), torch.tensor([0, 1, 2])
    a, b, c = (torch.logsumexp(targets @ one, 0) - targets[i] @ one for i, one in enumerate(z))
    assert method.match_loss(z, labels, targets, 3, 0.05) == pytest.approx((a + b + c) / 3)
    assert method.match_loss(z, labels, targets, 2, 0.05) == pytest.approx(
        2 * c + 0.05 * (a + b) / 2
    )
    assert method.match_loss(z[2:], labels[2:], targets, 2, 0.05) == pytest.approx(2 * c)
    assert [method.harmonic_mean(*pair) for pair in ((0, 0), (1, 0), (0.5, 1))] == [0, 0, 2 / 3]


@given(SEEDS)
def test_calibration_leaves_a_mean_alone_with_no_parts_or_full_trust(seed):
    known, spreads, parts, words = units(seed, 4, 3, 6).float()
    memory = method.PartMemory(known, spreads.abs(), parts, words)
    shots = list(units(seed + 1, 2, 1, 6).float())
    has, plain = torch.tensor([[True, False, True], [False] * 3]), torch.cat(shots)
    means, found, weights = memory.calibrate(shots, words[:2], has, 0.6)
    torch.testing.assert_close(means[1], plain[1])
    assert not torch.allclose(means[0], plain[0])
    assert torch.equal(memory.calibrate(shots, words[:2], has, 1)[0], plain)
    assert weights.sum(1).tolist() == pytest.approx([1, 1])
    assert torch.equal(weights[:, 1:] > 0, has)
    like = (16 * torch.cosine_similarity(means[:, None], known, 2)).softmax(1)
    torch.testing.assert_close(found, 0.6 * like @ spreads.abs())  # one shot has no spread


def run_stages(name, base):
    """A finished run, and its first two targets after each stage."""
    run = IncrementalRun(name, base, ConcmShotSettings())
    targets = [run.classifier.targets[:2].clone() for over in run if over and run.classifier]
    return run, targets


def test_plain_prototypes_are_scikit_learns_centroids():
    features = feature_sets.creature_features()
    run, _ = run_stages(PLAIN, BaseStageModels(features, 0))
    classes = [*features.train[: features.base], *run.shots]
    labels = np.repeat(range(len(classes)), list(map(len, classes)))
    centroids = NearestCentroid().fit(torch.cat(classes).numpy(), labels).centroids_
    assert run.means.numpy() == pytest.approx(centroids, abs=1e-4)


def test_only_matched_targets_move_and_test_pictures_teach_nothing(monkeypatch):
    monkeypatch.setattr(method, "EPISODES", 5)
    monkeypatch.setattr(method, "BASE_STEPS", 5)
    features = feature_sets.creature_features()
    _, fixed = run_stages(FIXED, base := BaseStageModels(features, 0))
    run, moving = run_stages(CONCM, base)
    assert torch.equal(fixed[0], fixed[-1])
    assert not torch.allclose(moving[0], moving[-1], atol=0.01)
    blind, _ = run_stages(
        CONCM, BaseStageModels(dataclasses.replace(features, test=features.test * 0), 0)
    )
    assert torch.equal(blind.classifier.scores(features.test), run.classifier.scores(features.test))


def test_the_parts_are_inherited_and_of_the_right_sense():
    parts = feature_sets.cifar_classes()
    assert "flipper" in parts["seal"]
    assert "wheel" in parts["pickup truck"]
    assert "ala" in parts["butterfly"]
    assert parts["plain"] == []


def test_taught_classes_are_recognised_and_downloaded():
    result = backend.run("concm.teach", input=PAPER.assets / "template.zip")
    assert result.metrics == {"classes": 2, "right": 2}
    assert load(saved_file(result))["targets"].shape == (62, 128)


def photo(kind="PNG", **options):
    image = Image.new("RGB", (64, 64), "black")
    image.paste("white", (0, 0, 64, 32))
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return Upload("mine.zip", file.getvalue())


def test_a_phones_photo_is_turned_upright_and_a_macs_litter_is_passed_over():
    (exif := Image.Exif())[0x0112] = 3
    files = {
        "a.png": photo(),
        "b.jpg": photo("JPEG", exif=exif),
        "__MACOSX/._a.png": b"x",
        ".DS_Store": b"x",
    }
    assert [
        one.picture.getpixel((0, 0))[0] > 127
        for one in photos.uploaded(zipped(files), "mug").classes["mug"]
    ] == [True, False]


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        ("L", "PNG"),
        ("LA", "PNG"),
        ("P", "GIF"),
        ("CMYK", "JPEG"),
        ("RGBA", "WEBP"),
        ("I;16", "PNG"),
    ],
)
def test_grey_stays_grey_however_it_is_saved(mode, kind):
    grey = Image.new("L", (40, 40), 100).convert(mode)
    grey = Image.new(mode, grey.size, 100 * 257) if mode == "I;16" else grey
    grey.save(file := io.BytesIO(), kind)
    read = photos.uploaded(zipped({"a": file.getvalue(), "b": photo()}), "mug").classes["mug"][0]
    assert read.picture.getpixel((9, 9)) == pytest.approx((100, 100, 100), abs=2)


@pytest.mark.parametrize(
    ("upload", "cause"),
    [
        (Upload("a.png", photo()), "one photo of 'mug'"),
        (zipped({"a.png": photo(), "b.heic": b"ftypheic"}), "'b.heic' is not a whole JPEG"),
        (zipped({f"{i}.png": photo() for i in range(31)}), "PAPERPLAY_MAX_PHOTOS"),
        (zipped({}), "not of 0"),
        (Upload("a.zip", b"PK\x03\x04 cut short"), "damaged"),
    ],
)
def test_bad_photos_name_their_fault(upload, cause):
    with pytest.raises(InputError, match=cause):
        photos.uploaded(upload, "mug")


def test_the_recorded_claim_meets_the_floor():
    assert recorded.read(PAPER, "concm.claim").metrics["plain_base"] >= 0.5
