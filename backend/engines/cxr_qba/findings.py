"""The findings of CXR-QBA's paper, and how each is tested. It imports nothing heavy."""

from dataclasses import replace

from backend.core.contract.findings import FindingSpec

MODEL, RULES, CUES, KEYWORDS = "Language model", "Rules", "Six negation cues", "Keywords"
FINE_TUNING, LOWER = "Grade A or better", "Below grade A"
PRE_TRAINING, LOWEST = "Grade B or better", "Below grade B"
ANY_GRADE, MISMATCHED = "Any grade", "Held against another report"
FROM_RULES = {name: f"{name}, from the rules" for name in (FINE_TUNING, LOWER)}

MODEL_BEATS_RULES = FindingSpec(
    id="model-beats-rules",
    statement="A prompted language model extracts a report's findings better than rules do.",
    kind="superiority",
    metric="Matthews' correlation (MCC) with the codes that people gave the reports",
    unit="block of reports",
    method=MODEL,
    baselines=(RULES, CUES),
    margin=0.01,
    control=(RULES, KEYWORDS),
    theirs="Extracted by a model of 70 billion weights, its findings have an MCC of 0.71 with "
    "experts' labels, against 0.67 for Chest ImaGenome's. On rare findings it is 0.71 against "
    "0.59.",
    scale="SmolLM2 360M reads Open-i's reports. For each finding that a sentence names, it chooses "
    "absent, present or possible. The vocabulary's words spot those findings, as they do for the "
    "rules, so it cannot gain from new wording. The paper's prompts are unconfirmed.",
)
GRADES_TELL = replace(
    MODEL_BEATS_RULES,
    id="grades-tell",
    statement="Answers that are graded fit for fine-tuning, A or better, are more often right than "
    "the others.",
    metric="share of the answers to “Is there any …?” that agree with people's codes",
    method=FINE_TUNING,
    baselines=(LOWER,),
    control=(ANY_GRADE, MISMATCHED),
    theirs="The authors advise fine-tuning on grade A or better, which is 18% of their pairs, and "
    "pre-training on B or better. We know of no figure for how often each is right.",
    scale="The answers are built from the language model's findings. Rules stand in for the "
    "paper's judge of 8 billion weights. Most of its criteria are about detail and wording, which "
    "the codes cannot check.",
)
BOXES = replace(
    MODEL_BEATS_RULES,
    id="boxes",
    statement="The answers' boxes agree with radiologists' boxes better than Chest ImaGenome's do.",
    metric="share of boxes that overlap a radiologist's by 0.3 or more",
    method="CXR-QBA",
    baselines=("Chest ImaGenome",),
    theirs="On MS-CXR, 51% of its boxes reach that overlap, against 45%.",
    scale="Our boxes are fixed, on a drawing of a chest.",
    lacking="It takes the X-rays and radiologists' boxes, which need credentials to see.",
)
FINDINGS = (MODEL_BEATS_RULES, GRADES_TELL, BOXES)
ON_OWN_DATA = (
    MODEL_BEATS_RULES.on_own_data(
        "The chosen model reads your reports, and is held against your column of findings. The "
        "vocabulary's words spot the findings, so it cannot gain from new wording. No extractor "
        "has an option to tune. Other reports of yours choose the rival.",
        metric="Matthews' correlation (MCC) with the findings in your file",
    ),
)
