"""Write a small working paper under a new id, to be replaced piece by piece with the real one."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

from backend.core import catalog
from backend.core.contract import config

TEMPLATE = Path(__file__).parent / "template"
PLACES = {
    "init.py.in": "backend/engines/my_paper/__init__.py",
    "spec.py.in": "backend/engines/my_paper/spec.py",
    "findings.py.in": "backend/engines/my_paper/findings.py",
    "method.py.in": "backend/engines/my_paper/method.py",
    "data.py.in": "backend/engines/my_paper/data.py",
    "outputs.py.in": "backend/engines/my_paper/outputs.py",
    "experiments.py.in": "backend/engines/my_paper/experiments/__init__.py",
    "guess.py.in": "backend/engines/my_paper/experiments/guess.py",
    "claim.py.in": "backend/engines/my_paper/experiments/claim.py",
    "tab.py.in": "components/tabs/my_paper/__init__.py",
    "tab_guess.py.in": "components/tabs/my_paper/guess.py",
    "article.md.in": "assets/my-paper/article.md",
    "tour.toml.in": "assets/my-paper/tour.toml",
    "test.py.in": "tests/engines/my_paper/test_my_paper.py",
    "page.md.in": "docs/papers/my-paper.md",
}


def _named(text: str, name: str) -> str:
    spellings = {"my-paper": name, "my_paper": name.replace("-", "_")}
    spellings["My paper"] = name.replace("-", " ").capitalize()
    spellings["MyPaper"] = name.title().replace("-", "")
    return re.sub("|".join(spellings), lambda found: spellings[found[0]], text)


def _list(name: str, group: str) -> None:
    """Put the id after the last of its group."""
    path, last = Path(catalog.__file__), f'"{catalog.GROUPS[group][-1]}"'
    path.write_text(path.read_text("utf-8").replace(last, f'{last}, "{name}"', 1), "utf-8")


def main() -> None:
    """Write the new paper's files, unless one of them exists already."""
    parser = argparse.ArgumentParser("python -m scaffold", description=__doc__)
    parser.add_argument("id", help="lower case, with hyphens between words")
    parser.add_argument("--group", choices=catalog.GROUPS, default=list(catalog.GROUPS)[-1])
    args = parser.parse_args()
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", args.id) or args.id == "home":
        parser.error("an id is lower-case words with hyphens between them, and is not home")
    places = {config.ROOT / _named(place, args.id): file for file, place in PLACES.items()}
    if taken := [place for place in places if place.exists()]:
        parser.error(f"{taken[0].relative_to(config.ROOT)} exists already")
    for place, file in places.items():
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_text(_named((TEMPLATE / file).read_text("utf-8"), args.id), "utf-8")
        print(place.relative_to(config.ROOT))
    _list(args.id, args.group)
    sources = [catalog.__file__, *(str(place) for place in places if place.suffix == ".py")]
    for command in (
        ["ruff", "check", "--quiet", "--select", "I", "--fix", *sources],
        ["ruff", "format", "--quiet", *sources],
        ["backend.core.recorded", f"{args.id}.claim", "size=full"],
        ["components.reference"],
    ):
        subprocess.run([sys.executable, "-m", *command], cwd=config.ROOT, check=True)
    print(f"Run `make run`, and open /?tab={args.id}")


main()
