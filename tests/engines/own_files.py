"""For each paper, a made-up file that its claim check can take, and in which there is a signal."""

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_friedman1

from backend.core import catalog


def _template(paper):
    wanted = catalog.find(f"{paper}.claim")[1].input
    content = (catalog.paper(paper).assets / wanted.template).read_bytes()
    return wanted.template, content + (wanted.template_rows or str)().encode()


def _csv(frame):
    return "mine.csv", frame.to_csv(index=False).encode()


def classes(rows=200):
    x, y = make_classification(rows, 6, n_informative=4, class_sep=1.5, random_state=0)
    return pd.DataFrame(x.round(3)).add_prefix("x").assign(label=np.array(["no", "yes"])[y])


def regression(features=8):
    x, y = make_friedman1(80, features, random_state=0)
    return pd.DataFrame(x.round(3)).add_prefix("x").assign(target=y)


def _reports():
    frame = pd.read_json(catalog.paper("cxr-qba").assets / "reports.jsonl", lines=True)[:8]
    return _csv(frame[["report"]].assign(findings=frame["findings"].str.join(";")))


_MADE = {
    "align-sam": lambda: _csv(classes()),
    "polyshap": lambda: _csv(regression()),
    "cxr-qba": _reports,
}


def write(paper, folder):
    name, content = _MADE[paper]() if paper in _MADE else _template(paper)
    (folder / name).write_bytes(content)
    return folder / name
