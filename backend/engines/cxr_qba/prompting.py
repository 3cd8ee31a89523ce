"""Reading sentences with a language model that is shown a few examples.

The model is asked about each finding that a sentence names, and the likeliest of three fixed
answers is taken. The examples are model-written.
"""

import re
from collections.abc import Sequence

from backend.core.contract.errors import InputError
from backend.core.contract.results import Progress, Steps
from backend.core.models import continuations, language
from backend.engines.cxr_qba import rules, vocabulary
from backend.engines.cxr_qba.rules import FindingMention

FindingQuery = tuple[str, str]  # a sentence, and a finding that it names
ANSWERS = ("absent", "present", "possible")
BATCH_SIZE, MOST_SENTENCE_TOKENS = 32, 300
EXAMPLES = """Each sentence is from a chest X-ray report. \
Say whether the finding is present, absent or possible.

Sentence: No pleural effusion or pneumothorax.
pleural effusion: absent
pneumothorax: absent

Sentence: Mild left basilar atelectasis.
atelectasis: present

Sentence: Right apical opacity, which may be scarring.
lung opacity: present
scarring: possible

Sentence: Stable cardiomegaly without edema.
cardiomegaly: present
edema: absent

Sentence: The lungs are clear of consolidation, mass or infiltrate.
consolidation: absent
infiltrate: absent

Sentence: No change in the small right effusion.
pleural effusion: present

Sentence: Old healed rib fracture, but no acute pneumonia.
fracture: present
pneumonia: absent

Sentence: Heart size is normal.
cardiomegaly: absent

Sentence: Cannot exclude a nodule.
nodule: possible

Sentence: The pneumothorax has resolved.
pneumothorax: absent

Sentence: Calcified granuloma in the left lung.
granuloma: present

Sentence: There is no evidence of focal airspace disease, congestion or edema.
airspace disease: absent
edema: absent

"""
_CLAUSE_BREAK = re.compile(r"[,;:]|\b(?:and|but|or|with|without)\b", re.IGNORECASE)


def mention(sentence: str, finding: str, answer: str) -> FindingMention:
    """The model's answer as a mention, with the side and regions of the finding's own clause."""
    text, words = vocabulary.spelt_out(sentence), vocabulary.FINDINGS[finding].words
    clause = next((part.strip() for part in _CLAUSE_BREAK.split(text) if words.search(part)), text)
    certainty = "uncertain" if answer == "possible" else "certain"
    return rules.add_details(FindingMention(clause, finding, answer != "absent", certainty), clause)


def ask(queries: Sequence[FindingQuery], model: str) -> Steps[dict[FindingQuery, str]]:
    """The model's answer to each query. Those about one sentence should stand together."""
    scorer = yield from language.load(model)
    if scorer.model.config.is_encoder_decoder:
        raise InputError(f"{model} has an encoder. Extraction needs a model that continues text.")
    examples = scorer.encode(EXAMPLES + "Sentence:")
    options = [tuple(scorer.encode(f" {answer}")) for answer in ANSWERS]
    answers: dict[FindingQuery, str] = {}
    for start in range(0, len(queries), BATCH_SIZE):
        yield Progress(
            message=f"Question {start + 1} of {len(queries)}", fraction=start / len(queries)
        )
        batch, requests = queries[start : start + BATCH_SIZE], []
        for sentence, finding in batch:
            asked = scorer.encode(f" {vocabulary.spelt_out(sentence)}\n{finding}:")
            prompt = (*examples, *asked[-MOST_SENTENCE_TOKENS:])
            requests += [continuations.PromptCompletion(prompt, option) for option in options]
        chosen = continuations.log_probabilities(scorer, requests).reshape(len(batch), -1).argmax(1)
        answers |= zip(batch, (ANSWERS[i] for i in chosen), strict=True)
    return answers
