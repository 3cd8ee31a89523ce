"""Numbers and plurals as people read them, for every sentence, label and message."""

import math

UNDEFINED = "–"
_SCALES = ((1e12, "trillion"), (1e9, "billion"), (1e6, "million"))
_SMALLEST, _LARGEST = 1e-4, 1e15  # outside of these, a number is written with a power of ten
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def number(value: float | None, digits: int = 3, *, signed: bool = False) -> str:
    """Write a number of any size to `digits` significant digits, keeping all whole digits.

    >>> number(94123.4), number(0.012345), number(2.50), number(0.5, signed=True)
    ('94,123', '0.0123', '2.5', '+0.5')
    >>> number(205_265_600_183), number(-3.21e-15), number(None)
    ('205 billion', '-3.21 × 10⁻¹⁵', '–')
    """
    if value is None or not math.isfinite(value):
        return UNDEFINED
    if value == 0:
        return "0"
    mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
    rounded = float(f"{mantissa}e{exponent}")
    if not _SMALLEST <= abs(rounded) < _LARGEST:
        power = str(int(exponent)).translate(_RAISED)
        return f"{number(float(mantissa), digits, signed=signed)} × 10{power}"
    for scale, name in _SCALES:
        if abs(rounded) >= scale:
            return f"{number(rounded / scale, digits, signed=signed)} {name}"
    text = fixed(value, max(digits - 1 - int(exponent), 0), signed=signed)
    return text.rstrip("0").rstrip(".") if "." in text else text


def fixed(value: float | None, decimals: int = 2, *, signed: bool = False) -> str:
    """Write a number of known scale with so many decimals. What rounds to zero has no sign.

    >>> fixed(-0.001), fixed(0.004, signed=True), fixed(1234.5, 1, signed=True)
    ('0.00', '0.00', '+1,234.5')
    """
    if value is None or not math.isfinite(value):
        return UNDEFINED
    sign = "+" if signed and round(value, decimals) else ""
    return f"{value:{sign}z,.{decimals}f}"


def percent(share: float | None, decimals: int = 0, *, signed: bool = False) -> str:
    """Write a share as a percentage.

    >>> percent(0.256), percent(-0.001), percent(0.0123, 1, signed=True)
    ('26%', '0%', '+1.2%')
    """
    if share is None or not math.isfinite(share):
        return UNDEFINED
    return fixed(100 * share, decimals, signed=signed) + "%"


def counted(count: float, noun: str, plural: str = "") -> str:
    """Write a count with its noun, whose plural ends in s unless it is given.

    >>> counted(1, "row"), counted(1200, "row"), counted(2, "person", "people")
    ('1 row', '1,200 rows', '2 people')
    """
    written = number(count)
    return f"{written} {noun if written == '1' else plural or noun + 's'}"
