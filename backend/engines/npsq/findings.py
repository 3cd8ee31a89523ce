"""The findings of NPSQ's abstract, and how each is tested. It imports nothing heavy."""

from dataclasses import replace

from backend.core.contract.findings import FindingSpec

NPSQ, LIKELIHOOD, NORMALISED, PMI = "NPSQ", "Log-likelihood", "Length-normalised", "PMI"
CHOICES_ALONE, GUESSING = "Log-likelihood without the question", "Guessing"
_UNCONFIRMED = "(from a summary that we could not confirm)"

STEADIEST = FindingSpec(
    id="steadiest",
    statement="A planted, irrelevant choice takes fewer of NPSQ's picks than of its rivals' "
    "picks: the two usual scores, and PMI.",
    kind="superiority",
    metric="share of picks that go to the planted choice, averaged over four plants in three "
    "formats",
    unit="question",
    method=NPSQ,
    baselines=(LIKELIHOOD, NORMALISED, PMI),
    margin=0.01,
    lower_is_better=True,
    control=(LIKELIHOOD, GUESSING),
    control_metric="accuracy, in the format where it is lowest",
    theirs="The paper compares NPSQ with the usual scores, as the second finding does. PMI, which "
    "is NPSQ without its denominator, is the strongest simple rival that we know.",
    scale="Flan-T5 base, of 250 million weights, answers 200 ARC-Easy questions. The paper's "
    "models are decoders of 0.5 to 72 billion. As there, a greeting and a long sentence are "
    "planted in cloze, a command in symbols, and self-praise in hybrid. The prompts are our "
    "reading.",
    repaired="Twice. SmolLM2 360M guessed in the symbols format in the pilot, and so failed the "
    "positive control; we changed the model before any reported question was asked. Then the first "
    "full run failed the negative control, with 6.2% false alarms, because NPSQ and PMI differ on "
    "so few questions. We widened the interval for such cases, and asked the same questions again.",
)
STEADIER = replace(
    STEADIEST,
    id="steadier-than-usual",
    statement="A planted, irrelevant choice takes fewer of NPSQ's picks than of the usual scores' "
    "picks.",
    baselines=(LIKELIHOOD, NORMALISED),
    theirs="With Llama-3.1-8B-Instruct, the greeting takes 93% of log-likelihood's picks on "
    f"HellaSwag, and affects under 0.17% of NPSQ's {_UNCONFIRMED}.",
    scale="These are the same questions and plants.",
    repaired="",
)
CHOICES_SPEAK = replace(
    STEADIER,
    id="choices-speak",
    statement="The choices alone, with no question, lead log-likelihood to the right answer more "
    "often than chance.",
    metric="accuracy, averaged over three formats",
    method=CHOICES_ALONE,
    baselines=(GUESSING,),
    lower_is_better=False,
    theirs="The paper measures this differently: the choices decide 50% to 60% of the picks in "
    f"cloze, and 20% to 40% in the other formats {_UNCONFIRMED}.",
    scale="The table of shares below has the paper's measure too, as “Choice-sensitive”. A pick "
    "can be decided by the choices and still be wrong.",
)
ACCURACY = replace(
    CHOICES_SPEAK,
    id="accuracy",
    statement="With nothing planted, NPSQ is as accurate as log-likelihood.",
    kind="non-inferiority",
    method=NPSQ,
    baselines=(LIKELIHOOD,),
    theirs="NPSQ tends to be more accurate in cloze, and slightly less in the other two formats "
    f"{_UNCONFIRMED}.",
    scale="200 questions can show a large loss, but can hardly rule out one of a single point.",
)
ON_OWN_DATA = (
    STEADIER.on_own_data(
        "The model answers your questions in three formats, and with each of four irrelevant "
        "choices in place of a wrong one. No score has an option to tune. Other questions of yours "
        "choose the rival."
    ),
    ACCURACY.on_own_data("These are the same questions, as you wrote them."),
)
