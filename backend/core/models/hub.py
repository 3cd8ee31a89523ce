"""The pinned models, and finding or fetching their folders. Imports nothing heavy."""

from pathlib import Path
from typing import Annotated

from backend.core import background, memory
from backend.core.contract import config
from backend.core.contract.errors import UnavailableError
from backend.core.contract.needs import Checkpoint
from backend.core.contract.numerals import fixed, number
from backend.core.contract.results import Progress, Steps
from backend.core.contract.settings import Choice
from backend.core.models import downloads

_TOKENIZED = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")


SMOLLM2 = Checkpoint(
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    download_mb=272,
    memory_mb=540,
    files=_TOKENIZED,
)
SMOLLM2_BASE = Checkpoint(
    "HuggingFaceTB/SmolLM2-135M",
    "93efa2f097d58c2a74874c7e644dbc9b0cee75a2",
    download_mb=272,
    memory_mb=540,
    files=_TOKENIZED,
)
SMOLLM2_360M = Checkpoint(
    "HuggingFaceTB/SmolLM2-360M-Instruct",
    "a10cc1512eabd3dde888204e902eca88bddb4951",
    download_mb=726,
    memory_mb=1450,
    files=_TOKENIZED,
)
GPT2 = Checkpoint(
    "openai-community/gpt2",
    "607a30d783dfa663caf39e06633721c8d4cfcd7e",
    download_mb=550,
    memory_mb=500,
    files=_TOKENIZED,
)
DISTILGPT2 = Checkpoint(
    "distilbert/distilgpt2",
    "2290a62682d06624634c1f46a6ad5be0f47f38aa",
    download_mb=355,
    memory_mb=330,
    files=_TOKENIZED,
)
FLAN_T5 = Checkpoint(
    "google/flan-t5-small",
    "0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab",
    download_mb=310,
    memory_mb=310,
    files=_TOKENIZED,
)
FLAN_T5_BASE = Checkpoint(
    "google/flan-t5-base",
    "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    download_mb=993,
    memory_mb=990,
    files=_TOKENIZED,
)
T5 = Checkpoint(
    "google-t5/t5-small",
    "df1b051c49625cf57a3d0d8d3863ed4d13564fe4",
    download_mb=244,
    memory_mb=245,
    files=_TOKENIZED,
)
GRANITE_MOE = Checkpoint(
    "ibm-granite/granite-3.1-1b-a400m-instruct",
    "0da7a48b0276d500ce5922fd2b33944091fc6c09",
    download_mb=2673,
    memory_mb=2930,
    files=_TOKENIZED,
    allows_bfloat16=True,
)
DDPM_CIFAR10 = Checkpoint(
    "google/ddpm-cifar10-32",
    "267b167dc01f0e4e61923ea244e8b988f84deb80",
    download_mb=143,
    memory_mb=950,
    files=("config.json", "diffusion_pytorch_model.safetensors"),
    allows_bfloat16=True,
)
RESNET50 = Checkpoint(
    "microsoft/resnet-50",
    "34c2154c194f829b11125337b98c8f5f9965ff19",
    download_mb=103,
    memory_mb=105,
    files=("config.json", "model.safetensors"),
)
SENTIMENT = Checkpoint(
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "714eb0fa89d2f80546fda750413ed43d93601a13",
    download_mb=268,
    memory_mb=270,
    files=("config.json", "model.safetensors", "tokenizer_config.json", "vocab.txt"),
)
MINILM = Checkpoint(
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    download_mb=92,
    memory_mb=95,
    files=_TOKENIZED,
)
DINOV2 = Checkpoint(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    download_mb=88,
    memory_mb=90,
    files=("config.json", "model.safetensors"),
)
_PINNED = tuple(value for value in list(globals().values()) if isinstance(value, Checkpoint))


def language_model(name: str) -> Checkpoint:
    """The pinned model of that name, or else the Hub model or folder that the name points to."""
    pinned = (SMOLLM2, SMOLLM2_BASE, SMOLLM2_360M, GPT2, DISTILGPT2, T5, FLAN_T5, FLAN_T5_BASE)
    return next((model for model in pinned if model.name == name), Checkpoint(name))


