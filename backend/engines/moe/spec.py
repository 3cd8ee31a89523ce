"""Capacity-aware inference: the paper, its claim and its settings."""

from typing import Annotated

from backend.core.contract import config
from backend.core.contract.needs import Checkpoint, Needs
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.core.contract.settings import (
    Choice,
    ClaimSettings,
    Control,
    Number,
    Settings,
    Text,
    Upload,
)
from backend.core.data import datasets
from backend.core.models import hub
from backend.engines.moe import findings

TUNING = config.ASSETS / "moe" / "tuning.json"
FULL_BATCH = 8  # questions, in the full claim check and its tuning
TEXTS = {"prose": "Prose", "code": "Code", "maths": "Maths", "languages": "Languages"}
SYNTHETIC = {"mixtral": "Mixtral-like", "olmoe": "OLMoE-like"}
POLICIES = {
    "score": "Score",
    "order": "Order",
    "reverse": "Reverse Order",
    "random": "Random",
    "expanded": "Expanded Drop",
    "expert": "Expert Drop",
    "replicate": "Replication",
}
CURVE_GAMMAS = (3.0, 2.0, 1.5, 1.25, 1.0)  # the capacities that `moe.quality` also tries
SECONDS_PER_PASS, SECONDS_PER_TOKEN = 0.3, 0.007

MIN_TOKEN_US = 0.0001
_MEASURED = {"fixed_us": 461.0, "token_us": 8.49, "dense_us": 180.0}  # by the recorded moe.costs
HARDWARE = {
    "Our CPU, 10 Gbit/s": _MEASURED | {"link_gbits": 10.0, "link_us": 50.0},
    "Our CPU, 1 Gbit/s": _MEASURED | {"link_gbits": 1.0, "link_us": 200.0},
    "100 × as fast, 400 Gbit/s": {name: round(us / 100, 3) for name, us in _MEASURED.items()}
    | {"link_gbits": 400.0, "link_us": 5.0},
    "Only load counts": _MEASURED
    | {"fixed_us": 0.0, "dense_us": 0.0, "link_gbits": 1e6, "link_us": 0.0},
}


def moe_model(name: str) -> Checkpoint:
    """The checkpoint of Granite, or of the Hub model or folder that the name points to."""
    return (
        hub.GRANITE_MOE if name == hub.GRANITE_MOE.name else Checkpoint(name, allows_bfloat16=True)
    )


class MoeRoutingSettings(Settings):
    """A capacity, and what happens to tokens beyond it."""

    gamma: Annotated[
        float,
        Number(
            "Capacity factor γ", "An expert's limit, in multiples of the mean load.", 0.5, 4, 0.05
        ),
    ] = 1.5
    devices: Annotated[int, Number("Devices", "The experts are spread over this many.", 1, 64)] = 32
    policy: Annotated[
        str,
        Choice(
            "Drop policy",
            "Which tokens a full expert keeps. Expert Drop and Replication use no cap.",
            POLICIES,
        ),
    ] = "score"
    cap: Annotated[
        str,
        Choice(
            "Tokens capped together",
            "The paper caps each device's own tokens, which is harsh on a batch as small as ours.",
            {"batch": "Whole batch", "device": "Each device"},
        ),
    ] = "batch"
    limit: Annotated[
        str,
        Choice(
            "Capacity applies to",
            "A device's experts may share theirs (our reading of the conference version).",
            {"expert": "Each expert", "device": "Each device"},
        ),
    ] = "expert"
    spread: Annotated[
        str,
        Choice(
            "Capacity by layer",
            "Beyond the paper: more where Granite is hurt most, with the same mean.",
            {"even": "All alike", "tuned": "By sensitivity"},
        ),
    ] = "even"
    copies: Annotated[
        int,
        Number(
            "Replicas", "How many copies of busy experts Replication adds to each layer.", 1, 64
        ),
    ] = 8


class MoeHardwareSettings(Settings):
    """The costs that the model of time assumes."""

    fixed_us: Annotated[
        float, Number("Expert overhead, µs", "What an expert with any token costs.", 0, 10**6, None)
    ] = _MEASURED["fixed_us"]
    token_us: Annotated[
        float, Number("Expert, µs a token", "What each token adds.", MIN_TOKEN_US, 10**6, None)
    ] = _MEASURED["token_us"]
    dense_us: Annotated[
        float,
        Number("Dense part, µs a token", "Attention and all else, per layer.", 0, 10**6, None),
    ] = _MEASURED["dense_us"]
    link_gbits: Annotated[
        float, Number("Bandwidth, Gbit/s", "Each device's connection.", 0.001, 10**6, None)
    ] = 10.0
    link_us: Annotated[
        float, Number("Link latency, µs", "What any exchange costs.", 0, 10**6, None)
    ] = 50.0


class MoeLatencySettings(MoeHardwareSettings, MoeRoutingSettings):
    """The settings of `moe.latency`, which reroutes a recorded, synthetic or uploaded trace."""

    trace: Annotated[
        str,
        Choice(
            "Router trace",
            "Granite's routing of a kind of text. The last two are synthetic.",
            TEXTS | SYNTHETIC,
        ),
    ] = "prose"
    batch: Annotated[int, Number("Batch size", "Tokens that go through together.", 1, 2048)] = 256
    skew: Annotated[
        float, Number("Skew", "How unevenly a synthetic router loads the experts.", 0, 2, 0.05)
    ] = 0.5
    layer: Annotated[int, Number("Layer", "The one that is drawn.", 0, 255, None)] = 12


