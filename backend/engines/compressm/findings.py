"""The findings of CompreSSM's abstract, and how each is tested. It imports nothing heavy."""

from dataclasses import replace

from backend.core.contract.findings import FindingSpec

SHRUNK, SMALL, AFTER, FULL = "CompreSSM", "Small from the start", "Cut afterwards", "Full size"
UNTRAINED = "Untrained"
SELECTIVE = {name: f"{name}, selective" for name in (SHRUNK, SMALL, AFTER, FULL)}
TOLERANCE = 0.04  # the largest that the authors use on digits

BEATS_SMALL = FindingSpec(
    id="beats-small",
    statement="A model that shrinks while it trains beats one that starts at the final size.",
    kind="superiority",
    metric="accuracy on test digits, read pixel by pixel",
    unit="seed, or test digit",
    method=SHRUNK,
    baselines=(SMALL,),
    margin=0.01,
    control=(SHRUNK, UNTRAINED),
    theirs="On sequential MNIST, a layer shrunk from 256 states to 13 reaches 95.9%, against 92.6% "
    "for one that starts so small. The authors' script averages the best three seeds.",
    scale="A layer of 64 states reads 64 pixels, and is reduced four times at the authors' "
    "tolerance of 0.04. It trains for 1,200 steps, and theirs for 200,000. Each model has its own "
    "tuned learning rate, and every seed counts.",
)
MATCHES_FULL = replace(
    BEATS_SMALL,
    id="matches-full",
    statement="The shrunk model is as accurate as the full one.",
    kind="non-inferiority",
    baselines=(FULL,),
    theirs="On sequential MNIST the full model reaches 97.3%, and the shrunk one 96.9% at "
    "tolerances of 0.01 and 0.02, or 95.9% at 0.04.",
    scale="The full model is trained on the first twenty seeds.",
)
FASTER = replace(
    MATCHES_FULL,
    id="faster",
    statement="Shrinking makes training faster than at full size.",
    kind="superiority",
    metric="fall in the logarithm of the training's time, where 0.05 is about 5%",
    unit="seed",
    margin=0.05,
    lower_is_better=True,
    control=(SMALL, FULL),
    theirs="On sequential CIFAR, a model shrunk from 384 states to 93 trains 1.5 times as fast.",
    scale="We timed a step at each size once, on one core, with the layer run step by step. The "
    "check adds up those times for each run's sizes, and the time of its reductions, so its "
    "interval leaves out how much timings vary. As a convolution, which is how we really train "
    "it, the layer's size matters little.",
)
SELECTIVE_BEATS_SMALL = replace(
    BEATS_SMALL,
    id="selective",
    statement="Shrinking also beats starting small for a selective layer, like Mamba's.",
    method=SELECTIVE[SHRUNK],
    baselines=(SELECTIVE[SMALL],),
    control=(SELECTIVE[SHRUNK], UNTRAINED),
    theirs="The abstract says that the method extends to selective models. We could not confirm "
    "its settings or figures.",
    scale="The layer is our reading: the input decides how fast it forgets, what it writes and "
    "what it reads, and its average over inputs is reduced. It trains for half as many steps.",
)
FINDINGS = (BEATS_SMALL, MATCHES_FULL, FASTER, SELECTIVE_BEATS_SMALL)

_ON_SERIES = {
    "metric": "accuracy on held-out series",
    "unit": "seed, or series",
    "control": (FULL, UNTRAINED),
}
ON_OWN_DATA = (
    BEATS_SMALL.on_own_data(
        "A layer of 64 states reads your series, and is reduced four times at the authors' "
        "tolerance of 0.04. Each model gets equally many learning rates in tuning.",
        **_ON_SERIES,
    ),
    MATCHES_FULL.on_own_data("The full model keeps all 64 states.", **_ON_SERIES),
)
