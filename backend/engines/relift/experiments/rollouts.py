"""`relift.rollouts`: one batch of sampled answers, and what can be learned from each question."""

from backend.core.contract.results import Outcome, Progress, Steps
from backend.core.contract.settings import Upload
from backend.core.models import digit_tasks, grpo, rollouts
from backend.core.stats import pairing
from backend.engines.relift import method
from backend.engines.relift.outputs import (
    ReliftRolloutRow,
    ReliftRolloutsMetrics,
    ReliftTaskRow,
    RolloutsOutcome,
)
from backend.engines.relift.spec import ReliftRolloutsSettings

SHOWN_QUESTIONS = 12
FURTHER_QUESTIONS = 96  # which count only towards the shares
_TRAINED_NOTE = "We trained this checkpoint with the defaults of “Train with five methods”."


def run(settings: ReliftRolloutsSettings, upload: Upload | None) -> Steps[RolloutsOutcome]:
    """Sample, verify, and compute the advantages."""
    yield Progress(message="Sampling")
    model, count = digit_tasks.load(settings.stage), settings.rollouts
    rng = pairing.stream(settings.seed, "batch")
    shown = digit_tasks.questions(SHOWN_QUESTIONS, settings.unseen, rng, "held out")
    shown.sort(key=lambda question: question.prompt[0])
    questions = shown + digit_tasks.questions(FURTHER_QUESTIONS, settings.unseen, rng, "held out")
    generator = rollouts.generator(settings.seed, "rollouts")
    outputs, rewards = rollouts.roll_out(model, digit_tasks.TASK, questions, count, generator)
    advantages = grpo.advantages(rewards, settings.normalise)
    all_wrong, mixed = method.hardest(rewards), advantages.any(1)

    metrics: ReliftRolloutsMetrics = {
        "accuracy": float(rewards.mean()),
        "all_wrong": float(all_wrong.float().mean()),
        "mixed": float(mixed.float().mean()),
        "questions": len(questions),
    }
    tasks = []
    for operation in digit_tasks.OPERATIONS:
        if rows := [i for i, q in enumerate(questions) if q.text.split()[0] == operation]:
            metrics[operation] = float(rewards[rows].mean())
            task = ReliftTaskRow(
                task=operation,
                all_right=float(rewards[rows].all(1).float().mean()),
                mixed=float(mixed[rows].float().mean()),
                all_wrong=float(all_wrong[rows].float().mean()),
            )
            tasks.append(task)
    reward_of, advantage_of = rewards.tolist(), advantages.tolist()
    rows_shown = [
        ReliftRolloutRow(
            question=question.text,
            wanted=question.answer,
            answer=digit_tasks.as_text(outputs[i * count + j]),
            reward=reward_of[i][j],
            advantage=advantage_of[i][j],
        )
        for i, question in enumerate(shown)
        for j in range(count)
    ]
    return Outcome(
        metrics=metrics,
        tables={"rollouts": rows_shown, "tasks": tasks},
        notes=[] if settings.stage == "base" else [_TRAINED_NOTE],
        data=[digit_tasks.SOURCE],
    )
