"""The colour of each method, in every picture of the tab."""

from components.draw import charts

COLOURS = {"Untrained": charts.REFERENCE, "SFT": charts.BASELINE, "DFT": charts.PAPER}
