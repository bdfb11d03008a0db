"""`tilework convert`, judged by the reference model, so that no fault of ours hides another."""

import hashlib
import shlex
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import tilework
from numpy.testing import assert_array_equal
from tilework.convert import convert

from tests.end_to_end.models.model_tools import scales

pytestmark = pytest.mark.slow


def files(tools):
    return sorted(path.name for path in tools.folder.iterdir())


def test_inputs_and_outputs_keep_their_names_and_order(tools):
    said = tools.convert(tools.tflite("two_by_two"), "-o", "m.tosa", "--batch", 3)
    assert said.splitlines() == [
        "input  b: f32[3, 4]",
        "input  a: f32[3, 4]",
        "output product: f32[3, 4]",
        "output a_b: f32[3, 4]",
        "Wrote m.tosa",
    ]
    a, b = np.random.default_rng(0).standard_normal((2, 1, 3, 4), np.float32)
    assert_array_equal(tools.oracle("reference", "m.tosa", b, a), [a * b, a - b])


@pytest.mark.parametrize("batch", [None, 5])
def test_inner_shapes_follow_the_batch(tools, batch):
    options = ["--batch", batch] if batch else []
    tools.convert(tools.tflite("batch_folded_into_rows"), "-o", "m.tosa", *options)
    x = np.random.default_rng(0).standard_normal((1, batch or 1, 6), np.float32)
    (y,) = tools.oracle("reference", "m.tosa", x)
    assert_array_equal(y, abs(x).reshape(1, -1, 2), strict=True)


def test_weights_after_the_flatbuffer_are_kept(tools):
    tools.convert(tools.tflite("appended_weights"), "-o", "m.tosa")
    (y,) = tools.oracle("reference", "m.tosa", np.full((1, 1, 4), 2, np.float32))
    assert_array_equal(y, [[[2, 4, 6, 8]]])


def test_unsigned_ports_stay_unsigned(tools):
    said = tools.convert(tools.tflite("unsigned"), "-o", "m.tosa")
    assert "input  x: u8[1, 256], scale 0.5, zero point 100\n" in said
    assert scales(tools.folder / "m.tosa") == {
        "schema": 1,
        "model_sha256": hashlib.sha256((tools.folder / "m.tosa").read_bytes()).hexdigest(),
        "inputs": {"x": {"scale": 0.5, "zero_point": 100}},
        "outputs": {"y": {"scale": 1.0, "zero_point": 108}},
    }
    x = np.arange(256).reshape(1, 1, 256)
    (expected,) = tools.oracle("litert", "unsigned.tflite", x.astype(np.uint8))
    (y,) = tools.oracle("reference", "m.tosa", x.astype(np.int8))
    assert_array_equal(y.astype(np.uint8), expected)
    program = tilework.load(tools.folder / "m.tosa")
    for given in x[0].astype(np.uint8), (x[0] - 100) / 2:
        assert_array_equal(program.run(given)["y"], expected[0], strict=True)
    with pytest.raises(tilework.Error, match="is -128, which is not an integer from 0 to 255"):
        program.run((x[0] - 128).astype(np.int8))


def test_a_float_model_removes_stale_scales(tools):
    (tools.folder / "m.tosa.json").write_text("{}")
    tools.python("-m", "tilework.convert", tools.tflite("fixed"), "-o", "m.tosa", "--batch", 2)
    assert files(tools) == ["fixed.tflite", "m.tosa"]


def test_missing_folders_are_made(tools):
    tools.convert(tools.tflite("fixed"), "-o", "new/m.tosa")
    assert (tools.folder / "new/m.tosa").read_bytes()[4:8] == b"TOSA"


def test_the_function(tools):
    call = f"convert({tools.tflite('unsigned')!r}, 'm.tosa').inputs"
    done = tools.python("-c", f"from tilework.convert import convert; print(*{call})")
    assert done.stdout == (
        "Tensor(name='x', shape=(1, 256), dtype='u8', "
        "quantization=Quantization(scale=0.5, zero_point=100))\n"
    )


@pytest.mark.parametrize(
    ("case", "options", "status", "message"),
    [
        ("unsupported", [], 1, "SEGMENT_SUM -> 'y': it is not supported"),
        ("custom", [], 1, "the custom operator 'MyDetector' -> "),
        ("two_signatures", [], 1, "2 signatures: 'encode', 'decode'; choose one with --signature"),
        ("dynamic_width", [], 1, "input x is [-1, -1, 3], but only the batch may be dynamic"),
        (
            "fixed",
            ["--batch", 3],
            2,
            "--batch is 3, but the model's shapes are fixed (x is [2, 4])",
        ),
        ("fixed", ["--batch", 0], 2, "--batch is 0"),
        ("fixed", ["--batch", "many"], 2, "--batch: 'many' is not a count"),
        ("fixed", ["--int8"], 2, "--int8 is for PyTorch models"),
        ("fixed", ["--calibration", "c.npy"], 2, "--calibration is for PyTorch models"),
        ("fixed", ["--int8", "--calibration", "c.npy"], 2, "--int8 is for PyTorch models"),
        ("fixed", ["-o", "fixed.tflite"], 2, "is the model itself"),
        ("fixed", ["-o", "m.tosa/m.tosa"], 1, "cannot write this file: Not a directory"),
        ("fixed", ["-o", "m.mlpackage"], 2, "for Core ML, use `tilework compile`"),
        ("fixed", ["-o", "."], 1, "not a regular file"),
    ],
)
def test_a_refusal_leaves_the_old_files(tools, case, options, status, message):
    old = [tools.folder / "m.tosa", tools.folder / "m.tosa.json"]
    for path in old:
        path.write_text("old")
    output = [] if "-o" in options else ["-o", "m.tosa"]
    assert message in tools.convert(tools.tflite(case), *output, *options, status=status)
    assert [path.read_text() for path in old] == ["old", "old"]
    assert len(files(tools)) == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "m.tflite: error: cannot read this file: No such file"),
        (b"", "neither a TFLite model nor a .pt2 archive"),
        (b"\0\0\0\0TOSA", "is a TOSA file already"),
        (b"\xff\xff\xff\0TFL3" + bytes(64), "m.tflite: error: this TFLite model is damaged"),
    ],
)
def test_a_file_that_is_no_model(tools, content, message):
    if content is not None:
        (tools.folder / "m.tflite").write_bytes(content)
    assert message in tools.convert("m.tflite", "-o", "m.tosa", status=1)


def test_a_missing_pytorch_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "m.pt2", "w") as archive:
        archive.writestr("model/archive_format", "pt2")
    script = (
        "import runpy, sys; sys.modules['torch'] = None; "
        "runpy.run_module('tilework', run_name='__main__')"
    )
    command = [sys.executable, "-c", script, "convert", "m.pt2", "-o", "m.tosa"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.returncode == 3
    assert done.stderr.endswith(
        f"run: {shlex.quote(sys.executable)} -m pip install 'tilework[pytorch]'\n"
    )


def test_the_function_writes_no_tosa_under_a_name_of_core_ml(tools):
    with pytest.raises(tilework.Error, match=r"for Core ML, use `Program\.to_coreml`"):
        convert(tools.folder / tools.tflite("fixed"), tools.folder / "m.mlpackage")
    assert not (tools.folder / "m.mlpackage").exists()


def test_the_function_refuses_other_objects(tmp_path):
    with pytest.raises(tilework.Error, match="the model is a bytes, but must be a path"):
        convert(b"model", tmp_path / "m.tosa")
