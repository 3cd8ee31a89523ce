"""Which parts each class of CIFAR-100 has, by the files of WordNet 3.0."""

import itertools
from collections.abc import Iterable
from pathlib import Path

# Where the first sense of the name is not the one in the pictures: the word, and which sense.
SENSES = {"aquarium_fish": ("goldfish", 1), "maple_tree": ("maple", 2)} | {
    word: (word, sense)
    for sense, words in {
        2: "cloud dolphin flatfish leopard lobster otter raccoon shrew sweet_pepper table tiger "
        "trout turtle whale",
        3: "mushroom television",
        4: "plate skunk",
        7: "beaver ray",
        9: "seal",
    }.items()
    for word in words.split()
}


def _entries(path: Path) -> dict[str, list[str]]:
    """The fields of each line of a WordNet file, by its first field and without its gloss."""
    lines = (line.partition("|")[0].split() for line in path.read_text("ascii").splitlines())
    return {fields[0]: fields for fields in lines if fields}


def parts(folder: Path, names: Iterable[str]) -> dict[str, list[str]]:
    """The part meronyms of each name, and of everything that it is a kind of."""
    index, data = _entries(folder / "index.noun"), _entries(folder / "data.noun")

    def inherited(synset: str) -> set[str]:
        found = set()
        for pointer, other in itertools.pairwise(data[synset]):
            if pointer == "%p":  # a part meronym
                found.add(data[other][4].replace("_", " ").lower())
            elif pointer == "@":  # a hypernym
                found |= inherited(other)
        return found

    def synset(word: str, sense: int) -> str:
        senses = int(index[word][2])  # an entry ends with the synsets of so many senses
        return index[word][-senses:][sense - 1]

    return {
        name.replace("_", " "): sorted(inherited(synset(*SENSES.get(name, (name, 1)))))
        for name in names
    }
