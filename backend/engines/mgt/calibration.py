"""A fitted calibration, and its file: parameters, thresholds and histograms, and no text."""

import functools
import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from backend.core.contract import config
from backend.core.contract.errors import InputError, quote
from backend.core.models import hub
from backend.engines.mgt import method
from backend.engines.mgt.method import Layer, Reading
from backend.engines.mgt.settings import DETECTORS, RATES, Judged

BINS = 30
RAW = "raw"
VARIANTS = (RAW, *map(str, range(method.ITERATIONS + 1)))  # raw, or the rounds of calibration
SHIPPED = {hub.SMOLLM2.name: "smollm2", hub.GPT2.name: "gpt2"}

_Counts = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=BINS, max_length=BINS)]
_ByRate = Annotated[list[float], Field(min_length=len(RATES), max_length=len(RATES))]
Sign = Literal[-1, 1]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Norm(_Part):
    """How reference texts of one length score: a threshold per rate, and two histograms."""

    tokens: int = Field(gt=0)
    thresholds: _ByRate
    start: float
    stop: float
    human: _Counts
    machine: _Counts

    @model_validator(mode="after")
    def _drawable(self) -> Self:
        if not (self.start < self.stop and any(self.human) and any(self.machine)):
            raise ValueError("an empty histogram")
        return self

    @property
    def edges(self) -> list[float]:
        """Of the histograms' bins."""
        return list(np.linspace(self.start, self.stop, BINS + 1).tolist())

    def shares(self, author: str) -> list[float]:
        """The share of `human` or `machine` texts below each edge."""
        totals = np.cumsum([0, *getattr(self, author)])
        return list((totals / totals[-1]).tolist())


class Weights(_Part):
    """The field's four numbers, and the sign that makes higher mean machine."""

    w: tuple[float, float, float, float]
    sign: Sign


class Audit(_Part):
    """How many of `n` texts that the fit never saw were flagged, by variant and rate."""

    name: str
    machine: bool
    n: int = Field(gt=0)
    flagged: dict[str, Annotated[list[int], Field(min_length=len(RATES))]]

    @model_validator(mode="after")
    def _whole(self) -> Self:
        counts = [count for row in self.flagged.values() for count in row]
        if set(self.flagged) != set(VARIANTS) or not 0 <= min(counts) <= max(counts) <= self.n:
            raise ValueError("rounds are missing, or counts are impossible")
        return self


class Scoring(_Part):
    """One detector's parameters. `unfaded` was fitted without the position weight."""

    detector: str
    low: float
    high: float
    full: Weights
    unfaded: Weights
    raw_sign: Sign

    def layer(self, variant: str, fades: bool = True) -> Layer:
        """The layer of a variant."""
        if variant == RAW:
            return Layer()
        w = torch.tensor((self.full if fades else self.unfaded).w, dtype=torch.float64)
        return Layer(self.low, self.high, w, int(variant), fades)

    def sign(self, variant: str, fades: bool = True) -> int:
        """1 if predictable means machine, as usual."""
        return self.raw_sign if variant == RAW else (self.full if fades else self.unfaded).sign

    def score(self, batch: Reading, variant: str, fades: bool = True) -> torch.Tensor:
        """One number per text. Higher means machine."""
        found = method.DETECTORS[self.detector].score(batch, self.layer(variant, fades))
        return self.sign(variant, fades) * found


class Fitted(Scoring):
    """Parameters with what the reference texts scored under them.

    `neutral` is the token belief halfway between human and machine texts', after each round.
    """

    humans: int = Field(gt=0)
    neutral: list[float] = Field(min_length=len(VARIANTS) - 1)
    norms: dict[str, Annotated[list[Norm], Field(min_length=1)]]
    audits: list[Audit] = Field(default_factory=list)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        lengths = ([norm.tokens for norm in norms] for norms in self.norms.values())
        ordered = all(each == sorted(each) for each in lengths)
        if set(self.norms) != set(VARIANTS) or not ordered or self.low >= self.high:
            raise ValueError("rounds are missing, or bounds are out of order")
        return self

    def threshold(self, variant: str, tokens: int, rate: float) -> float:
        """Between the reference lengths it is interpolated, and beyond them held."""
        norms, column = self.norms[variant], list(RATES).index(rate)
        known = np.log([norm.tokens for norm in norms])
        return float(np.interp(np.log(tokens), known, [n.thresholds[column] for n in norms]))

    def nearest(self, variant: str, tokens: int) -> Norm:
        """The reference texts of most nearly this length."""
        return min(self.norms[variant], key=lambda norm: abs(np.log(norm.tokens / tokens)))


class Calibration(_Part):
    """Calibration format 1. It belongs to one scorer; `about` says what it was fitted to."""

    calibration_format: Literal[1]
    scorer: str
    about: str
    detectors: list[Fitted] = Field(min_length=1)

    def to_json(self) -> str:
        """The file's text."""
        return self.model_dump_json()

    def pick(self, detector: str) -> Fitted:
        """One detector's part."""
        for fitted in self.detectors:
            if fitted.detector == detector:
                return fitted
        held = ", ".join(quote(fitted.detector) for fitted in self.detectors[: len(DETECTORS)])
        raise InputError(f"Your calibration has nothing for {detector}. It covers {held}.")


def path(scorer: str) -> Path:
    """Where a scorer's calibration ships."""
    return config.ASSETS / "mgt" / f"calibration-{SHIPPED[scorer]}.json"


@functools.cache
def shipped(scorer: str) -> Calibration:
    """Ours."""
    return Calibration.model_validate_json(path(scorer).read_bytes())


def parse(text: str) -> Calibration:
    """Open a saved calibration, or the saved result of the run that fitted it."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        text = json.loads(text)["tables"]["calibration"][0]["file"]
    try:
        return Calibration.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        if where == "calibration_format" and fault["type"] != "missing":
            raise InputError(
                f"Your calibration has format {quote(fault['input'])}, and this Paperplay reads "
                "format 1. Upgrade Paperplay."
            ) from None
        raise InputError(
            "Your calibration (calibration) is not one that mgt.evaluate saved, or it is damaged: "
            f"{quote(where or 'the file')}: {fault['msg']}."
        ) from None


def chosen(settings: Judged) -> Calibration:
    """The user's calibration, or else ours for the scorer."""
    if settings.calibration:
        found = parse(settings.calibration)
        if found.scorer != settings.scorer:
            raise InputError(
                f"Your calibration was fitted with {quote(found.scorer)}. Set Scorer (scorer) to "
                "that, or empty Your calibration (calibration)."
            )
        return found
    if settings.scorer not in SHIPPED:
        raise InputError(
            f"No calibration ships for {quote(settings.scorer)}. Fit one with mgt.evaluate "
            "(fit=true), and give it as calibration."
        )
    return shipped(settings.scorer)
