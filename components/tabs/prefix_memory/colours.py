"""The colour of each method, in every figure of the tab."""

from backend.engines.prefix_memory.findings import (
    LONG_PREFIX,
    LORA,
    MEMORY,
    PREFIX,
    RANDOM_PREFIX,
    UNTRAINED,
)
from components.draw import charts

COLOURS = {
    MEMORY: charts.PAPER,
    PREFIX: charts.BASELINE,
    LONG_PREFIX: charts.GOOD,
    RANDOM_PREFIX: charts.BAD,
    LORA: charts.PURPLE,
    UNTRAINED: charts.REFERENCE,
}
