"""Starts a new paper in a checkout: `python -m scaffold my-paper`."""
