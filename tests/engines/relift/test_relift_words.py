import backend
from tests.engines.words import record, said, with_metrics


def test_the_sentence_names_the_task_that_fails() -> None:
    assert "most often in the task “reverse”" in said(backend.run("relift.rollouts"))


def test_the_sentence_does_not_speak_of_failures_when_there_are_none() -> None:
    assert "none goes to the buffer" in said(backend.run("relift.rollouts", stage="relift"))


def test_one_demonstration_is_singular() -> None:
    assert "with 1 demonstration." in said(
        with_metrics(record("relift.train"), relift_demonstrations=1)
    )
