"""`doctor` covers everything optional, and says how to get what is missing."""

import importlib.metadata
import json
import re
import shlex
import subprocess
import sys

import pytest


def findings(printed):
    return {finding["subject"]: finding for finding in json.loads(printed)["findings"]}


def test_all_is_well(gpu):
    found = findings(gpu("doctor", "--json").stdout)
    assert list(found) == ["CPU", "tileiras", "nvcc", "GPU", "cache", "Python"]
    package = found.pop("Python")
    assert not package["found"]
    assert "pip install tilework-*.whl" in package["remedy"]
    assert [(each["found"], each["remedy"]) for each in found.values()] == [(True, None)] * 5
    assert "sm_90" in found["GPU"]["detail"]


@pytest.mark.parametrize(
    ("subject", "variable", "value", "words"),
    [
        ("CPU", "TILEWORK_CPU_FEATURES", "mmx", "`unset TILEWORK_CPU_FEATURES`"),
        ("tileiras", "TILEWORK_TILEIRAS", "absent", "`pip install --upgrade nvidia-cuda-tileiras`"),
        ("nvcc", "TILEWORK_NVCC", "absent", "`pip install --upgrade nvidia-cuda-nvcc`"),
        ("GPU", "CUDA_VISIBLE_DEVICES", "", "`nvidia-smi`"),
        ("cache", "TILEWORK_CACHE_DIR", "/dev/null/cache", "`export TILEWORK_CACHE_DIR="),
    ],
)
def test_what_is_missing_has_a_remedy(tilework, subject, variable, value, words):
    tilework.env[variable] = value
    finding = findings(tilework("doctor", "--json").stdout)[subject]
    assert not finding["found"]
    assert words in finding["remedy"]
    printed = tilework("doctor").stdout
    assert all(finding[key] in printed for key in ("detail", "needed_for", "remedy"))
    assert "./dev" not in printed


def test_an_old_tileiras(tilework):
    tool = tilework.folder / tilework.write("#!/bin/sh\necho release 13.2, V13.2.1\n", "tileiras")
    tool.chmod(0o755)
    tilework.env["TILEWORK_TILEIRAS"] = str(tool)
    finding = findings(tilework("doctor", "--json").stdout)["tileiras"]
    assert finding["found"]
    assert re.fullmatch(r"release 13\.2 at .* need 13\.5", finding["detail"])
    assert "--upgrade" in finding["remedy"]


def test_a_newer_tileiras(tilework):
    tool = tilework.folder / tilework.write("#!/bin/sh\necho release 13.9, V13.9.1\n", "tileiras")
    tool.chmod(0o755)
    tilework.env["TILEWORK_TILEIRAS"] = str(tool)
    finding = findings(tilework("doctor", "--json").stdout)["tileiras"]
    assert (finding["found"], finding["remedy"]) == (True, None)
    assert finding["detail"].endswith("tested up to 13.5")


@pytest.mark.slow
def test_the_package_adds_its_extras(tilework):
    def from_package(setup):
        script = f"import runpy, sys; {setup}; runpy.run_module('tilework', run_name='__main__')"
        command = [sys.executable, "-c", script, "doctor", "--json"]
        done = subprocess.run(command, capture_output=True, timeout=150, **tilework.context())
        assert done.returncode == 0, done.stderr
        return findings(done.stdout)

    found = from_package("pass")
    assert list(found)[5:] == ["cuTile", "PyTorch", "Triton"]
    release = importlib.metadata.version("cuda-tile")
    assert found["cuTile"]["detail"] == f"cuda-tile {release}, with bytecode 13.4"
    later = from_package("import cuda.tile; cuda.tile.__version__ = '1.10.0'")["cuTile"]
    assert later["found"]
    assert later["detail"].endswith("tested up to 1.9")
    extras = importlib.metadata.metadata("tilework").get_all("Provides-Extra")
    hidden = from_package("sys.modules.update(dict.fromkeys(['cuda.tile', 'torch', 'triton']))")
    for subject, finding in list(hidden.items())[5:]:
        assert not finding["found"]
        assert subject.lower() in extras
        command = shlex.split(finding["remedy"].split("`")[1])
        assert command == [sys.executable, "-m", "pip", "install", f"tilework[{subject.lower()}]"]
