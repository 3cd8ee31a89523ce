"""PolySHAP's own targets. shapiq comes with the `bench` extra."""


def main() -> None:
    """Measure time and memory first, while the machine is fresh."""
    from benchmarks.polyshap import accuracy, cost, rivals

    cost.main()
    accuracy.main()
    rivals.main()
