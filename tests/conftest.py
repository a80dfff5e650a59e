import os

import pytest
import torch

from .support import FIXTURES, converted_tree, load_module, read_tree

torch.set_num_threads(1)


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    os.environ["MSTORCH_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


def pytest_addoption(parser):
    parser.addoption("--update", action="store_true", help="write the expected output in fixtures/rewrite again")


@pytest.fixture
def cuda():
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    # TF32 convolutions are only accurate to three digits.
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield torch.device("cuda")


@pytest.fixture(scope="session")
def demo_model():
    """The module of the converted demo transformer."""
    return load_module(converted_tree(read_tree(FIXTURES / "programs" / "demo"))["model.py"], "demo_model")
