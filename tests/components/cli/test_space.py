import subprocess
import sys

import yaml

from backend.core.contract import config
from backend.core.contract.needs import Checkpoint
from backend.core.models import hub
from components.cli import main


def test_the_folder_runs_by_itself_and_preloads_every_pinned_model(tmp_path, capsys):
    folder = tmp_path / "new" / "space"
    assert main(["space", str(folder)]) == 0
    front, ours = (
        yaml.safe_load((root / "README.md").read_text("utf-8").split("---\n")[1])
        for root in (folder, config.ROOT)
    )
    models = [model for model in vars(hub).values() if isinstance(model, Checkpoint)]
    assert sorted(line.split() for line in front.pop("preload_from_hub")) == sorted(
        [model.name, ",".join(model.files), model.revision] for model in models
    )
    assert sorted(front.pop("models")) == sorted(ours.pop("models"))
    assert front == ours
    assert (folder / "requirements.txt").read_text() in (
        config.ROOT / "requirements.txt"
    ).read_text()
    assert not list(folder.rglob("__pycache__"))
    code = "import app, backend; backend.run('moe.latency'); print(backend.__file__)"
    ran = subprocess.run([sys.executable, "-E", "-c", code], cwd=folder, capture_output=True)
    assert str(folder) in ran.stdout.decode()

    assert main(["space", str(folder)]) == 2
    assert main(["space", str(config.ASSETS / "inside")]) == 2
    assert main(["space", str(folder / "app.py")]) == 2
    errors = capsys.readouterr().err
    assert all(cause in errors for cause in ("not empty", "own code", "cannot be written"))
