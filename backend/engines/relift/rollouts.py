"""The instant view: one batch of real rollouts, and what can be learned from it."""

from backend.core.contract.results import Outcome, Progress, Steps, records
from backend.core.contract.settings import Upload
from backend.core.stats import pairing
from backend.engines.relift import digits, learning, method
from backend.engines.relift.spec import Rollouts

SHOWN, MEASURED = 12, 96


def run(settings: Rollouts, upload: Upload | None) -> Steps[Outcome]:
    """Sample, verify, and compute the advantages."""
    yield Progress(message="Sampling")
    model, count = digits.load(settings.stage), settings.rollouts
    rng = pairing.stream(settings.seed, "batch")
    shown, others = (
        digits.questions(n, settings.unseen, rng, held_out=True) for n in (SHOWN, MEASURED)
    )
    shown.sort(key=lambda question: question.prompt[0])
    sampling = learning.draws(settings.seed, "rollouts")
    outputs, rewards = learning.roll_out(model, digits.TASK, shown + others, count, sampling)
    stuck, gains = method.hardest(rewards), method.advantages(rewards, settings.normalise)
    kinds = [question.text.split()[0] for question in shown + others]
    by_kind = {
        k: [i for i, kind in enumerate(kinds) if kind == k] for k in digits.OPERATIONS if k in kinds
    }
    return Outcome(
        metrics={
            "accuracy": rewards.mean(),
            "all_wrong": stuck.float().mean(),
            "mixed": gains.any(1).float().mean(),
            "questions": len(kinds),
        }
        | {kind: rewards[rows].mean() for kind, rows in by_kind.items()},
        tables={
            "rollouts": records(
                question=[question.text for question in shown for _ in range(count)],
                wanted=[question.answer for question in shown for _ in range(count)],
                answer=list(map(digits.written, outputs[: SHOWN * count])),
                reward=rewards[:SHOWN].flatten(),
                advantage=gains[:SHOWN].flatten(),
            ),
            "tasks": records(
                task=list(by_kind),
                all_right=[rewards[rows].all(1).float().mean() for rows in by_kind.values()],
                mixed=[gains[rows].any(1).float().mean() for rows in by_kind.values()],
                all_wrong=[stuck[rows].float().mean() for rows in by_kind.values()],
            ),
        },
        notes=["The models after training are ours, trained with the defaults below."]
        * (settings.stage != "base"),
        data=[digits.SOURCE],
    )