def stable_diffusion(name: str) -> Checkpoint:
    """A pipeline in the layout of diffusers, without the spare copies that its repository holds."""
    weights = [f"{part}/diffusion_pytorch_model.safetensors" for part in ("unet", "vae")]
    files = ("model_index.json", "text_encoder/model.safetensors", *weights)
    extras = ("*/*.json", "tokenizer/merges.txt", "safety_checker/model.safetensors")
    return Checkpoint(name, files=files, extras=extras)


def language_model_options() -> dict[str, str]:
    """The language models that visitors may choose, with their labels."""
    extra = {name: Path(name).name for name in config.extra_language_models()}
    return extra | {SMOLLM2.name: "SmolLM2 135M", GPT2.name: "GPT-2", FLAN_T5.name: "Flan-T5 small"}


LanguageModelName = Annotated[
    str, Choice("Model", "The language model that scores.", language_model_options, open=True)
]


def tunable_options() -> dict[str, str]:
    """The language models that visitors may tune, with their labels."""
    extra = {name: Path(name).name for name in config.extra_language_models()}
    return extra | {DISTILGPT2.name: "distilgpt2", SMOLLM2.name: "SmolLM2 135M"}


TunedModelName = Annotated[
    str, Choice("Model to train", "Larger ones take longer.", tunable_options, open=True)
]


def slowdown(name: str, usual: Checkpoint) -> float:
    """About how many times as long a language model takes as the `usual` one."""
    return (language_model(name).memory_mb or SMOLLM2_360M.memory_mb) / usual.memory_mb


def label(model: Checkpoint) -> str:
    """The model's name for a message. Of a folder on the server, only the last part is told."""
    path = Path(model.name)
    on_hub = len(path.parts) <= 2 and not path.anchor and not path.is_dir()
    return model.name if on_hub else path.name


def base_name(name: str) -> str:
    """How trained weights name the language model that they belong to."""
    return label(language_model(name))


def local_folder(model: Checkpoint) -> Path | None:
    """The model's folder if all of it is on this machine. Never touches the network."""
    if Path(model.name).is_dir():
        return Path(model.name)
    for cache in downloads.caches():
        if found := downloads.cached_file(model, downloads.first_file(model), cache):
            complete = all((found.parent / name).exists() for name in model.files)
            if complete and any(found.parent.rglob("*.safetensors")):
                return found.parent
    return None


def revision(model: Checkpoint) -> str:
    """Identify the model's version by its commit, or for a folder by its last change."""
    if Path(model.name).is_dir():
        changed = max((file.stat().st_mtime_ns for file in Path(model.name).iterdir()), default=0)
        return f"modified-{changed}"
    folder = local_folder(model) if model.revision == "main" else None
    return folder.name if folder else model.revision


def fetch(model: Checkpoint) -> Steps[Path]:
    """Return the model's folder, downloading it first if need be.

    If the caller stops, the download goes on while this process lives, and a later call joins it.
    """
    if folder := local_folder(model):
        return folder
    sweep(model)
    download = downloads.ModelDownload(model)

    def report() -> Progress:
        done_mb = download.received() / 1e6
        of = f" of {number(model.download_mb)}" if model.download_mb else ""
        return Progress(
            message=f"Downloading {label(model)}: {fixed(done_mb, 0)}{of} MB",
            fraction=min(done_mb / model.download_mb, 1) if model.download_mb else None,
        )

    try:
        yield from background.run(download.run, report)
    except Exception as error:
        if memory.ran_out(error):
            raise
        raise UnavailableError(
            f"The model {label(model)} is not on this machine and could not be downloaded "
            f"({type(error).__name__}). Check its name, the connection to huggingface.co "
            "(HF_HUB_OFFLINE must be unset), and that the Hugging Face cache or else "
            "PAPERPLAY_CACHE_DIR can be written and has room, then try again. To work offline, "
            "run `paperplay prepare` once while connected."
        ) from error
    if folder := local_folder(model):
        return folder
    raise UnavailableError(f"{label(model)} has no safetensors weights, the only kind we load.")


def sweep(*others: Checkpoint) -> None:
    """Delete what killed downloads left of the pinned models, and of these others."""
    for model in {*_PINNED, *others}:
        downloads.sweep(model)
