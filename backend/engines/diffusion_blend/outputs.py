"""The metrics and tables of Diffusion Blend's experiments. A `png` is a PNG file in base 64."""

from typing import Literal

from typing_extensions import TypedDict

from backend.core.contract.results import Outcome, TypedResult
from backend.core.contract.rows import ClaimTables, Role

RewardName = Literal["vivid", "smooth", "vehicle"]
ModelName = Literal["base", "blend"]


class DiffusionPlaneMetrics(TypedDict):
    """The samples' mean distance from their exact places, and their mean weighted reward."""

    distance: float
    base_distance: float
    reward: float
    target_reward: float
    base_reward: float


class DiffusionXY(TypedDict):
    """The base of a row that has a position in the plane."""

    x: float
    y: float


class DiffusionPointRow(DiffusionXY):
    """A sample of the blend, and where the exactly aligned model sends the same noise."""

    target_x: float
    target_y: float


class DiffusionComponentRow(DiffusionXY):
    """One Gaussian of the exactly aligned mixture."""

    weight: float
    variance: float


class DiffusionPathRow(DiffusionXY):
    """Where one sample stands after a number of denoising steps."""

    point: int
    step: int


class DiffusionDensityRow(TypedDict):
    """One row of a square grid of the target's log-density. The values of `y` serve for x too."""

    y: float
    log_density: list[float]


class DiffusionSlopeRow(DiffusionXY):
    """The gradient of one linear reward."""

    reward: RewardName


class DiffusionPlaneTables(TypedDict):
    """The tables of `diffusion-blend.plane`."""

    points: list[DiffusionPointRow]
    target: list[DiffusionComponentRow]
    paths: list[DiffusionPathRow]
    density: list[DiffusionDensityRow]
    rewards: list[DiffusionSlopeRow]


class DiffusionRewards(TypedDict, total=False):
    """A picture's rewards, or their means. A preview has none."""

    vivid: float
    smooth: float
    vehicle: float


class DiffusionImageRow(DiffusionRewards):
    """One model's picture from the noise numbered `image`."""

    model: ModelName
    image: int
    png: str


class DiffusionStepRow(TypedDict):
    """The blend's first picture at one step: the noisy state, and the predicted clean picture."""

    step: int
    state_png: str
    guess_png: str


class DiffusionImagesMetrics(TypedDict, total=False):
    """Each finished model's mean rewards. `reward` is their sum as the preferences weigh them."""

    base_vivid: float
    base_smooth: float
    base_vehicle: float
    base_reward: float
    blend_vivid: float
    blend_smooth: float
    blend_vehicle: float
    blend_reward: float


class DiffusionImagesTables(TypedDict):
    """The tables of `diffusion-blend.images`."""

    images: list[DiffusionImageRow]
    denoising: list[DiffusionStepRow]


class DiffusionStopRow(DiffusionRewards):
    """The mean rewards where the swept slider stands at `stop`."""

    stop: float


class DiffusionStripImageRow(DiffusionStopRow):
    """The picture from the noise numbered `image` at one stop, with its own rewards."""

    image: int
    png: str


class DiffusionStripMetrics(TypedDict, total=False):
    """Each mean reward's change from the first stop to the last finished one."""

    vivid_change: float
    smooth_change: float
    vehicle_change: float


class DiffusionStripTables(TypedDict):
    """The tables of `diffusion-blend.strip`."""

    images: list[DiffusionStripImageRow]
    rewards: list[DiffusionStopRow]


class DiffusionOwnMetrics(TypedDict):
    """The root mean square distance between both models' pixels, once both have finished."""

    drift: float | None


class DiffusionOwnTables(TypedDict):
    """The table of `diffusion-blend.own`, whose pictures have no rewards."""

    images: list[DiffusionImageRow]


class DiffusionClaimMetrics(TypedDict, total=False):
    """The claim's effect, and the share of retraining's gain that each kind of blend recovers."""

    effect: float
    mpa_recovered: float
    ls_recovered: float
    kla_recovered: float


class DiffusionCurveRow(TypedDict):
    """One method at one preference: its mean rewards with their 95% intervals, and its cost.

    `weight` is that of the vivid reward against the smooth one. `drift` is the pixels' distance
    from the base model's, `calls` counts network passes per picture, and `png` is an example.
    """

    method: str
    role: Role
    weight: float
    strength: float
    reward: float
    reward_low: float | None
    reward_high: float | None
    vivid: float
    vivid_low: float | None
    vivid_high: float | None
    smooth: float
    smooth_low: float | None
    smooth_high: float | None
    drift: float | None
    calls: float
    png: str


class DiffusionClaimTables(ClaimTables):
    """The tables of `diffusion-blend.claim`."""

    curve: list[DiffusionCurveRow]


PlaneOutcome = Outcome[DiffusionPlaneMetrics, DiffusionPlaneTables]
PlaneResult = TypedResult[DiffusionPlaneMetrics, DiffusionPlaneTables]
ImagesOutcome = Outcome[DiffusionImagesMetrics, DiffusionImagesTables]
ImagesResult = TypedResult[DiffusionImagesMetrics, DiffusionImagesTables]
StripOutcome = Outcome[DiffusionStripMetrics, DiffusionStripTables]
StripResult = TypedResult[DiffusionStripMetrics, DiffusionStripTables]
OwnOutcome = Outcome[DiffusionOwnMetrics, DiffusionOwnTables]
OwnResult = TypedResult[DiffusionOwnMetrics, DiffusionOwnTables]
ClaimOutcome = Outcome[DiffusionClaimMetrics, DiffusionClaimTables]
ClaimResult = TypedResult[DiffusionClaimMetrics, DiffusionClaimTables]
