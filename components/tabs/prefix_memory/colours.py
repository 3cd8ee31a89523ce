"""The colour of each method, in every figure of the tab."""

from backend.engines.prefix_memory.spec import LORA, MEMORY, PREFIX
from components.draw import charts

COLOURS = {MEMORY: charts.PAPER, PREFIX: charts.BASELINE, LORA: charts.PURPLE}
