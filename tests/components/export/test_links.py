import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.core import catalog
from components.export import links

NPSQ = catalog.paper("npsq")


@pytest.mark.parametrize("paper", catalog.papers(), ids=lambda paper: paper.id)
def test_every_preset_survives_a_link(paper):
    for preset in paper.presets:
        values = paper.defaults | dict(preset.values) | {"seed": 7}
        link = links.read(links.write(paper, values))
        assert (link.tab, paper.defaults | link.values, link.faults) == (paper.id, values, [])


@given(st.text(st.characters(exclude_characters="\r", codec="utf-8"), max_size=40))
def test_typed_text_travels_only_on_request(text):
    values = NPSQ.defaults | {"question": text}
    assert "question" not in links.read(links.write(NPSQ, values)).values
    assert links.read(links.write(NPSQ, values, with_typed=True)).values["question"] == text


def test_a_damaged_link_keeps_what_it_can():
    link = links.read("?tab=moe&gamma=nan&devices=8&layer=999&colour=red&__theme=dark")
    assert link.values == {"devices": 8}
    assert [w in f for w, f in zip(("gamma", "layer", "colour"), link.faults, strict=True)] == [
        True
    ] * 3
    assert links.read("?tab=nothing").tab == links.read("").tab == links.HOME


def test_a_link_cannot_name_a_model_that_is_not_offered():
    assert links.read("?tab=npsq&model=some/other").values == {}
