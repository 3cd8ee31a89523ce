"""CXR-QBA: the paper, its claim and its settings."""

from typing import Annotated, Literal

from backend.core.contract import config
from backend.core.contract.needs import Checkpoint, Needs
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.core.contract.settings import (
    Choice,
    ClaimSettings,
    ExampleColumns,
    ExampleSettings,
    Number,
    Settings,
    Text,
    Upload,
)
from backend.core.models import hub
from backend.engines.cxr_qba import findings

OPEN_I = "misc/openi-reports/NLMCXR_reports.tgz"
GRADES = ("A++", "A+", "A", "B", "C", "D")  # from the best down
MOST_SENTENCES = 100
TUNING = config.ASSETS / "cxr-qba" / "tuning.json"
Extractor = Literal["rules", "keywords", "cues", "model"]
EXTRACTOR_NAMES: dict[Extractor, str] = {
    "rules": findings.RULES,
    "keywords": findings.KEYWORDS,
    "cues": findings.CUES,
    "model": findings.MODEL,
}


def _causal_models() -> dict[str, str]:
    """The offered language models that continue text, and so can be prompted with examples."""
    return {
        name: label
        for name, label in hub.language_model_options().items()
        if name != hub.FLAN_T5.name
    } | {hub.SMOLLM2_360M.name: "SmolLM2 360M"}


ExtractorModelName = Annotated[
    str,
    Choice(
        "Model",
        "It is asked about each finding. SmolLM2 360M errs far less, and downloads 726 MB.",
        _causal_models,
        open=True,
    ),
]


class CxrExtractionSettings(Settings):
    """How findings are extracted from a sentence, and which grades are kept."""

    model: ExtractorModelName = hub.SMOLLM2.name
    threshold: Annotated[
        float,
        Number(
            "Similarity threshold",
            "How close unknown wording must be to count as a known finding.",
            0.3,
            1,
            0.05,
        ),
    ] = 0.6
    lowest: Annotated[
        str,
        Choice(
            "Lowest grade kept", "A is for fine-tuning, B for pre-training.", {g: g for g in GRADES}
        ),
    ] = "D"


class CxrQbaReportSettings(CxrExtractionSettings):
    """The settings of `cxr-qba.report`."""

    report: Annotated[str, Text("Report", "With no names or numbers of real people.", lines=6)] = (
        "INDICATION: Cough and fever.\nFINDINGS: Patchy opacity in the right lower lobe, "
        "consistent with pneumonia. Small left pleural effusion. The heart is mildly enlarged. No "
        "apical pneumothorax."
    )
    extractor: Annotated[
        str,
        Choice(
            "Extractor",
            "What turns sentences into findings. The rules score better.",
            {"rules": EXTRACTOR_NAMES["rules"], "model": EXTRACTOR_NAMES["model"]},
        ),
    ] = "rules"
    fault: Annotated[
        str,
        Choice(
            "Planted error",
            "Corrupts the first finding with a side, to test the grades.",
            {"none": "None", "side": "Wrong side", "negation": "Negation"},
        ),
    ] = "none"
    question: Annotated[
        str,
        Text("Question shown", "The menu of questions in the picture sets this.", private=False),
    ] = "describe_abnormal"

    def needs(self, upload: Upload | None) -> Needs:
        if self.extractor == "model":
            return Needs(4 + len(self.report) / 300, (hub.MINILM, hub.language_model(self.model)))
        return Needs(0.2, (hub.MINILM,))


class CxrQbaCollectionSettings(CxrExtractionSettings, ExampleSettings):
    """The settings of `cxr-qba.collection`."""

    dataset: Annotated[
        str,
        Choice(
            "Data set", "Open-i needs the real data.", {"ours": "Model-written", "open-i": "Open-i"}
        ),
    ] = "ours"
    limit: Annotated[
        int, Number("Reports to read", "At most this many, drawn at random.", 1, 2000, None)
    ] = 30
    readers: Annotated[
        str,
        Choice(
            "Extractors to score",
            "The model takes under a second a report.",
            {"both": "Rules and model", "rules": "Rules"},
        ),
    ] = "both"

    def needs(self, upload: Upload | None) -> Needs:
        files = (OPEN_I,) if self.dataset == "open-i" and not upload else ()
        if self.readers == "both":
            return Needs(2 + self.limit * 0.6, (hub.MINILM, hub.language_model(self.model)), files)
        return Needs(2 + self.limit * 0.03, (hub.MINILM,), files)


