"""PolySHAP's settings."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from backend.core.contract import config
from backend.core.contract.needs import Needs
from backend.core.contract.settings import (
    Choice,
    ClaimSettings,
    Control,
    Number,
    Settings,
    TableSettings,
    Text,
    Upload,
)
from backend.core.models import hub

THEOREM_PLAYERS, THEOREM_PAIRS = 10, 60
LAST_ROW = 29
GAME_COALITIONS = ("A", "B", "C", "AB", "AC", "BC", "ABC")
_FEATURES = {"diabetes": 10, "wine": 13, "breast-cancer": 30, "penguins": 7}

Paired = Annotated[bool, Control("Paired sampling", "Evaluate each coalition's complement too.")]


@dataclass(frozen=True)
class _RowEditsText(Text):
    """Edits to a row: text, which a program may give as a dictionary instead."""

    def prepare(self, value: Any) -> Any:
        return json.dumps(dict(value), default=str) if isinstance(value, Mapping) else value


class PolyShapEstimatorSettings(Settings):
    """The settings that choose an estimator, for a row of a table and for a sentence."""

    budget: Annotated[
        int,
        Number(
            "Budget",
            "How many coalitions (subsets of features) to evaluate.",
            32,
            config.BUDGET,
            32,
        ),
    ] = 512
    order: Annotated[
        int,
        Choice(
            "Order",
            "The most features in one interaction term. 1 is KernelSHAP.",
            {0: "Auto", 1: "1", 2: "2", 3: "3", 4: "4"},
        ),
    ] = 0
    paired: Paired = True
    frontier: Annotated[
        float,
        Number(
            "Interaction frontier",
            "At orders 2 to 4, the share of the highest-order terms that is fitted.",
            0,
            1,
            0.05,
        ),
    ] = 1.0


class PolyShapTableSettings(TableSettings):
    """What is predicted from a table, and by which model."""

    model: Annotated[
        str,
        Choice(
            "Model",
            "What is fitted to the table and then explained.",
            {"forest": "Forest", "boosting": "Boosting", "mlp": "Neural net", "linear": "Linear"},
        ),
    ] = "forest"
    target: Annotated[
        str, Text("Target column", "The column to predict. Empty takes the last.")
    ] = ""
    task: Annotated[
        str,
        Choice(
            "Task",
            "Words, or two distinct numbers, are taken for classes.",
            {"auto": "Find out", "classification": "Classification", "regression": "Regression"},
        ),
    ] = "auto"


class PolyShapExplainSettings(PolyShapEstimatorSettings, PolyShapTableSettings):
    """Settings of the explanation of a table's held-out rows."""

    dataset: Annotated[
        str,
        Choice(
            "Data set",
            "Real data. Add a table under “Your data”.",
            {
                "diabetes": "Diabetes",
                "wine": "Wine",
                "breast-cancer": "Cancer",
                "penguins": "Penguins",
            },
        ),
    ] = "diabetes"
    row: Annotated[
        int, Number("Row", "The held-out case that is drawn, unless one is found.", 0, LAST_ROW)
    ] = 0
    find: Annotated[
        str, Text("Find a row", "By its name or id, or as “row 12”. Empty takes a held-out one.")
    ] = ""
    rows: Annotated[int, Number("Rows explained", "Held-out rows to explain.", 1, 100)] = 20
    edits: Annotated[
        str, _RowEditsText("Edits to the row", "Such as: age = 60; blood sugar = 110")
    ] = ""
    explained: Annotated[
        str, Text("Class explained", "Whose probability is explained. Empty takes the last.")
    ] = ""

    def needs(self, upload: Upload | None) -> Needs:
        d = 20 if upload else _FEATURES[self.dataset]
        reading = 1 + len(upload.content) / 2e6 if upload else 0
        asked = min(self.budget, 2**d)
        terms = min(math.comb(d, self.order) * self.frontier, asked)
        fitting = asked * terms**2 * 3e-10 if self.order else self.rows * asked**2 * 4e-8
        return Needs(0.4 + reading + self.rows * asked * 3e-5 + fitting, parallel=False)


class PolyShapTextSettings(PolyShapEstimatorSettings):
    """Settings of the word attributions."""

    text: Annotated[
        str, Text("Sentence", f"In English, and {config.FEATURES.value} words at most.", lines=3)
    ] = "The plot is thin, but the acting is not bad at all."
    absent: Annotated[
        str,
        Choice(
            "Absent words",
            "What happens to a word outside the coalition. The paper masks it.",
            {"mask": "Masked", "drop": "Left out"},
        ),
    ] = "mask"

    def needs(self, upload: Upload | None) -> Needs:
        words = min(len(self.text.split()), config.FEATURES.value)
        return Needs(min(self.budget, 2**words) * (1.3 * words + 2) * 1e-3, (hub.SENTIMENT,))


def _payoff(members: str) -> Number:
    who = " + ".join(members) if members[1:] else f"{members} alone"
    return Number(who, "What this coalition earns.", 0, 120)


class PolyShapGameSettings(Settings):
    """Settings of the three-player game. By default, only pairs gain by working together."""

    player: Annotated[
        str, Choice("Player", "Whose Shapley value is worked out.", {name: name for name in "ABC"})
    ] = "A"
    payoff_a: Annotated[int, _payoff("A")] = 6
    payoff_b: Annotated[int, _payoff("B")] = 12
    payoff_c: Annotated[int, _payoff("C")] = 24
    payoff_ab: Annotated[int, _payoff("AB")] = 66
    payoff_ac: Annotated[int, _payoff("AC")] = 42
    payoff_bc: Annotated[int, _payoff("BC")] = 36
    payoff_abc: Annotated[int, _payoff("ABC")] = 102

    def payoff(self, members: str) -> float:
        """What a coalition earns, with its members in any order. The empty one earns nothing."""
        return float(getattr(self, "payoff_" + "".join(sorted(members)).lower(), 0))


class PolyShapTheoremSettings(Settings):
    """Settings of the theorem's picture."""

    paired: Paired = True
    broken: Annotated[
        int,
        Number(
            "Pairs to break", "Each swaps a complement for some other coalition.", 0, THEOREM_PAIRS
        ),
    ] = 0


class PolyShapClaimSettings(ClaimSettings, PolyShapTableSettings):
    """Settings of the claim check."""

    @property
    def seeds(self) -> int:
        """The number of times that the models are fitted afresh."""
        return min(self.count(quick=20, full=120), 10 if self.size == "full" else 5)

    @property
    def predictions(self) -> int:
        """The number of predictions that are explained for each seed."""
        return math.ceil(self.count(quick=20, full=120) / self.seeds)

    def needs(self, upload: Upload | None) -> Needs:
        if upload:
            return Needs(self.own_runs * (15 if self.size == "full" else 6), parallel=False)
        curves = 24 if self.size == "full" else 2
        return Needs(self.seeds * (curves + 2 * self.predictions), parallel=False)
