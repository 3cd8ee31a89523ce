import pytest
import torch

from backend.core.contract.errors import InputError
from backend.core.contract.settings import LabelledSettings, Upload
from backend.core.data import labelled

ROWS = [f"{i},{i % 7},{'red' if i % 3 else 'blue'},{'ab'[i % 2]}" for i in range(40)]


def read(rows=ROWS, head="id,size,colour,label", series=False, **settings):
    upload = Upload("mine.csv", "\n".join([head, *rows]).encode())
    return labelled.uploaded(upload, LabelledSettings(**settings), series)


def test_the_digits_are_split_with_none_lost():
    task = labelled.digits()
    assert [len(part.y) for part in (task.train, task.valid, task.test)] == [1000, 297, 500]
    typed = ",".join(str(int(ink)) for ink in (task.test.x[0] + 0.5) * 8)
    assert torch.equal(labelled.question(task, typed), task.test.x[:1])


def test_only_the_training_rows_set_the_scale_and_a_typed_row_is_scaled_alike():
    task = read()
    assert [column.name for column in task.columns] == ["size", "colour"]
    assert torch.std_mean(task.train.x[:, 0], correction=0) == pytest.approx((1, 0), abs=1e-6)
    assert (
        labelled.question(task, "3; red")[0].tolist()
        in torch.cat([task.train.x, task.test.x]).tolist()
    )


def test_a_label_is_one_class_in_any_form_of_unicode():
    spellings = ("café noir", "cafe\u0301\u00a0noir", "tea")
    assert read([f"{i},1,red,{spellings[i % 3]}" for i in range(30)]).classes == [
        "café noir",
        "tea",
    ]


def test_labels_that_differ_only_in_case_are_kept_apart_and_named():
    task = read([f"{i},1,red,{('Yes', 'yes', 'no')[i % 3]}" for i in range(30)])
    assert task.classes == ["Yes", "no", "yes"]
    assert "'Yes' and 'yes' differ only in letter case" in " ".join(task.notes)
    assert "letter case" not in " ".join(read().notes)


def test_gaps_are_reported():
    notes = " ".join(read([*ROWS, "40,,red,a", "41,2,red,"]).notes)
    assert "'size' fills its 1 empty cell." in notes
    assert "no label: 43" in notes


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rows": ROWS[:10]}, "20 labelled rows"),
        ({"rows": ROWS[::2] * 2}, "1 different value,"),
        ({"rows": [*ROWS, "40,1e20,red,a"]}, "Row 42 has a number beyond"),
        ({"series": True, "rows": [*ROWS, "40,1,7,a"]}, "'colour' must hold numbers"),
        ({"label": "kind"}, "kind"),
    ],
)
def test_a_bad_table_names_its_fault(options, cause):
    with pytest.raises(InputError, match=cause):
        read(**options)


@pytest.mark.parametrize("series", [False, True])
@pytest.mark.parametrize(("name", "stride"), [("visit", 1), ("patient_id", 7), ("caseID", 3.0)])
def test_an_identifier_cannot_give_away_the_label_of_a_sorted_file(name, stride, series):
    rows = [
        f"{1000 + stride * i},{i % 7},{i % 5},{i % 3},{i % 4},{'ab'[i // 20]}" for i in range(40)
    ]
    task = read(rows, f"{name},t1,t2,t3,t4,label", series)
    assert any(note.startswith(f"{name!r} is left out") for note in task.notes)
    without = read([row.partition(",")[2] for row in rows], "t1,t2,t3,t4,label", series)
    assert torch.equal(task.train.x, without.train.x)


def test_whole_numbers_that_all_differ_are_still_a_feature():
    task = read([f"{1000 + 7 * i},{'ab'[i % 2]}" for i in range(40)], "income,label")
    assert [column.name for column in task.columns] == ["income"]
