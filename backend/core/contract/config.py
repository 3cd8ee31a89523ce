"""What the operator controls through environment variables, and where files live."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from backend.core.contract.errors import InputError, LimitError, quote

VERSION = "0.1.0"
ROOT = Path(__file__).resolve().parents[3]
ASSETS = ROOT / "assets"


def cache_dir() -> Path:
    """The folder of cached results. Models live in the Hugging Face cache instead."""
    named = os.environ.get("PAPERPLAY_CACHE_DIR")
    return Path(named).expanduser() if named else platformdirs.user_cache_path("paperplay")


def data_dir() -> Path | None:
    """The folder of real data sets, if the operator named one."""
    named = os.environ.get("PAPERPLAY_DATA_DIR")
    return Path(named).expanduser() if named else None


def device_name() -> str:
    """The torch device asked for, or `auto` for the best one present."""
    return os.environ.get("PAPERPLAY_DEVICE", "").strip().lower() or "auto"


def dtype_name() -> str:
    """`float32`, or `auto` to let the models that allow it use bfloat16 where that is faster."""
    name = os.environ.get("PAPERPLAY_DTYPE", "").strip().lower() or "auto"
    if name not in ("auto", "float32"):
        raise InputError(f"PAPERPLAY_DTYPE must be auto or float32, not {quote(name)}.")
    return name


def extra_language_models() -> list[str]:
    """Hub names or folders that the operator offers beside the built-in language models."""
    return _listed("PAPERPLAY_MODELS")


def diffusion_model() -> str:
    """The Hub name or folder of the operator's Stable Diffusion pipeline. Empty if unset."""
    return os.environ.get("PAPERPLAY_DIFFUSION_MODEL", "").strip()


def diffusion_adapters() -> list[Path]:
    """The operator's own LoRA files."""
    return [Path(name).expanduser() for name in _listed("PAPERPLAY_DIFFUSION_ADAPTERS")]


def password() -> str:
    """The password that visitors must give. Empty if the server is open."""
    return os.environ.get("PAPERPLAY_PASSWORD", "")


def long_workers() -> int | None:
    """The number of long workers, if the operator named one."""
    asked = Limit("PAPERPLAY_WORKERS", 1, "workers")
    return asked.value if asked.is_set else None


def is_space() -> bool:
    """Whether this is a Hugging Face Space."""
    return bool(os.environ.get("SPACE_ID"))


def _listed(variable: str) -> list[str]:
    return [name.strip() for name in os.environ.get(variable, "").split(",") if name.strip()]


@dataclass(frozen=True)
class Limit:
    """A bound that the operator can change through one environment variable."""

    variable: str
    default: int
    unit: str

    @property
    def is_set(self) -> bool:
        """Whether the operator has named a bound."""
        return bool(os.environ.get(self.variable, "").strip())

    @property
    def value(self) -> int:
        """The bound now in force."""
        text = os.environ.get(self.variable, "").strip()
        if not text:
            return self.default
        if not text.isdecimal() or int(text) < 1:
            raise InputError(f"{self.variable} must be a whole number above 0, not {quote(text)}.")
        return int(text)

    def check(self, amount: float, what: str) -> None:
        """Refuse `what` if `amount` is past the bound."""
        if amount > self.value:
            raise LimitError(self.refusal(what))

    def refusal(self, what: str) -> str:
        """Say that `what` is past the bound, and what to do about it."""
        return (
            f"{what} is over the limit of {self}. Use a smaller one, or raise "
            f"{self.variable} where Paperplay runs."
        )

    def __str__(self) -> str:
        return f"{self.value:,} {self.unit}"


UPLOAD_MB = Limit("PAPERPLAY_MAX_UPLOAD_MB", 50, "MB")
UNPACKED_MB = Limit("PAPERPLAY_MAX_UNPACKED_MB", 200, "MB unpacked")
ROWS = Limit("PAPERPLAY_MAX_ROWS", 100_000, "rows")
SAMPLES = Limit("PAPERPLAY_MAX_SAMPLES", 1_000_000, "rows of signal in a table")
COLUMNS = Limit("PAPERPLAY_MAX_COLUMNS", 200, "columns")
SERIES = Limit("PAPERPLAY_MAX_SERIES", 3_000, "columns in a table of series")
FEATURES = Limit("PAPERPLAY_MAX_FEATURES", 100, "features")
CHARACTERS = Limit("PAPERPLAY_MAX_CHARACTERS", 20_000, "characters")
UPLOADED_TEXT = Limit("PAPERPLAY_MAX_UPLOADED_TEXT", 2_000_000, "characters of text")
TERMS = Limit("PAPERPLAY_MAX_TERMS", 5_000, "polynomial terms")
BUDGET = Limit("PAPERPLAY_MAX_BUDGET", 4_096, "subsets")
TOKENS = Limit("PAPERPLAY_MAX_TOKENS", 1_024, "tokens")
EXAMPLE_TOKENS = Limit("PAPERPLAY_MAX_EXAMPLE_TOKENS", 256, "tokens in a training example")
PROMPTS = Limit("PAPERPLAY_MAX_PROMPTS", 100, "prompts")
STATES = Limit("PAPERPLAY_MAX_STATES", 128, "states of a system")
PHOTOS = Limit("PAPERPLAY_MAX_PHOTOS", 30, "photos")
TRACE = Limit("PAPERPLAY_MAX_TRACE", 4_200_000, "router scores")
SAMPLING_STEPS = Limit("PAPERPLAY_MAX_SAMPLING_STEPS", 50, "denoising steps")
TRAINING_STEPS = Limit("PAPERPLAY_MAX_TRAINING_STEPS", 2_000, "training steps")
LESSON_MB = Limit("PAPERPLAY_MAX_LESSON_MB", 2, "MB for a lesson or a hand-in")
LESSON_STEPS = Limit("PAPERPLAY_MAX_LESSON_STEPS", 50, "steps in a lesson")
SWEEP = Limit("PAPERPLAY_MAX_SWEEP", 10_000, "runs in a sweep")
RUN_MINUTES = Limit("PAPERPLAY_MAX_RUN_MINUTES", 1_440, "min for a run on a server")
QUEUE = Limit("PAPERPLAY_MAX_QUEUE", 64, "waiting jobs per lane")
MODEL_MB = Limit("PAPERPLAY_MAX_MODEL_MB", 3_200, "MB of models per worker")
CACHE_MB = Limit("PAPERPLAY_MAX_CACHE_MB", 500, "MB of cached results")

LIMITS = tuple(value for value in list(globals().values()) if isinstance(value, Limit))
