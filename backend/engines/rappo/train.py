"""Write the generated pairs and their features: `python -m backend.engines.rappo.train`."""

import itertools
import json
import re

import numpy as np
import torch
from safetensors.numpy import save_file

from backend.core.contract.results import finish
from backend.core.models import generation, hub, language, sentiment
from backend.engines.rappo import linear, pairs, reference
from backend.engines.rappo.spec import PAPER

SUBJECTS = (
    *("the movie", "the acting", "the plot", "the ending", "the script", "the music", "the cast"),
    *("the sequel", "the first hour", "the dialogue", "the lead actor", "the photography"),
    *("this comedy", "this thriller", "the remake", "the final scene", "the story", "the pacing"),
    *("the cartoon", "the documentary"),
)
FRAMES = (
    *(
        "I thought {} was",
        "Honestly, {} is",
        "We found {}",
        "In my opinion {} was",
        "For me {} felt",
    ),
    *("Critics say {} is", "Overall, {} seems", "My friends said {} was", "I have to say {} is"),
    "After a second viewing, {} is",
)
SAMPLES, TOKENS, PAIRS, TESTED = 14, 10, 4, 5
# Left out: names, characters beyond ASCII, and words unfit for a class.
_UNFIT = re.compile(
    r"(?i)(?-i:[^.!?] [A-Z]\w|^ [A-Z]\w)|[^ -~]|"
    r"fuck|shit|\bsex|porn|\brap(e|ist)|bitch|\bass\b|racis|nazi|\bgay|slut|dick|retard"
)


def main() -> None:
    """Each opening's most positive continuations are paired with its most negative."""
    scorer, judge = finish(language.load(hub.DISTILGPT2.name)), finish(sentiment.load())
    draws, rows = torch.Generator().manual_seed(0), []
    for frame in FRAMES:
        prompts = [frame.format(subject) for subject in SUBJECTS]
        ids = generation.complete(
            scorer.model,
            list(map(scorer.encode, prompts)),
            TOKENS,
            draws,
            SAMPLES,
            top_k=pairs.TOP_K,
        )
        for i, prompt in enumerate(prompts):
            texts = map(scorer.decode, ids[i * SAMPLES : (i + 1) * SAMPLES])
            fit = [text for text in texts if text.startswith(" ") and not _UNFIT.search(text)]
            odds = judge.log_odds([judge.encode(prompt + text) for text in fit])
            order, split = np.argsort(-odds), "test" if i < TESTED else "train"
            rows += [
                {"split": split, "prompt": prompt, "chosen": fit[good], "rejected": fit[bad]}
                for good, bad in itertools.islice(zip(order, order[::-1], strict=True), PAIRS)
                if odds[good] > 0 > odds[bad]
            ]
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    (PAPER.assets / "pairs.jsonl").write_text(lines, encoding="utf-8")
    found = pairs.generated()
    features = finish(reference.features(scorer, found.train + found.test))
    stored: dict[str, np.ndarray] = {
        "f": features.f.astype(np.float16),
        "reference": features.reference.astype(np.float32),
    }
    save_file(stored, linear.RECORDED)
    print(f"{len(found.train)} pairs to train on, and {len(found.test)} to test on")


if __name__ == "__main__":
    main()
