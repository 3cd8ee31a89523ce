import numpy as np
from safetensors import safe_open
from sklearn.datasets import load_digits

from backend.core.contract import config
from backend.core.data import tensor_files
from backend.engines.hadola import digits

PAPERS = ("compressm", "hadola", "moe", "perfit", "prompt-bandits", "rappo", "team-trust")


def test_every_shipped_file_reads_as_the_library_reads_it():
    files = [file for name in PAPERS for file in (config.ASSETS / name).rglob("*.safetensors")]
    assert len(files) > 10
    for file in files:
        tensors, metadata = tensor_files.read(file)
        with safe_open(file, "numpy") as reference:
            assert (set(tensors), metadata) == (set(reference.keys()), reference.metadata() or {})
            for name, tensor in tensors.items():
                np.testing.assert_array_equal(tensor, reference.get_tensor(name), strict=True)


def test_the_shipped_digits_are_scikit_learns():
    stored, reference = tensor_files.tensors(digits.FILE), load_digits()
    np.testing.assert_array_equal(stored["pixels"], reference.data)
    np.testing.assert_array_equal(stored["labels"], reference.target)
