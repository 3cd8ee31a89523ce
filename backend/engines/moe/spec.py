"""Capacity-aware inference: the paper, its claim and its settings."""

from typing import Annotated

from backend.core import hub
from backend.core.contract import ClaimSpec, Experiment, Paper, Preset
from backend.core.settings import Choice, ClaimSettings, Needs, Number, Settings, Text, Upload

SCITLDR = "text/scitldr_test.jsonl"
TEXTS = {"prose": "Prose", "code": "Code", "maths": "Maths", "languages": "Languages"}
POLICIES = {
    "score": "Lowest scores",
    "order": "Last tokens",
    "reverse": "First tokens",
    "random": "At random",
    "expanded": "Lowest, then refill",
}
SECONDS_PER_PASS, SECONDS_PER_TOKEN = 1.5, 0.01


class Routing(Settings):
    """A capacity, and what happens to tokens beyond it."""

    gamma: Annotated[
        float,
        Number("Capacity γ", "An expert's limit, in multiples of the mean load.", 0.5, 4, 0.1),
    ] = 1.5
    devices: Annotated[
        int,
        Choice("Devices", "They share the 32 experts.", {n: str(n) for n in (1, 2, 4, 8, 16, 32)}),
    ] = 32
    policy: Annotated[
        str, Choice("What a full expert drops", "The last is the paper's Expanded Drop.", POLICIES)
    ] = "score"
    cap: Annotated[
        str,
        Choice(
            "Where the cap applies",
            "The paper caps each device's own tokens, which is harsh on a batch as small as ours.",
            {"batch": "Whole batch", "device": "Each device"},
        ),
    ] = "batch"


class Latency(Routing):
    """Routing of a recorded trace."""

    trace: Annotated[str, Choice("Text", "Its routing was recorded from Granite.", TEXTS)] = "prose"
    layer: Annotated[int, Number("Layer", "The one that is drawn.", 0, 23)] = 12


class Quality(Routing):
    """Routing inside the real model."""

    text: Annotated[str, Text("Text for the model", "A paragraph is plenty.", lines=6)] = (
        "A bridge has to carry its own weight before it carries anything else. The longer the "
        "span, the larger the share of its strength that goes into holding itself up, which is why "
        "the longest bridges hang from steel cables. A cable is strong when it is pulled and "
        "useless when it is pushed, so the engineer arranges for it only ever to be pulled."
    )

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(SECONDS_PER_PASS + len(self.text) / 2 * SECONDS_PER_TOKEN, (hub.GRANITE_MOE,))


class Check(ClaimSettings):
    """Settings of the claim check."""

    @property
    def passages(self) -> int:
        """How many passages are scored."""
        return self.count(quick=8, full=24)

    @property
    def tokens(self) -> int:
        """Where each passage is cut."""
        return 192 if self.size == "full" else 64

    def needs(self, upload: Upload | None) -> Needs:
        seconds = self.passages * (SECONDS_PER_PASS + 5 * self.tokens * SECONDS_PER_TOKEN)
        return Needs(seconds, (hub.GRANITE_MOE,), (SCITLDR,) if self.size == "full" else ())


PAPER = Paper(
    id="moe",
    engine=__package__,
    short="MoE latency",
    question="Why does one popular expert slow a whole model, and what does capping it cost?",
    title="Capacity-Aware Inference: Mitigating the Straggler Effect in Mixture of Experts",
    authors="Shwai He, Weilin Cai, Jiayi Huang, Ang Li",
    url="https://arxiv.org/abs/2503.05066",
    claim=ClaimSpec(
        statement="At the same capacity, dropping the lowest-scoring tokens hurts less than "
        "dropping by order or at random.",
        effect="Loss in nats per token at capacity 1.5, the better of order and random minus "
        "score, paired by passage. The three policies leave a layer the same loads.",
        theirs="Mean accuracy 63.1 by score, 59.1 at random and 55.1 by order, against 64.0 "
        "with no cap, on OLMoE (Table 1).",
        quick="A quick run uses 8 short model-written passages; the full one, real abstracts.",
    ),
    experiments=(
        Experiment(
            "moe.latency",
            "Cap the experts in routing recorded from Granite, and model the time saved.",
            "instant",
            Latency,
            "latency:run",
        ),
        Experiment(
            "moe.quality",
            "Run a text through Granite with the cap in every layer, and measure the damage.",
            "long",
            Quality,
            "experiments:quality",
            smoke={"text": "The quick brown fox jumps over the lazy dog."},
        ),
        Experiment(
            "moe.claim",
            "Compare the loss of dropping by score, by order and at random.",
            "long",
            Check,
            "experiments:claim",
            smoke={"items": 1},
        ),
    ),
    presets=(
        Preset("No slack at all", {"gamma": 1.0}),
        Preset("Only four devices", {"devices": 4}),
        Preset("First come, first served", {"policy": "order"}),
    ),
)
