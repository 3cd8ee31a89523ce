"""The findings of HaDola's abstract, and how each is tested. It imports nothing heavy."""

from dataclasses import replace

from backend.core.contract.findings import FindingSpec

HADOLA, PLAIN, SEED = "HaDola", "Plain self-training", "Seed alone"
NO_WINDOW, NO_TRIGGER, NO_TERMS = "No window", "No trigger", "No KL terms"
ALL, COMMONEST = "All labels", "Commonest answer"
# Plain supervised fine-tuning (SFT) learns the majority answers, and none of the confidences.
SFT, SFT_ON_ALL, TEMPERED_SFT = "SFT on the seed", "SFT on all labels", "SFT with a temperature"
THIRDS = SUREST, MIDDLE, DOUBTFUL = "Surest third", "Middle third", "Most doubtful third"
THIRDS_BY_ANSWER = tuple(f"{third} of each answer" for third in THIRDS)
_UNCONFIRMED = "(from a summary that we could not confirm)"

FEW_LABELS = FindingSpec(
    id="few-labels",
    statement="With 5% of the labels, HaDola is as accurate as plain fine-tuning on all of them.",
    kind="non-inferiority",
    metric="HU-accuracy, which weighs an answer by people's confidence in it",
    unit="seed, or block of test questions",
    method=HADOLA,
    baselines=(SFT_ON_ALL,),
    margin=0.01,
    control=(SFT_ON_ALL, COMMONEST),
    theirs="Three large vision-language models match or pass fine-tuning on all labels, mostly by "
    f"under half a point, and the smaller BEiT3 does not {_UNCONFIRMED}.",
    scale="A linear model learns VQA v2's answers from a question's words, with no picture. It "
    "starts from nothing, where the paper's models can answer already and may need few labels for "
    "that reason. The gates' thresholds, β and λ are our reading.",
)
EQUAL_LABELS = replace(
    FEW_LABELS,
    id="equal-labels",
    statement="With the same 5% of the labels, HaDola is more accurate than plain fine-tuning or "
    "plain self-training.",
    kind="superiority",
    baselines=(PLAIN, SFT, SEED),
    variants=(NO_WINDOW, NO_TRIGGER, NO_TERMS),
    control=(HADOLA, COMMONEST),
    theirs="On VQA v2, Qwen2.5-VL reaches 76.75 with the whole method, 72.23 with random "
    f"selection and 71.56 with no error trigger {_UNCONFIRMED}.",
    scale="Every method trains on the same annotated questions. HaDola's trigger measures "
    "influence on a fifth of those, and gets no further ones.",
)
DOUBT_TEACHES_LESS = replace(
    FEW_LABELS,
    id="doubt-teaches-less",
    statement="Questions on which people were unsure teach a model less than those on which they "
    "were sure.",
    kind="superiority",
    method=SUREST,
    baselines=(DOUBTFUL,),
    control=(SUREST, COMMONEST),
    theirs="Fine-tuning does best on questions of low human uncertainty, and worst on those of "
    f"high {_UNCONFIRMED}.",
    scale="The paper's tier of high uncertainty holds one question in 200. So we draw 15% of the "
    "questions, rank them by people's confidence, and train on each third alone.",
)
SFT_MISSES_DOUBT = replace(
    FEW_LABELS,
    id="sft-misses-doubt",
    statement="Plain fine-tuning misses people's doubt: a model that also learns their confidences "
    "comes nearer to their spread of answers.",
    kind="superiority",
    metric="fall in the logarithm of the KL from people's answers, where 0.05 is about 5%",
    method=SEED,
    baselines=(SFT, TEMPERED_SFT),
    margin=0.05,
    lower_is_better=True,
    control=(SEED, COMMONEST),
    theirs="The abstract says that models trained on the majority answer alone fail to capture "
    "people's uncertainty. We know of no figure for it.",
    scale="Both learn from the same 5%, at the rates that brought them nearest in tuning. "
    "Softening plain fine-tuning's answers with a tuned temperature is our addition.",
)
CALIBRATED = replace(
    SFT_MISSES_DOUBT,
    id="calibrated",
    statement="HaDola's answers are spread more like people's than those of plain fine-tuning.",
    method=HADOLA,
    baselines=(SFT,),
    control=(HADOLA, COMMONEST),
    theirs="The abstract says that HaDola makes models better calibrated. We know of no figure "
    "for it.",
    scale="These are the models that were tuned for accuracy. The KL is taken over all of the "
    "hundred answers that they know. Whether the paper takes it only over those that people gave "
    "is unconfirmed.",
)
FINDINGS = (FEW_LABELS, EQUAL_LABELS, DOUBT_TEACHES_LESS, SFT_MISSES_DOUBT, CALIBRATED)

_ON_TEXTS = {"unit": "seed, or text", "control": (SFT_ON_ALL, COMMONEST)}
ON_OWN_DATA = (
    FEW_LABELS.on_own_data(
        "A linear model learns your answers from the words of your texts. HaDola gets the labels "
        "of 5% of the training items, or of ten if that is more. Each method gets equally many "
        "learning rates for its first fit.",
        **_ON_TEXTS,
    ),
    EQUAL_LABELS.on_own_data(EQUAL_LABELS.scale, **_ON_TEXTS),
)
