"""One line per measured target."""


def report(what: str, measured: float, target: float, unit: str) -> None:
    """Print a figure beside the most that it should be."""
    verdict = "met" if measured <= target else "MISSED"
    print(f"{what:<58} {measured:>8.2f} {unit:<3} target {target:g}  {verdict}", flush=True)
