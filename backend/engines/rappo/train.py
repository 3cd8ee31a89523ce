"""Write the generated pairs and their features: `python -m backend.engines.rappo.train`."""

import itertools
import json
import re

import numpy as np
import torch
from safetensors.numpy import save_file

from backend.core.contract.results import finish
from backend.core.models import generation, hub, language, sentiment
from backend.engines.rappo import linear_policy, preferences, reference
from backend.engines.rappo.spec import PAPER

SUBJECTS = (
    "the movie",
    "the acting",
    "the plot",
    "the ending",
    "the script",
    "the music",
    "the cast",
    "the sequel",
    "the first hour",
    "the dialogue",
    "the lead actor",
    "the photography",
    "this comedy",
    "this thriller",
    "the remake",
    "the final scene",
    "the story",
    "the pacing",
    "the cartoon",
    "the documentary",
)
TEMPLATES = (
    "I thought {} was",
    "Honestly, {} is",
    "We found {}",
    "In my opinion {} was",
    "For me {} felt",
    "Critics say {} is",
    "Overall, {} seems",
    "My friends said {} was",
    "I have to say {} is",
    "After a second viewing, {} is",
)
SAMPLES, SAMPLE_TOKENS = 14, 10
PAIRS_PER_PROMPT = 4
TEST_SUBJECTS = 5  # the prompts about the first subjects are held out
# Left out: names, characters beyond ASCII, and words unfit for a class.
_UNFIT = re.compile(
    r"(?i)(?-i:[^.!?] [A-Z]\w|^ [A-Z]\w)|[^ -~]|"
    r"fuck|shit|\bsex|porn|\brap(e|ist)|bitch|\bass\b|racis|nazi|\bgay|slut|dick|retard"
)


def write_pairs(scorer: language.Scorer) -> None:
    """Pair each opening's most positive continuations with its most negative ones."""
    judge = finish(sentiment.load())
    draws = torch.Generator().manual_seed(0)
    rows = []
    for template in TEMPLATES:
        prompts = [template.format(subject) for subject in SUBJECTS]
        encoded = [scorer.encode(prompt) for prompt in prompts]
        ids = generation.complete(
            scorer.model, encoded, SAMPLE_TOKENS, draws, SAMPLES, top_k=preferences.TOP_K
        )
        for i, prompt in enumerate(prompts):
            texts = map(scorer.decode, ids[i * SAMPLES : (i + 1) * SAMPLES])
            usable = [text for text in texts if text.startswith(" ") and not _UNFIT.search(text)]
            odds = judge.log_odds([judge.encode(prompt + text) for text in usable])
            best_first = np.argsort(-odds)
            extremes = zip(best_first, best_first[::-1], strict=True)
            split = "test" if i < TEST_SUBJECTS else "train"
            rows += [
                {"split": split, "prompt": prompt, "chosen": usable[good], "rejected": usable[bad]}
                for good, bad in itertools.islice(extremes, PAIRS_PER_PROMPT)
                if odds[good] > 0 > odds[bad]
            ]
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    (PAPER.assets / "pairs.jsonl").write_text(lines, encoding="utf-8")


def write_features(scorer: language.Scorer) -> None:
    """Store what the linear policy knows of the generated pairs."""
    data = preferences.generated()
    features = finish(reference.features(scorer, data.train + data.test))
    stored: dict[str, np.ndarray] = {
        "f": features.differences.astype(np.float16),
        "reference": features.reference_margins.astype(np.float32),
    }
    save_file(stored, linear_policy.FEATURES_FILE)
    print(f"{len(data.train)} pairs to train on, and {len(data.test)} to test on")


def main() -> None:
    """Write the pairs, and then their features."""
    scorer = finish(language.load(hub.DISTILGPT2.name))
    write_pairs(scorer)
    write_features(scorer)


if __name__ == "__main__":
    main()
