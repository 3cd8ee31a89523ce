"""Build this engine's assets: `python -m backend.engines.rappo.train [WHAT]`.

`pairs`, the default, writes the generated pairs and their features. `writing-tuning` and
`linear-tuning` tune the claim check's methods on IMDb's `dev` pairs, which are never reported.
"""

import argparse
import itertools
import json
import re

import numpy as np
import torch
from safetensors.numpy import save_file

from backend.core.contract.results import finish
from backend.core.models import generation, hub, language, sentiment
from backend.core.stats import grid_search
from backend.engines.rappo import claim_pairs, linear_policy, preferences, reference, spec
from backend.engines.rappo.findings import RATE, SENTIMENT
from backend.engines.rappo.linear_comparison import BY_LOSS, BY_NOISE, LinearComparison
from backend.engines.rappo.lora_comparison import LoraComparison, schedule_of
from backend.engines.rappo.spec import PAPER

LORA_RATES = {RATE: (0.0025, 0.005, 0.01, 0.02)}
# Below some rate, the policy's direction and so its accuracy stop changing. Of equal trials the
# first is chosen, so the rates fall.
LINEAR_RATES = {RATE: (0.03, 0.01, 0.003, 0.001, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6)}
TUNING_PROMPTS = 150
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
        "reference_per_token": features.token_margins.astype(np.float32),
    }
    save_file(stored, linear_policy.FEATURES_FILE)
    print(f"{len(data.train)} pairs to train on, and {len(data.test)} to test on")


def write_pairs_and_features() -> None:
    """Write the pairs, and then their features."""
    scorer = finish(language.load(hub.DISTILGPT2.name))
    write_pairs(scorer)
    write_features(scorer)


def tune_writing() -> None:
    """Choose each method's learning rate by the sentiment of what it writes."""
    pairs, schedule = claim_pairs.imdb(), schedule_of(spec.RappoClaimSettings(size="full"))
    whole, judge = finish(language.load(hub.DISTILGPT2.name)), finish(sentiment.load())
    scorer = LoraComparison(whole, judge, pairs, schedule)
    pilot = pairs.design(range(2), pairs.for_tuning[:TUNING_PROMPTS])
    grids = dict.fromkeys((SENTIMENT.method, *SENTIMENT.baselines), LORA_RATES)
    tuning, book = grid_search.tune(scorer.measures, grids, pilot, spec.WRITING_TUNING)
    ours, theirs = (
        finish(book.scores(best.method, pilot.seeds, pilot.items, best.options))
        for best in (tuning.best(SENTIMENT.method), tuning.best(*SENTIMENT.baselines))
    )
    print("RAPPO minus the best rival:", pilot.difference(ours, theirs))
    print("Their mean measures:", ours.mean((0, 1)).round(3), theirs.mean((0, 1)).round(3))


def tune_linear() -> None:
    """Choose the linear policy's learning rates by accuracy, for each loss and for each noise."""
    pairs = claim_pairs.imdb()
    scorer, pilot = finish(LinearComparison.of(pairs)), pairs.design(range(5), pairs.for_tuning)
    by_loss = [name for methods in BY_LOSS.values() for name in methods]
    for names, path in ((by_loss, spec.LOSSES_TUNING), (list(BY_NOISE), spec.NOISE_TUNING)):
        grid_search.tune(scorer.measures, dict.fromkeys(names, LINEAR_RATES), pilot, path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m backend.engines.rappo.train")
    jobs = {
        "pairs": write_pairs_and_features,
        "writing-tuning": tune_writing,
        "linear-tuning": tune_linear,
    }
    parser.add_argument("what", choices=jobs, nargs="?", default="pairs")
    jobs[parser.parse_args().what]()
