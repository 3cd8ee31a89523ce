"""Machine-text detection: the paper, its claim and its experiments."""

from backend.core.contract import config
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.engines.mgt import findings, manual, template
from backend.engines.mgt.settings import (
    MgtAttackSettings,
    MgtClaimSettings,
    MgtDetectSettings,
    MgtEvaluateSettings,
    MgtWriteSettings,
)

_DISGUISED_TEXT = (
    "Gran kept her buttons in a mustard tin, sorted by funeral. Jet ones for Alf, who drowned "
    "politely off Cromer; horn for the lodger; one enormous lilac toggle nobody would explain. "
    "Wet Sundays she tipped them across the oilcloth and dealt us relatives like whist. I got the "
    "bigamist twice. My sister, smug article, swallowed a great-aunt and was dosed with figs "
    "until the poor woman resurfaced on Tuesday, shinier than she had ever managed alive."
)

_LABELLED_TEXTS = Input(
    "Labelled texts to test on",
    "A table of text and label (human or machine), and if you have them domain, "
    "generator, variant, and a group for texts that share a prompt. The template has "
    "enough to try a fit: passages of Python's manual, and model-written ones.",
    "labelled.csv",
    (config.ROWS, config.UPLOADED_TEXT),
    "columns:screen",
    template_rows=template.labelled_rows,
    replaces=("dataset",),
    preview="preview:labelled_texts",
)
PAPER = Paper(
    id="mgt",
    engine=__package__,
    short="Text detection",
    question="Does this text read like a machine's, and which words make it seem so?",
    title="Beyond Raw Detection Scores: Markov-Informed Calibration for Boosting "
    "Machine-Generated Text Detection",
    authors="Chenwang Wu, Yiu-ming Cheung, Shuhai Zhang, Bo Han, Defu Lian",
    url="https://arxiv.org/abs/2602.08031",
    claim=ClaimSpec.of(
        findings.IMPROVES,
        quick="A quick run is the same test with 5 fits, on 24 passages of Python's manual and of "
        "two models. The full one has 10 fits, and 580 texts of DetectRL with their paraphrases.",
    ),
    findings=(
        findings.IMPROVES,
        findings.FIELD_ADDS,
        findings.NEIGHBOURS,
        findings.UNSTEADY_START,
    ),
    own_findings=findings.ON_OWN_DATA,
    experiments=(
        Experiment(
            "mgt.detect",
            "Judge a text, and score it token by token, before and after Markov calibration.",
            "quick",
            MgtDetectSettings,
            input=Input(
                "Texts to judge",
                "Documents (txt, docx, PDF), a zip of them, or a table (CSV, TSV, xlsx, JSON, "
                "JSON Lines) with one text per row.",
                "template.csv",
                (config.ROWS, config.UPLOADED_TEXT),
                "columns:screen",
                many=config.ROWS,
                joins=False,
                replaces=("text",),
                preview="preview:texts",
            ),
        ),
        Experiment(
            "mgt.write",
            "Have a model write a text, or look up a person's, and judge it.",
            "long",
            MgtWriteSettings,
            smoke={"length": 48},
        ),
        Experiment(
            "mgt.attack",
            "Disguise a text in stages, and score each.",
            "long",
            MgtAttackSettings,
            smoke={"attack": "typos", "stages": 1},
        ),
        Experiment(
            "mgt.evaluate",
            "Test a detector on labelled texts, and perhaps fit a calibration to them.",
            "long",
            MgtEvaluateSettings,
            smoke={"limit": 2, "max_tokens": 64},
            input=_LABELLED_TEXTS,
        ),
        Experiment(
            "mgt.claim",
            "Test what calibration and each of its parts gain, and the observations behind it.",
            "long",
            MgtClaimSettings,
            smoke={"items": 2},
            input=_LABELLED_TEXTS,
        ),
    ),
    presets=(
        Preset("A machine in disguise", {"text": _DISGUISED_TEXT}),
        Preset("Written by people", {"text": manual.passages()[0]}),
        Preset("Switch the neighbours off", {"iterations": 0}),
    ),
)
