"""Simulated readers, who sort headlines by topic: mostly as all do, and partly their own way."""

from backend.core.stats import pairing

ACTIONS = ("read", "save", "share", "skip")
TOPICS = {
    "sport": ("football", "tennis", "basketball", "the marathon", "cricket", "rugby"),
    "food": ("pasta", "soup", "baking", "cheese", "curry", "salad"),
    "music": ("jazz", "the guitar", "opera", "the piano", "rock bands", "singing"),
    "travel": ("hotels", "airports", "cruises", "tourism", "backpacking", "flights"),
    "money": ("taxes", "mortgages", "pensions", "banks", "inflation", "loans"),
    "health": ("vaccines", "the flu", "surgery", "diabetes", "allergies", "medicine"),
    "animals": ("dogs", "whales", "cats", "horses", "owls", "elephants"),
    "computers": ("laptops", "software", "passwords", "coding", "Linux", "servers"),
}
FRAMES = (
    "A beginner's guide to {}",
    "Ten facts about {}",
    "The future of {}",
    "Why we love to talk about {}",
    "A short history of {}",
)
QUIRKS = 3  # topics on which a reader differs from most people
Item = tuple[str, str]


def name(user: int) -> str:
    """What a reader is called."""
    return f"Reader {user + 1}"


def wishes(user: int, seed: int) -> dict[str, str]:
    """What the reader does with each topic."""
    rng = pairing.stream(seed, f"reader {user}")
    quirks = rng.permutation(len(TOPICS))[:QUIRKS]
    return {
        topic: ACTIONS[(i + int(rng.integers(1, len(ACTIONS))) * (i in quirks)) % len(ACTIONS)]
        for i, topic in enumerate(TOPICS)
    }


def habit(wanted: dict[str, str]) -> str:
    """The action that a reader takes most."""
    return max(ACTIONS, key=list(wanted.values()).count)


def quirks(wanted: dict[str, str]) -> list[str]:
    """Where a reader differs from most, such as "sport: skip"."""
    usual = (ACTIONS[i % len(ACTIONS)] for i in range(len(TOPICS)))
    pairs = zip(wanted.items(), usual, strict=True)
    return [f"{topic}: {action}" for (topic, action), most in pairs if action != most]


def _headlines(topic: str, held: bool) -> list[str]:
    return [
        frame.format(subject)
        for i, subject in enumerate(TOPICS[topic])
        for j, frame in enumerate(FRAMES)
        if (i < 2 and j == i) == held
    ]


def tests(user: int, seed: int) -> list[Item]:
    """Two headlines on each topic, which are in nobody's history."""
    wanted = wishes(user, seed)
    return [(text, wanted[topic]) for topic in TOPICS for text in _headlines(topic, True)]


def history(user: int, seed: int, count: int) -> list[Item]:
    """Headlines that the reader has sorted, taking the topics in turn."""
    rng, wanted = pairing.stream(seed, f"history {user}"), wishes(user, seed)
    columns = [
        [(str(t), wanted[topic]) for t in rng.permutation(_headlines(topic, False))]
        for topic in TOPICS
    ]
    return [item for row in zip(*columns, strict=True) for item in row][:count]
