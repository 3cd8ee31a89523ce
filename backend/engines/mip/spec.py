"""The minimal iterative policy: the paper, its claim, its settings and Push-T's geometry."""

import math
from typing import Annotated

from backend.core.contract import config
from backend.core.contract.needs import Needs
from backend.core.contract.paper import ClaimSpec, Experiment, Input, Paper, Preset
from backend.core.contract.settings import (
    Choice,
    ClaimSettings,
    Control,
    Number,
    Settings,
    TableSettings,
    Text,
    Upload,
)
from backend.engines.mip import findings

TUNING = config.ASSETS / "mip" / "tuning.json"
CLAIM_SEEDS, CLAIM_STEPS = 10, 6000
PUSHT = "misc/pusht/pusht_state.npz"
CHUNK, EXECUTED = 16, 8  # the actions that a policy plans at once, and how many it then executes
EPISODE_STEPS, STEPS_PER_SECOND = 300, 10
MOST_ACTIONS = 20  # action columns in a user's table
PUSHER_RADIUS = 15  # pixels
GOAL = (256.0, 256.0, math.pi / 4)  # the x, y and angle at which the T should end
OUTLINE = ((-60, 0), (60, 0), (60, 30), (15, 30), (15, 120), (-15, 120), (-15, 30), (-60, 30))
# Each variant's name on the page.
NAMES = {
    "mip": findings.MIP,
    "regression": findings.REGRESSION,
    "flow": findings.FLOW,
    "noise": "Noise only",
    "iteration": "Two passes only",
}


class MipRolloutSettings(Settings):
    """The settings of `mip.rollout`: the start of the episode, and the third policy."""

    x: Annotated[
        int,
        Number("Block position x", "The T's start, in pixels from the left, of 512.", 100, 400, 10),
    ] = 180
    y: Annotated[
        int,
        Number("Block position y", "In pixels from the top. Or click on a table.", 100, 400, 10),
    ] = 330
    angle: Annotated[
        int, Number("Block angle", "In degrees. The goal's is 45.", -180, 180, 15)
    ] = -60
    third: Annotated[
        str,
        Choice(
            "Third policy",
            "The last two each keep one half of MIP.",
            {
                "flow": "Flow",
                "noise": "Straight flow (noise only)",
                "iteration": "Residual regression (two passes only)",
            },
        ),
    ] = "flow"
    pusher_x: Annotated[
        int, Number("Pusher position x", "Its start, in pixels from the left.", 50, 450, 10)
    ] = 420
    pusher_y: Annotated[
        int, Number("Pusher position y", "Its start, in pixels from the top.", 50, 450, 10)
    ] = 90
    passes: Annotated[
        int,
        Number(
            "Flow integration steps",
            "Passes through the network for each plan. The paper makes 9.",
            1,
            20,
        ),
    ] = 9
    sampled: Annotated[
        bool,
        Control("Flow starts from noise", "Drawn by the seed. Otherwise it starts from zeros."),
    ] = False
    moment: Annotated[
        float, Number("Moment shown", "From the start (0) to the end (1).", 0, 1, 0.001)
    ] = 0.11

    def needs(self, upload: Upload | None) -> Needs:
        return Needs(0.5)


class MipTableSettings(TableSettings):
    """How a user's table of demonstrations is read."""

    actions: Annotated[
        str, Text("Action columns", "Their names, parted by commas. Empty finds them.")
    ] = ""


class MipTrainSettings(MipTableSettings):
    """The settings of `mip.train`."""

    dataset: Annotated[
        str,
        Choice(
            "Demonstrations",
            "Push-T needs the real data.",
            {"toy": "Subspace toy", "pusht": "Push-T"},
        ),
    ] = "toy"
    steps: Annotated[int, Number("Steps", "For each variant.", 1, config.TRAINING_STEPS, None)] = (
        1500
    )
    later: Annotated[
        float, Number("Second pass's time t*", "Its training noise is 1 − t*.", 0.5, 0.95, 0.05)
    ] = 0.9
    ask: Annotated[
        str,
        Text(
            "Ask the trained policies", "An observation's numbers. Run again: nothing is retrained."
        ),
    ] = ""

    def needs(self, upload: Upload | None) -> Needs:
        real = self.dataset == "pusht" and not upload
        step_seconds = 0.025 if real or upload else 0.012
        return Needs(1 + step_seconds * self.steps, data=(PUSHT,) if real else (), parallel=False)


class MipClaimSettings(ClaimSettings, MipTableSettings):
    """The settings of `mip.claim`."""

    @property
    def starts(self) -> int:
        """The number of starts that every policy plays from."""
        return self.count(quick=50, full=200)

    @property
    def own_steps(self) -> int:
        """How many steps each policy trains for on a user's demonstrations."""
        return 3000 if self.size == "full" else 120 * min(self.own_runs, 5)

    def needs(self, upload: Upload | None) -> Needs:
        if upload:
            return Needs(3 + 0.009 * self.own_trainings * self.own_steps, parallel=False)
        if self.size == "full":
            return Needs(CLAIM_SEEDS * (110 + 0.15 * self.starts), data=(PUSHT,), parallel=False)
        return Needs(5 + 0.4 * self.starts, parallel=False)


_DEMONSTRATIONS = Input(
    "Your demonstrations",
    "A row for each step, in order: episode, the observation's columns, and columns "
    "whose names begin with action. With the template's names, the policies also play "
    "Push-T.",
    "template.csv",
    (config.ROWS, config.FEATURES),
    "screening:screen",
    preview="preview:fill",
    replaces=("dataset",),
)
PAPER = Paper(
    id="mip",
    engine=__package__,
    short="MIP",
    question="Why do robots copy people better with noise and a second look?",
    title="Much Ado About Noising: Dispelling the Myths of Generative Robotic Control",
    authors="Chaoyi Pan, Giri Anantharaman, Nai-Chieh Huang, Claire Jin, Daniel Pfrommer, Chenyang "
    "Yuan, Frank Permenter, Guannan Qu, Nicholas Boffi, Guanya Shi, Max Simchowitz",
    url="https://arxiv.org/abs/2512.01809",
    claim=ClaimSpec.of(
        findings.ON_MANIFOLD,
        quick="A quick run trains nothing. It plays the shipped policies, which have one seed, and "
        "a further policy's episodes stand in for people's. The full one trains ten of each kind.",
    ),
    own_findings=findings.ON_OWN_DATA,
    experiments=(
        Experiment(
            "mip.rollout",
            "Let three trained policies push a T onto its outline, from a start of your choice.",
            "quick",
            MipRolloutSettings,
        ),
        Experiment(
            "mip.train",
            "Train regression, MIP, flow and both ablations on demonstrations.",
            "long",
            MipTrainSettings,
            smoke={"steps": 4},
            input=_DEMONSTRATIONS,
        ),
        Experiment(
            "mip.claim",
            "Compare MIP, flow and regression in Push-T and in nudged states, and time them.",
            "long",
            MipClaimSettings,
            smoke={"items": 2},
            cached=False,
            input=_DEMONSTRATIONS,
        ),
    ),
    findings=findings.FINDINGS,
    presets=(
        Preset("Upside down", {"x": 330, "y": 330, "angle": -135}),
        Preset("Nearly there", {"x": 270, "y": 240, "angle": 60}),
        Preset("Flow in a single pass", {"passes": 1}),
    ),
)
