"""Normalises a text, and tells whether the detectors can judge it at all."""

import re
import unicodedata
import zlib

import py3langid

SHORT, FOREIGN, NOT_PROSE, REPETITIVE = "too short", "not English", "not prose", "repetitive"
_TO_PLAIN_CHARACTERS = str.maketrans(
    "‘’“”\u2010", "''\"\"-", "\u00ad\u200b\u200c\u200d\u2060\ufeff"
)
_WORD = re.compile(r"\W*[^\W\d_]+(?:['.,;:!?\"()/–—-]+[^\W\d_]+)*\W*")
_CODE = re.compile(r"[=_{}\[\]<>|\\#@^~`]")
_FUNCTION_WORD_LIST = (  # the commonest function words of English
    "a about all also an and are as at be been but by can did do for from had has have he her his "
    "i if in into is it its me more my no not of on or our she so than that the their there these "
    "they this to was we were what when which who will with would you your"
)
_FUNCTION_WORDS = frozenset(_FUNCTION_WORD_LIST.split())


def normalise(text: str) -> str:
    """Undo what editors and wrapping do: line ends, curly quotes, ligatures, invisible marks.

    Wrapping may break a line after a hyphen, or on either side of a double one.
    """
    text = text.encode(errors="replace").decode()  # JSON can hold half of a character
    text = " ".join(unicodedata.normalize("NFKC", text).translate(_TO_PLAIN_CHARACTERS).split())
    return re.sub(r"(?<=\w-) ", "", re.sub(r" ?(-{2,}) ?", r"\1", text))


def reason_to_abstain(text: str) -> str:
    """Say why a normalised passage cannot be judged against English prose, or return ""."""
    letters, code_characters = sum(map(str.isalpha, text)), len(_CODE.findall(text))
    if letters <= 0.55 * len(text) or code_characters > len(text) / 25:
        return NOT_PROSE
    encoded = text.encode()
    if len(zlib.compress(encoded)) < 0.33 * len(encoded):
        return REPETITIVE
    words = text.split()
    function_words = sum(word.strip(".,;:!?\"'()").lower() in _FUNCTION_WORDS for word in words)
    function_word_share = function_words / len(words)
    if py3langid.classify(text.lower())[0] != "en" and function_word_share < 0.25:
        return FOREIGN
    alphabetic_share = sum(bool(_WORD.fullmatch(word)) for word in words) / len(words)
    return NOT_PROSE if function_word_share < 0.12 or alphabetic_share < 0.7 else ""
