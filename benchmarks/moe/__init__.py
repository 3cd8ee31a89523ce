"""Capacity-aware inference: our code's speed, our model of time, and what a cap costs."""


def main() -> None:
    """The speed figures, then those of quality."""
    from benchmarks.moe import quality, speed

    speed.main()
    quality.main()
