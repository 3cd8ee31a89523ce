"""The colour of each method, in every picture of the tab."""

from components.draw import charts

COLOURS = {"Untrained": charts.REFERENCE, "SFT": charts.BASELINE, "DFT": charts.PAPER}
DIGIT_COLOURS = {
    "DFT on its own answers": charts.PAPER,
    "SFT on its own answers": charts.BASELINE,
    "RL": charts.GOOD,
    "DFT then RL": charts.PAPER,
    "SFT then RL": charts.BASELINE,
}
