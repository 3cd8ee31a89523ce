"""Teaching a class from a user's photos, and classifying separate ones."""

import io
import zipfile
from pathlib import Path

import pytest
import torch
from hypothesis import given, seed
from hypothesis import strategies as st
from PIL import Image

import backend
from backend.core.contract.errors import InputError, LimitError
from backend.core.contract.results import finish
from backend.core.contract.settings import Upload
from backend.engines.concm import attributes, feature_sets, incremental, photos
from backend.engines.concm.experiments import teach
from backend.engines.concm.findings import CONCM, PLAIN
from backend.engines.concm.method import ConcmClassifier
from backend.engines.concm.spec import PAPER
from tests.engines.results import saved_file
from tests.engines.words import pictured, record, said

with zipfile.ZipFile(PAPER.assets / "template.zip") as template:
    TEMPLATE = {name: template.read(name) for name in template.namelist()}
PNG = TEMPLATE["flyer/1.png"]
BASE = list(feature_sets.cifar_classes())[: feature_sets.CIFAR_BASE]
PARTS = feature_sets.known_parts(feature_sets.cifar_classes(), feature_sets.CIFAR_BASE)


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def album(files, classify=""):
    return photos.uploaded(Upload("mine.zip", zipped(files)), "mug", classify)


def taught(tmp_path, files, **settings):
    (path := tmp_path / "photos.zip").write_bytes(zipped(files))
    return backend.run("concm.teach", input=path, **settings)


def test_a_stray_file_gives_a_note():
    result = backend.run("concm.teach", input=Path(__file__).with_name("photos-stray-file.zip"))
    assert [row["class"] for row in result.tables["photos"]] == ["kite"] * 3
    assert "1 file ('IMG_0001.AAE')" in result.notes[0]


def test_only_photos_count_towards_the_limit():
    files = {f"{i}.{ending}": b"x" for i in range(30) for ending in ("AAE", "MOV")}
    found = album(files | {f"{i}.png": PNG for i in range(30)})
    assert (len(found.classes["mug"]), "60 files" in found.notes[0]) == (30, True)
    with pytest.raises(LimitError, match="31 photos"):
        album({f"{i}.png": PNG for i in range(31)})


def test_a_zip_with_no_photo_says_what_it_holds():
    with pytest.raises(InputError, match=r"not of 0.*'a\.dng'"):
        album({"a.dng": b"x"})


@pytest.mark.parametrize(("orientation", "top_is_white"), [(1, True), (3, False)])
def test_a_heic_photo_is_read_upright(orientation, top_is_white):
    image = Image.new("RGB", (64, 64), "black")
    image.paste("white", (0, 0, 64, 32))
    (exif := Image.Exif())[0x0112] = orientation
    image.save(file := io.BytesIO(), "HEIF", exif=exif.tobytes())
    read = album({"IMG_1.HEIC": file.getvalue(), "b.png": PNG}).classes["mug"][0].picture
    assert read.getpixel((16, 2)) == pytest.approx((255 * top_is_white,) * 3, abs=8)


@pytest.mark.parametrize(
    ("files", "classify", "expected"),
    [
        ({"a/1.png": PNG, "a/2.png": PNG, "x.png": PNG}, "", ["x.png"]),
        ({"a/1.png": PNG, "a/2.png": PNG, "Classify/x.png": PNG}, "", ["Classify/x.png"]),
        ({"a/1.png": PNG, "a/X.png": PNG, "a/2.png": PNG}, " x.PNG ,", ["a/X.png"]),
        ({"1. a.png": PNG, "2. b.png": PNG, "3. x, y.png": PNG}, "x y.png", ["x y.png"]),
        ({"1. a.png": PNG, "2. a.png": PNG, "3. a.png": PNG}, "2. a.png", ["2. a.png"]),
        ({"1. a.zip": zipped({"a/1.png": PNG, "a/2.png": PNG}), "2. x.png": PNG}, "", ["x.png"]),
    ],
)
def test_each_way_to_give_a_separate_photo(files, classify, expected):
    found = album(files, classify)
    assert [photo.file for photo in found.separate] == expected
    assert ([len(each) for each in found.classes.values()], found.notes) == ([2], [])


