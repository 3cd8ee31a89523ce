"""Capacity-aware inference: our code's speed, our model of time, and what a cap costs."""


def main() -> None:
    """Print the figures for speed, and then the figures for quality."""
    from benchmarks.moe import quality, speed

    speed.main()
    quality.main()
