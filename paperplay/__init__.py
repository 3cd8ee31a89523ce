"""Paperplay in Python: run or sweep an experiment, or take a method into your own code.

`docs/api.md` describes what these names promise.
"""

from backend.core.contract.config import VERSION as __version__
from backend.core.contract.errors import InputError, PaperplayError
from components.notebook.functions import run, sweep
from components.notebook.results import NotebookResult as Result
from paperplay import methods

__all__ = ["InputError", "PaperplayError", "Result", "__version__", "methods", "run", "sweep"]
