"""Reading sentences with a language model that is shown a few examples."""

import re
from collections.abc import Sequence

from backend.core.contract.errors import InputError
from backend.core.contract.results import Progress, Steps
from backend.core.models import generation, language
from backend.engines.cxr_qba import rules, vocabulary
from backend.engines.cxr_qba.rules import Mention

BATCH, MOST_TOKENS = 8, 28
EXAMPLES = """List each finding of the sentence as present, absent or possible.

Sentence: No pleural effusion or pneumothorax.
Findings: pleural effusion (absent); pneumothorax (absent)

Sentence: Mild left basilar atelectasis.
Findings: mild left basilar atelectasis (present)

Sentence: The mediastinum is unremarkable.
Findings: none

Sentence: Right apical opacity, which may be scarring.
Findings: right apical opacity (present); scarring (possible)

Sentence: Heart size is normal.
Findings: cardiomegaly (absent)

Sentence: Stable cardiomegaly without edema.
Findings: cardiomegaly (present); edema (absent)

Sentence:"""
_ITEM = re.compile(r"\s*([^()]+?)\s*\((present|absent|possible)\)\.?\s*")


def parsed(answer: str) -> list[Mention]:
    """What the model's line says.

    A piece that is not in the examples' form is an issue of the others.
    """
    pieces = [
        piece
        for piece in answer.lower().partition("\n")[0].split(";")
        if piece.strip(" .") not in ("", "none")
    ]
    items = [match for piece in pieces if (match := _ITEM.fullmatch(piece))]
    found = []
    for wording, state in dict.fromkeys(item.groups() for item in items):
        for name in vocabulary.named(wording) or [""]:
            mention = Mention(
                wording,
                name or None,
                state != "absent",
                "uncertain" if state == "possible" else "certain",
            )
            mention.issue = "none" if len(items) == len(pieces) else "mostly interpretable"
            found.append(rules.described(mention, wording))
    return found or [Mention(answer.strip(), None, False, issue="not interpretable")] * bool(pieces)


def read(sentences: Sequence[str], model: str) -> Steps[dict[str, str]]:
    """The model's line for each different sentence."""
    scorer = yield from language.load(model)
    if scorer.model.config.is_encoder_decoder:
        raise InputError(f"{model} has an encoder. Extraction needs a model that continues text.")
    waiting, stem, lines = (
        sorted(dict.fromkeys(sentences), key=len),
        scorer.encode(EXAMPLES),
        dict[str, str](),
    )
    while batch := waiting[len(lines) :][:BATCH]:
        yield Progress(
            message=f"Sentence {len(lines) + 1} of {len(waiting)}",
            fraction=len(lines) / len(waiting),
        )
        tails = [scorer.encode(f" {text}\nFindings:")[-400:] for text in batch]
        answers = generation.complete(
            scorer.model, tails, MOST_TOKENS, ends=scorer.ends_line, prefix=stem
        )
        lines |= zip(batch, map(scorer.decode, answers), strict=True)
    return lines
