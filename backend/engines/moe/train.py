"""Record Granite's router scores on our example texts: `python -m backend.engines.moe.train`."""

import json

import numpy as np
from safetensors.numpy import save_file

from backend.core import hub
from backend.core.results import finish
from backend.engines.moe import granite
from backend.engines.moe.experiments import example
from backend.engines.moe.latency import trace_path
from backend.engines.moe.spec import TEXTS

TOKENS = 256


def main() -> None:
    """Write one trace per text. Nothing is trained: the model runs as it is, with no cap."""
    scorer = finish(granite.load())
    for name in TEXTS:
        text = example(name)
        (run,) = granite.forward(scorer.model, scorer.encode(text)[:TOKENS], [granite.uncapped])
        about = {
            "model": hub.GRANITE_MOE.name,
            "revision": hub.GRANITE_MOE.revision,
            "top_k": str(scorer.model.config.num_experts_per_tok),
            "tokens": json.dumps(scorer.pieces(text)[:TOKENS]),
        }
        save_file({"scores": run.scores.astype(np.float16)}, trace_path(name), about)
        print(f"{name}: {run.scores.shape}, perplexity {np.exp(run.losses.mean()):.1f}")


if __name__ == "__main__":
    main()
