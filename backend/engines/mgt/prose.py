"""Bringing a text into one form, and telling whether the detectors can judge it at all."""

import re
import unicodedata
import zlib

import py3langid

SHORT, FOREIGN, NOT_PROSE, REPETITIVE = "too short", "not English", "not prose", "repetitive"
_PLAIN = str.maketrans("‘’“”\u2010", "''\"\"-", "\u00ad\u200b\u200c\u200d\u2060\ufeff")
_WORD = re.compile(r"\W*[^\W\d_]+(?:['.,;:!?\"()/–—-]+[^\W\d_]+)*\W*")
_CODE = re.compile(r"[=_{}\[\]<>|\\#@^~`]")
_GLUE = (  # the small words that hold English sentences together
    "a about all also an and are as at be been but by can did do for from had has have he her his "
    "i if in into is it its me more my no not of on or our she so than that the their there these "
    "they this to was we were what when which who will with would you your"
)
_GLUE_WORDS = frozenset(_GLUE.split())


def tidy(text: str) -> str:
    """Undo what editors and wrapping do: line ends, curly quotes, ligatures, invisible marks.

    Wrapping may break a line after a hyphen, or on either side of a double one.
    """
    text = text.encode(errors="replace").decode()  # JSON can hold half of a character
    text = " ".join(unicodedata.normalize("NFKC", text).translate(_PLAIN).split())
    return re.sub(r"(?<=\w-) ", "", re.sub(r" ?(-{2,}) ?", r"\1", text))


def objection(text: str) -> str:
    """Why a tidy passage cannot be judged against English prose, or nothing."""
    words, packed = text.split(), text.encode()
    if sum(map(str.isalpha, text)) <= 0.55 * len(text) or len(_CODE.findall(text)) > len(text) / 25:
        return NOT_PROSE
    if len(zlib.compress(packed)) < 0.33 * len(packed):
        return REPETITIVE
    glue = sum(word.strip(".,;:!?\"'()").lower() in _GLUE_WORDS for word in words) / len(words)
    if py3langid.classify(text.lower())[0] != "en" and glue < 0.25:
        return FOREIGN
    wordy = sum(bool(_WORD.fullmatch(word)) for word in words) / len(words)
    return NOT_PROSE if glue < 0.12 or wordy < 0.7 else ""
