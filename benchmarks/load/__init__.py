"""A class on one machine, over loopback. The visitors share its cores with the server."""


def main() -> None:
    """Thirty visitors, then more until they are too many, then stopping runs."""
    from benchmarks.load import crowd

    crowd.main()
