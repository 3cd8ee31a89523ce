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
TEMPLATES = (
    "A beginner's guide to {}",
    "Ten facts about {}",
    "The future of {}",
    "Why we love to talk about {}",
    "A short history of {}",
)
QUIRKS = 3  # topics on which a reader differs from most people
TESTS_PER_TOPIC = 2
Item = tuple[str, str]  # a text and its label


def name(user: int) -> str:
    """What a reader is called."""
    return f"Reader {user + 1}"


def preferences(user: int, seed: int) -> dict[str, str]:
    """The action that a reader takes on each topic."""
    rng = pairing.stream(seed, f"reader {user}")
    quirky_topics = rng.permutation(len(TOPICS))[:QUIRKS].tolist()
    actions = {}
    for i, topic in enumerate(TOPICS):
        offset = int(rng.integers(1, len(ACTIONS)))  # drawn for every topic, quirky or not
        actions[topic] = ACTIONS[(i + offset if i in quirky_topics else i) % len(ACTIONS)]
    return actions


def habit(wanted: dict[str, str]) -> str:
    """The action that a reader takes most."""
    return max(ACTIONS, key=list(wanted.values()).count)


def quirks(wanted: dict[str, str]) -> list[str]:
    """Where a reader differs from most, such as "sport: skip"."""
    usual = (ACTIONS[i % len(ACTIONS)] for i in range(len(TOPICS)))
    pairs = zip(wanted.items(), usual, strict=True)
    return [f"{topic}: {action}" for (topic, action), common in pairs if action != common]


def _headlines(topic: str, held_out: bool) -> list[str]:
    """A topic's headlines for tests, if `held_out`, or else all its others."""
    return [
        template.format(subject)
        for i, subject in enumerate(TOPICS[topic])
        for j, template in enumerate(TEMPLATES)
        if (i < TESTS_PER_TOPIC and j == i) == held_out
    ]


def tests(user: int, seed: int) -> list[Item]:
    """Two headlines on each topic, which are in nobody's history."""
    wanted = preferences(user, seed)
    return [(text, wanted[topic]) for topic in TOPICS for text in _headlines(topic, held_out=True)]


def history(user: int, seed: int, count: int) -> list[Item]:
    """Headlines that the reader has sorted, taking the topics in turn."""
    rng, wanted = pairing.stream(seed, f"history {user}"), preferences(user, seed)
    by_topic = [
        [(str(text), wanted[topic]) for text in rng.permutation(_headlines(topic, held_out=False))]
        for topic in TOPICS
    ]
    return [item for row in zip(*by_topic, strict=True) for item in row][:count]
