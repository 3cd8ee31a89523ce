"""The colour of each optimiser, in every picture of the tab."""

from backend.engines.align_sam.spec import ALIGN, DOUBLE, SAM, SGD
from components.draw import charts

COLOURS = {SGD: charts.REFERENCE, SAM: charts.BASELINE, DOUBLE: charts.PURPLE, ALIGN: charts.PAPER}
