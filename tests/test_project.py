"""Files that must stay in step with the code."""

import re
import tomllib

import yaml

from backend.core.contract import config
from backend.core.contract.needs import Checkpoint
from backend.core.models import hub
from components import reference

PROJECT = tomllib.loads((config.ROOT / "pyproject.toml").read_text("utf-8"))["project"]
CONSTRAINT = (config.ROOT / "constraints.txt").read_text("utf-8").splitlines()[-1]
PAGES = [config.ROOT / "README.md", *(config.ROOT / "docs").rglob("*.md")]


def test_requirements_are_the_projects_dependencies_with_the_tested_torch():
    lines = (config.ROOT / "requirements.txt").read_text("utf-8").splitlines()
    listed = [line for line in lines if not line.startswith("#")]
    assert listed == [*PROJECT["dependencies"], CONSTRAINT]


def test_the_readme_describes_a_space():
    space = yaml.safe_load(PAGES[0].read_text("utf-8").split("---\n")[1])
    assert f"{space['sdk']}=={space['sdk_version']}" in PROJECT["dependencies"]
    assert space["python_version"] == "3.12"
    assert (config.ROOT / space["app_file"]).is_file()
    assert len(space["short_description"]) <= 60
    assert set(space["models"]) == {m.name for m in vars(hub).values() if isinstance(m, Checkpoint)}


def test_the_reference_page_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.markdown()


def test_the_readmes_findings_are_those_of_the_records():
    readme = reference.README.read_text("utf-8")
    assert reference.with_findings(readme) == readme
    assert reference.with_findings(readme.replace("| **undecided**:", "| **supported**:")) == readme


def test_every_limit_is_documented():
    page = (config.ROOT / "docs" / "hosting.md").read_text("utf-8")
    assert [x for x in config.LIMITS if f"| `{x.variable}` | {x} |" not in page] == []


def test_links_between_pages_lead_somewhere():
    targets = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    ]
    assert targets
    assert [target for target in targets if not target.exists()] == []


def test_weights_stay_small():
    sizes = [file.stat().st_size for file in config.ASSETS.rglob("*.safetensors")]
    assert max(sizes) < 10e6
    assert sum(sizes) < 40e6
