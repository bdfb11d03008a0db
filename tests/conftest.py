import os

import pytest
from harness import Tilework


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def tilework(tmp_path, shared_cache):
    """The built command, run in a folder of the test's own and never with the user's cache."""
    return Tilework(tmp_path, {**os.environ, "TILEWORK_CACHE_DIR": str(shared_cache)})
