import os
import subprocess
from pathlib import Path

import pytest
from harness import TOOLKIT, Tilework


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def tilework(tmp_path, shared_cache):
    """The built command, run in a folder of the test's own and never with the user's cache."""
    return Tilework(tmp_path, {**os.environ, "TILEWORK_CACHE_DIR": str(shared_cache)})


@pytest.fixture(scope="session")
def driver_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    source = Path(__file__).parent / "fake_cuda/driver.cpp"
    flags = ["-std=c++20", "-Wall", "-Werror", "-shared", "-fPIC", "-isystem", TOOLKIT / "include"]
    subprocess.run(["g++", *flags, source, "-o", folder / "libcuda.so.1"], check=True)
    return folder


@pytest.fixture
def gpu(tilework, driver_folder):
    """The command, with a stand-in for the CUDA driver."""
    tilework.env |= {
        "LD_LIBRARY_PATH": str(driver_folder),
        "FAKE_CUDA_LOG": "log",
        "FAKE_CUDA_ARCH": "90",
    }
    return tilework
