"""A sample of the kit, moved elsewhere and run with no Python and no tileiras on the path."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.harness import ROOT

pytestmark = pytest.mark.slow

SAMPLE = [
    "example hello",
    "example vector_add*",
    "op approximations-scalar",
    "limit an index*",
    "undefined shift*",
    "prune plain",
    "speed gemm_f16",
    "audit * cubin sm_90 *",
    "audit * cubin sm_120 *",
    "audit bare ptx sm_90 PTX 9.[05]",
]
TOOLS = ["cat", "cut", "dirname", "gzip", "sha256sum"]


def make(folder, *patterns):
    command = [sys.executable, "-m", "tests.backends.cuda.gpu_kit.make_kit", folder, *patterns]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, cwd=ROOT)


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    done = make(folder / "made", *SAMPLE)
    assert done.returncode == 0, done.stderr
    (folder / "tools").mkdir()
    for tool in TOOLS:
        (folder / "tools" / tool).symlink_to(shutil.which(tool))
    return (folder / "made").rename(folder / "moved here")


@pytest.fixture
def run(kit, tmp_path, driver_folder):
    """Gives the table's result and detail for each case."""

    def run(*arguments, status, **variables):
        env = {"PATH": kit.parent / "tools", "LD_LIBRARY_PATH": driver_folder}
        env |= {"FAKE_CUDA_ARCH": "90", "FAKE_CUDA_LOG": tmp_path / "log", **variables}
        command = [kit / "run", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, timeout=300)
        assert done.returncode == status, done.stderr
        table = (tmp_path / "gpu-results.md").read_text().replace("\\", "")
        rows = re.findall(r"^\| (.*?) \| (\w+) \| (.*) \|$", table, re.M)[1:]
        return {name: (result, detail) for name, result, detail in rows}

    return run


def test_the_kit(kit, run, tmp_path):
    """It is one test so that the kit is made once, however the tests are shared out."""
    rehearsal = run("--rehearse", status=0)
    results = [result for result, _ in rehearsal.values()]
    assert results == ["ok", "ok", "ok", "noted", "ok"] + ["skipped"] * 8
    assert rehearsal["prune plain"][1] == "it starts, and needs a GPU"

    # The stand-in launches nothing and loads only bare cubins, and the table must notice both.
    rows = run(status=1)
    assert rows.keys() == rehearsal.keys()
    assert (tmp_path / "log").read_text().count("cuLaunchKernel") == 5 + 20
    assert rows["example vector_add N=100003"][1].startswith("C: element 0 is 0, and ")
    assert "it printed '', and the CPU 'Hello" in rows["example hello"][1]
    assert rows["op approximations-scalar"][0] == "DIFFERS"
    assert rows["limit an index out of range"][0] == "FAILED"
    assert rows["prune plain"][0] == "FAILED"
    assert "shli i32" in rows["undefined shift by the width"][1]
    assert rows["speed gemm_f16"][1].endswith("TFLOP/s")
    assert {name[6:]: result for name, (result, _) in rows.items() if name[:5] == "audit"} == {
        "bare cubin sm_90 PTX 9.0": "ok",
        "bare cubin sm_120 PTX 9.0": "ok",
        "bare ptx sm_90 PTX 9.0": "DIFFERS",
        "bare ptx sm_90 PTX 9.5": "ok",
        "fatbin cubin sm_90 PTX 9.0": "DIFFERS",
        "fatbin cubin sm_120 PTX 9.0": "ok",
    }

    ((result, detail),) = run("example hello", status=1, FAKE_CUDA_ARCH="120").values()
    assert result == "FAILED"
    assert "the kit has no sm_120 cubin" in detail

    # Since it launches nothing, the stand-in's results are what the array started with.
    name, arrays = "op approximations-scalar", kit / "cases/approximations-scalar.npz"
    (case,) = (c for c in json.loads((kit / "cases/plan.json").read_text()) if c["name"] == name)
    command = [kit / "bin/start", "tilework", "run", *case["arguments"], "-o", tmp_path / "cpu.npz"]
    subprocess.run(command, cwd=kit, env={"PATH": kit.parent / "tools"}, check=True)
    with np.load(arrays) as given, np.load(tmp_path / "cpu.npz") as cpu:
        inputs, right = given["arg0"], cpu["arg1"]
    loose, exact = case["regions"][0], case["regions"][-1]
    for region, ulps, result in [
        (loose, loose["ulps"], "ok"),
        (loose, loose["ulps"] + 1, "DIFFERS"),
        (exact, 1, "DIFFERS"),
    ]:
        results = right.copy()
        results[region["first"] : region["end"]].view(np.int32)[3] += ulps
        np.savez(arrays, arg0=inputs, arg1=results)
        assert run("op", status=int(result != "ok"))[name][0] == result


def test_another_folder_is_not_replaced(tmp_path):
    (tmp_path / "bin").mkdir()
    assert "something other than a kit" in make(tmp_path).stderr
    assert (tmp_path / "bin").exists()
