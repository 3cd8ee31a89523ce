import backend
from tests.engines.words import pictured, record, said, with_metrics


def test_one_prompt_is_singular() -> None:
    sentence = said(with_metrics(backend.run("prompt-bandits.replay"), size=1, front=1))
    assert "accepted 1 prompt (green)" in sentence
    assert sentence.endswith("has 1 prompt. One search may be luck.")


def test_one_search_and_one_pull_are_singular() -> None:
    assert "Over 1 search at" in said(with_metrics(record("prompt-bandits.budgets"), repeats=1))
    live = record("prompt-bandits.live")
    live.tables["prompts"][0]["pulls"] = 1
    assert "(1 pull)" in pictured(live)


def test_a_huge_reward_is_written_in_words() -> None:
    result = with_metrics(backend.run("prompt-bandits.replay", goal="feasible"), reward=2.05e11)
    assert "a reward of 205 billion" in said(result)
