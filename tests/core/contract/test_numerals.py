import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.core.contract.numerals import counted, fixed, number, percent

SCALES = {"": 1, "million": 1e6, "billion": 1e9, "trillion": 1e12}
FINITE = st.floats(-1e300, 1e300, allow_subnormal=False)


def read_back(text):
    digits, _, rest = text.replace(",", "").partition(" ")
    if not rest.startswith("×"):
        return float(digits) * SCALES[rest]
    return float(f"{digits}e{rest[4:].translate(str.maketrans('⁻⁰¹²³⁴⁵⁶⁷⁸⁹', '-0123456789'))}")


@given(FINITE, st.booleans())
def test_a_number_reads_back_to_its_three_digits(value, signed):
    text = number(value, signed=signed)
    assert read_back(text) == pytest.approx(value, rel=0.0051, abs=0)
    assert not re.search(r"\de", text)


@given(st.floats(-0.02, 0.02), st.integers(0, 3), st.booleans())
def test_zero_has_no_sign(value, decimals, signed):
    for text in (fixed(value, decimals, signed=signed), percent(value, decimals, signed=signed)):
        assert not re.fullmatch(r"[-+][0.]+%?", text)


@pytest.mark.parametrize(
    ("value", "text"),
    [(9.41e4, "94,100"), (999_600, "1 million"), (0.99996, "1"), (100, "100"), (1e-4, "0.0001")],
)
def test_numbers_at_the_edges(value, text):
    assert number(value) == text


def test_a_count_that_rounds_to_one_is_singular():
    assert (counted(1.001, "expert"), counted(1.5, "expert")) == ("1 expert", "1.5 experts")
