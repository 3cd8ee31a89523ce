"""Questions in words for a language model, and the verifier of its answers."""

import re
from collections.abc import Sequence
from decimal import Decimal

from backend.core.contract.errors import InputError
from backend.core.contract.settings import ExampleSettings, Upload
from backend.core.data.reading.cells import as_key
from backend.core.data.reading.examples import read_examples
from backend.core.models import language
from backend.core.models.rollouts import VerifiableQuestion, VerifiableTask
from backend.engines.relift.spec import EXAMPLE_COLUMNS

ADAPTED_BLOCKS = 4  # at the top of the model
BATCH_QUESTIONS = 8  # also M, the number that the buffer waits for
RL_LEARNING_RATE, FT_LEARNING_RATE = 2e-3, 3e-3
LONGEST_PROMPT, LONGEST_ANSWER = 128, 48  # tokens
TEMPLATE = "Question: What is 2 + 3?\nAnswer: 5\nQuestion: {}\nAnswer:"
_NUMBER = r"(?:(?<![\d)])-)?\d+(?:,\d{3})*(?:\.\d+)?"


def final_answer(text: str) -> str:
    """Read an output as the verifier does: its last number or, if it has none, its words."""
    if numbers := re.findall(_NUMBER, text, re.ASCII):
        return f"{Decimal(numbers[-1].replace(',', '')).normalize():f}"
    return text.rpartition("=")[2].strip().rstrip(".").casefold()


def encode(
    scorer: language.Scorer, text: str, answer: str, solution: str = ""
) -> VerifiableQuestion:
    """Tokenise a question and its demonstration.

    A solution with no "=" gets the answer added, unless it ends in it. A wrong one stays wrong.
    """
    answer = as_key(answer)  # the verifier reads only ASCII's digits
    if re.fullmatch(r"-?\d+,\d{1,2}", answer):
        answer = answer.replace(",", ".")
    worked = " ".join(solution.split())
    if not worked or ("=" not in worked and final_answer(worked) != final_answer(answer)):
        worked = f"{worked} = {answer}" if worked else answer
    prompt = scorer.encode(TEMPLATE.format(text))
    demonstration = scorer.encode(f" {worked}\n")
    if len(prompt) > LONGEST_PROMPT or len(demonstration) > LONGEST_ANSWER:
        raise InputError(
            f"its question is over {LONGEST_PROMPT} tokens, or its solution over {LONGEST_ANSWER}"
        )
    return VerifiableQuestion(tuple(prompt), final_answer(answer), tuple(demonstration), text)


def read(
    scorer: language.Scorer, upload: Upload, settings: ExampleSettings
) -> tuple[list[VerifiableQuestion], list[str]]:
    """Read a user's questions, with notes."""
    return read_examples(
        upload, settings, EXAMPLE_COLUMNS, lambda *cells: encode(scorer, *cells), fewest=10
    )


def task_of(scorer: language.Scorer, questions: Sequence[VerifiableQuestion]) -> VerifiableTask:
    """The verifier, which lets an answer be as long as the longest demonstration."""
    return VerifiableTask(
        final_answer=lambda ids: final_answer(scorer.decode(ids)),
        ends=scorer.ends_line,
        max_tokens=max(len(question.demonstration) for question in questions),
        questions_at_once=BATCH_QUESTIONS,
    )