def test_a_name_that_fits_no_photo_or_several_is_reported():
    assert "No photo is called '9.png'" in album(TEMPLATE, "9.png").notes[0]
    with pytest.raises(InputError, match=r"Several photos are called '1\.png'"):
        album(TEMPLATE, "1.png")


def test_a_separate_photo_is_classified_and_teaches_nothing(tmp_path):
    without = taught(tmp_path, TEMPLATE)
    result = taught(tmp_path, TEMPLATE | {"<i>.png": TEMPLATE["roller/4.png"]})
    assert (result.metrics, saved_file(result)) == (without.metrics, saved_file(without))
    # It is a copy of the second class's test photo, so it must get that photo's answers.
    expected = [row for row in without.tables["guesses"] if row["photo"] == 1]
    assert [
        (row["method"], row["guess"], row["cosine"]) for row in result.tables["classified"]
    ] == [(row["method"], row["guess"], pytest.approx(row["cosine"], abs=1e-2)) for row in expected]
    assert said(result).endswith("takes the separate photo for the new class “roller”.")
    assert "To classify: <i>.png" in pictured(result)


@pytest.mark.parametrize(("name", "right"), [("Pine_tree", 1), ("oak", 0)])
def test_a_base_class_of_the_same_name_is_a_right_answer(tmp_path, monkeypatch, name, right):
    always_pine = torch.eye(len(BASE) + 1)[[BASE.index("pine tree")]]
    monkeypatch.setattr(ConcmClassifier, "scores", lambda self, features: always_pine)
    result = taught(tmp_path, {"1.png": PNG, "2.png": PNG}, name=name)
    assert (result.tables["guesses"][0]["guess"], result.metrics["right"]) == ("pine tree", right)
    assert ("is a base class already" in result.notes[0]) == bool(right)


def test_the_sentence_says_when_only_the_baseline_is_right():
    result = record("concm.teach")
    for method, right in ((CONCM, False), (PLAIN, True)):
        next(row for row in result.tables["guesses"] if row["method"] == method)["right"] = right
    assert said(result).endswith("Plain prototypes get it right.")


def test_stripes_and_plurals_calibrate_and_the_unknown_gives_a_note():
    result = backend.run("concm.teach", parts="Stripes; wheels and feet, wheal, zzz")
    rows = result.tables["parts"]
    assert [row["part"] for row in rows] == ["its own photos", "foot", "wheel", "stripes"]
    assert sum(row["weight"] for row in rows) == pytest.approx(1, abs=1e-4)
    assert ("'wheal'" in result.notes[0], "wheel" in result.notes[0]) == (True, True)
    assert "'zzz', so that attribute is left out." in result.notes[1]


def test_an_added_attribute_is_remembered_as_the_shipped_parts_are(monkeypatch):
    having = [name for name in BASE if "wheel" in feature_sets.cifar_classes()[name]]
    monkeypatch.setitem(attributes.CLASSES_WITH, "wheel", having)
    memory, _ = incremental.shipped_base_stage()
    finish(teach._remember(memory, ["wheel"], BASE))
    for stored in (memory.parts, memory.words):
        assert torch.allclose(stored[-1], stored[PARTS.index("wheel")], atol=0.01)


def test_the_added_attributes_are_new_and_of_base_classes():
    assert not attributes.CLASSES_WITH.keys() & set(PARTS)
    assert {name for names in attributes.CLASSES_WITH.values() for name in names} <= set(BASE)


@seed(0)
@given(st.lists(st.sampled_from([*PARTS, *attributes.CLASSES_WITH]), unique=True))
def test_every_known_attribute_matches_itself(names):
    assert attributes.match(" , ".join(names).upper(), PARTS) == (names, [])
