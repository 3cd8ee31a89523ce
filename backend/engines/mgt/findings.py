"""The findings of the paper's abstract, and how each is tested. It imports nothing heavy."""

from dataclasses import replace

from backend.core.contract.findings import FindingSpec

CALIBRATED, RAW_MEAN, GUESSING = "Calibrated", "Raw mean", "Guessing"
POSITION_WEIGHT, FIELD = "Position weight only", "Markov field only"
ADJACENT, DISTANT = "Adjacent tokens", "Tokens 20 apart"
LATER, EARLY = "From the 30th token on", "The first ten tokens"
SMOOTHED = ", smoothed"  # a control's scores, each averaged with the one before it

IMPROVES = FindingSpec(
    id="improves",
    statement="Markov calibration improves detectors, also on generators that it was not fitted "
    "to and on paraphrases.",
    kind="superiority",
    metric="AUROC (the chance that a machine text outscores a human one), averaged over four "
    "detectors",
    unit="fit",
    method=CALIBRATED,
    baselines=(RAW_MEAN,),
    margin=0.01,
    control=(CALIBRATED, GUESSING),
    theirs="On DetectRL, likelihood goes from 0.722 to 0.808, log-rank from 0.721 to 0.833, "
    "entropy from 0.633 to 0.670, and Fast-DetectGPT from 0.610 to 0.617 (from a summary that we "
    "could not confirm).",
    scale="GPT-2 small reads 256 tokens, where the paper's GPT-2 medium reads 1,024. Each of "
    "DetectRL's four generators is judged by a calibration that was fitted to the other three, and "
    "to no paraphrase. Every method takes the authors' settings, so none is tuned.",
)
FIELD_ADDS = replace(
    IMPROVES,
    id="field-adds",
    statement="The Markov field adds to what the position weight gains alone.",
    baselines=(POSITION_WEIGHT,),
    theirs="The paper reports that the method does worse without the field. We could not confirm "
    "by how much.",
    scale="These are the same fits and texts. The position weight has nothing to train: it only "
    "discounts about the first 30 tokens.",
)
NEIGHBOURS = FindingSpec(
    id="neighbours",
    statement="The scores of neighbouring tokens are more alike than those of distant ones.",
    kind="superiority",
    metric="logarithm of the mean gap between two tokens' scores (0.05 is a gap 5% smaller), "
    "averaged over likelihood, log-rank and entropy",
    unit="text",
    method=ADJACENT,
    baselines=(DISTANT,),
    margin=0.05,
    lower_is_better=True,
    control=(ADJACENT + SMOOTHED, DISTANT + SMOOTHED),
    theirs="Figure 2 shows the gap growing with the distance. We could not confirm its values.",
    scale="We use GPT-2 small, on the human and machine texts of the headline, without "
    "paraphrases. The first ten tokens are skipped, so that an unsteady start cannot cause it.",
)
UNSTEADY_START = replace(
    NEIGHBOURS,
    id="unsteady-start",
    statement="Token scores are less steady at the start of a text than later on.",
    method=LATER,
    baselines=(EARLY,),
    control=(LATER + SMOOTHED, LATER),
    theirs="Figure 3 shows the gap between adjacent scores at its highest at the start. We could "
    "not confirm its values.",
    scale="The paper measures positions as a share of the text. We count tokens, as its position "
    "weight does.",
)
_ON_OWN_TEXTS = {"unit": "fit, or group of texts", "control": (RAW_MEAN, GUESSING)}
ON_OWN_DATA = (
    IMPROVES.on_own_data(
        "The calibration is fitted to half of your texts, and tested on the others, of which the "
        "scorer reads 256 tokens. Every method takes the authors' settings, so none is tuned.",
        statement="On your texts, Markov calibration improves detectors.",
        **_ON_OWN_TEXTS,
    ),
    FIELD_ADDS.on_own_data(FIELD_ADDS.scale, **_ON_OWN_TEXTS),
)