class CxrOwnDataSettings(ExampleSettings):
    """What `cxr-qba.claim` takes with a file."""

    model: ExtractorModelName = hub.SMOLLM2.name


class CxrQbaClaimSettings(ClaimSettings, CxrOwnDataSettings):
    """The settings of `cxr-qba.claim`."""

    @property
    def reader(self) -> Checkpoint:
        """The language model that extracts."""
        return hub.SMOLLM2_360M if self.size == "full" else hub.SMOLLM2

    def needs(self, upload: Upload | None) -> Needs:
        if upload:
            reports = min(len(upload.content) / 300, 2000 if self.size == "full" else 90)
            seconds = 10 + 0.4 * reports * hub.slowdown(self.model, hub.SMOLLM2)
            return Needs(seconds, (hub.MINILM, hub.language_model(self.model)))
        if self.size == "full":
            return Needs(30 + 0.2 * (self.items or 2868), (hub.MINILM, self.reader), (OPEN_I,))
        return Needs(15, (hub.MINILM, self.reader))


EXAMPLE_COLUMNS = ExampleColumns(
    {"report": ("text", "reports"), "findings": ("labels", "codes")},
    optional=("findings",),
    listed=("findings",),
)
_REPORTS = Input(
    "Many reports",
    "A table with a column report. To be scored it needs findings too: those present, "
    "parted by semicolons.",
    "template.csv",
    (config.ROWS,),
    columns=EXAMPLE_COLUMNS,
    replaces=("dataset",),
)
PAPER = Paper(
    id="cxr-qba",
    engine=__package__,
    short="CXR-QBA",
    question="How does a radiology report become questions with boxes for answers?",
    title="A Structured, Tagged, and Localized Visual Question Answering Dataset with Full "
    "Sentence Answers and Scene Graphs for Chest X-ray Images",
    authors="Philip Müller, Friederike Jungmann, Georgios Kaissis, Daniel Rueckert",
    url="https://openreview.net/forum?id=LrmyW9JLYq",
    claim=ClaimSpec.of(
        findings.MODEL_BEATS_RULES,
        quick="A quick run gives SmolLM2 135M 30 model-written reports, written along with the "
        "rules, which flatters those. The full one gives SmolLM2 360M the Open-i reports that had "
        "no part in the rules.",
    ),
    own_findings=findings.ON_OWN_DATA,
    experiments=(
        Experiment(
            "cxr-qba.report",
            "Turn one report into a scene graph and graded questions.",
            "quick",
            CxrQbaReportSettings,
            input=Input(
                "One report",
                f"A text, Word or PDF file in English, of at most {MOST_SENTENCES} sentences. Take "
                "out all that could identify a person. No error is planted in it unless you ask.",
                "template.txt",
                (config.CHARACTERS,),
                replaces=("report",),
                neutral={"fault": "none"},
            ),
        ),
        Experiment(
            "cxr-qba.collection",
            "Build and grade many reports' questions, and score each way of reading them.",
            "long",
            CxrQbaCollectionSettings,
            smoke={"limit": 3, "readers": "rules"},
            input=_REPORTS,
        ),
        Experiment(
            "cxr-qba.claim",
            "Compare a language model with rules, and check the grades against people's codes.",
            "long",
            CxrQbaClaimSettings,
            smoke={"items": 6},
            input=_REPORTS,
        ),
    ),
    findings=findings.FINDINGS,
    presets=(
        Preset(
            "Plant an error", {"fault": "negation", "question": "describe_finding:lung opacity"}
        ),
        Preset(
            "Three ways to say “no”",
            {
                "report": "FINDINGS: No change in the right pleural effusion. No edema or "
                "pneumothorax. Cannot exclude left basilar pneumonia."
            },
        ),
        Preset(
            "Wording that it does not know",
            {
                "report": "FINDINGS: There is a small lump in the left lung. Small right pleural "
                "effusion. A prominent thymus."
            },
        ),
    ),
)
