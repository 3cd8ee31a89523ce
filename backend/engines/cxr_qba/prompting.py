"""Reading sentences with a language model that is shown a few examples."""

import re
from collections.abc import Sequence

from backend.core.contract.errors import InputError
from backend.core.contract.results import Progress, Steps
from backend.core.models import generation, language
from backend.engines.cxr_qba import rules, vocabulary
from backend.engines.cxr_qba.rules import FindingMention

BATCH_SIZE = 8
MOST_ANSWER_TOKENS, MOST_SENTENCE_TOKENS = 28, 400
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


def parse_answer(answer: str) -> list[FindingMention]:
    """The mentions in the first line of the model's answer.

    If some piece of the line is not in the examples' form, the other pieces' mentions get an issue.
    """
    line = answer.lower().partition("\n")[0]
    pieces = [piece for piece in line.split(";") if piece.strip(" .") not in ("", "none")]
    items = [match for piece in pieces if (match := _ITEM.fullmatch(piece))]
    if pieces and not items:
        return [FindingMention(answer.strip(), None, positive=False, issue="not interpretable")]
    mentions = []
    for wording, state in dict.fromkeys(item.groups() for item in items):
        for finding in vocabulary.findings_named_in(wording) or [""]:
            mention = FindingMention(
                wording,
                finding or None,
                positive=state != "absent",
                certainty="uncertain" if state == "possible" else "certain",
                issue="none" if len(items) == len(pieces) else "mostly interpretable",
            )
            mentions.append(rules.add_details(mention, wording))
    return mentions


def prompt_model(sentences: Sequence[str], model: str) -> Steps[dict[str, str]]:
    """The model's answer for each different sentence."""
    scorer = yield from language.load(model)
    if scorer.model.config.is_encoder_decoder:
        raise InputError(f"{model} has an encoder. Extraction needs a model that continues text.")
    texts = sorted(dict.fromkeys(sentences), key=len)  # a batch of like lengths needs less padding
    examples = scorer.encode(EXAMPLES)
    answers: dict[str, str] = {}
    for start in range(0, len(texts), BATCH_SIZE):
        yield Progress(message=f"Sentence {start + 1} of {len(texts)}", fraction=start / len(texts))
        batch = texts[start : start + BATCH_SIZE]
        prompts = [scorer.encode(f" {text}\nFindings:")[-MOST_SENTENCE_TOKENS:] for text in batch]
        completions = generation.complete(
            scorer.model, prompts, MOST_ANSWER_TOKENS, ends=scorer.ends_line, prefix=examples
        )
        answers |= zip(batch, map(scorer.decode, completions), strict=True)
    return answers