class MoeQualitySettings(MoeRoutingSettings):
    """The settings of `moe.quality`, which caps the real model."""

    text: Annotated[str, Text("Text for the model", "A paragraph is plenty.", lines=6)] = (
        "A bridge has to carry its own weight before it carries anything else. The longer the "
        "span, the larger the share of its strength that goes into holding itself up, which is why "
        "the longest bridges hang from steel cables. A cable is strong when it is pulled and "
        "useless when it is pushed, so the engineer arranges for it only ever to be pulled."
    )
    new_tokens: Annotated[
        int, Number("Tokens to write", "How far the model continues the text. 0 skips it.", 0, 100)
    ] = 24
    renormalise: Annotated[
        bool,
        Control("Renormalise", "Beyond the paper: a token's other experts take the lost weight."),
    ] = False
    model: Annotated[
        str,
        Choice(
            "Model",
            "On the command line, any OLMoE, Mixtral or Qwen-MoE model too.",
            {hub.GRANITE_MOE.name: "Granite 3.1 1B"},
            open=True,
        ),
    ] = hub.GRANITE_MOE.name

    def needs(self, upload: Upload | None) -> Needs:
        tokens = min(len(upload.content if upload else self.text) / 4, config.TOKENS.value)
        seconds = (len(CURVE_GAMMAS) + 1) * (SECONDS_PER_PASS + tokens * SECONDS_PER_TOKEN)
        if self.new_tokens:
            seconds += 2 * tokens * SECONDS_PER_TOKEN + self.new_tokens * SECONDS_PER_PASS
        return Needs(seconds, (moe_model(self.model),))


class MoeCostsSettings(Settings):
    """The settings of `moe.costs`, which times the real experts."""

    rounds: Annotated[int, Number("Repeats", "How often each load is timed.", 3, 200)] = 48

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(4 + self.rounds / 20, (hub.GRANITE_MOE,), parallel=False)


class MoeClaimSettings(ClaimSettings):
    """The settings of `moe.claim`."""

    @property
    def batches(self) -> int:
        """How many batches of questions are answered."""
        return self.count(quick=5, full=50)

    @property
    def batch_size(self) -> int:
        """How many questions share each expert's capacity."""
        return FULL_BATCH if self.size == "full" else FULL_BATCH // 2

    def needs(self, upload: Upload | None) -> Needs:
        full = self.size == "full"
        tokens = self.batch_size * (45 if full else 25)
        seconds = self.batches * 5 * (1 + tokens * SECONDS_PER_TOKEN)
        return Needs(seconds, (hub.GRANITE_MOE,), (datasets.ARC_EASY,) if full else ())


TRACE = Input(
    "A router trace",
    "Your own model's routing, for the main view: a trace or a result downloaded from this "
    "tab, or JSON or safetensors with “scores” or “logits” (layers × tokens × experts), “top_k”, "
    "and perhaps “tokens” and a “mask” that is 0 for padding.",
    "template.json",
    (config.TRACE,),
    replaces=("trace", "batch", "skew"),
)
DOCUMENT = Input(
    "A text for the model",
    "A plain text, Word or PDF file, in place of the typed text.",
    "prose.txt",
    (config.TOKENS,),
    "screening:screen",
    replaces=("text",),
)

PAPER = Paper(
    id="moe",
    engine=__package__,
    short="MoE latency",
    question="Why does one popular expert slow a whole model, and what does capping it cost?",
    title="Capacity-Aware Inference: Mitigating the Straggler Effect in Mixture of Experts",
    authors="Shwai He, Weilin Cai, Jiayi Huang, Ang Li",
    url="https://arxiv.org/abs/2503.05066",
    claim=ClaimSpec.of(
        findings.EXPANSION,
        quick="A quick run is the same test on 5 batches of 4 model-written questions. The full "
        "one has 50 batches of 8 from ARC-Easy.",
    ),
    findings=(findings.ACCURACY, findings.SAVING, findings.EXPANSION, findings.END_TO_END),
    experiments=(
        Experiment(
            "moe.latency",
            "Cap the experts in a router trace, and model the time saved.",
            "instant",
            MoeLatencySettings,
            input=TRACE,
        ),
        Experiment(
            "moe.quality",
            "Run a text through Granite with the cap in every layer, and measure the damage.",
            "long",
            MoeQualitySettings,
            smoke={"text": "The quick brown fox jumps over the lazy dog.", "new_tokens": 2},
            input=DOCUMENT,
        ),
        Experiment(
            "moe.costs",
            "Time Granite's experts on this machine, for the model of time.",
            "long",
            MoeCostsSettings,
            smoke={"rounds": 3},
            cached=False,
        ),
        Experiment(
            "moe.claim",
            "Answer questions under each policy, and test what the cap costs and saves.",
            "long",
            MoeClaimSettings,
            smoke={"items": 1},
            magnifies_rounding=True,
        ),
    ),
    presets=(
        Preset("No slack at all", {"gamma": 1.0}),
        Preset("Only four devices", {"devices": 4}),
        Preset("First come, first served", {"policy": "order"}),
        Preset(
            "A cap of its own for each layer",
            {"gamma": 1.55, "spread": "tuned", "renormalise": True},
        ),
    ),
)
