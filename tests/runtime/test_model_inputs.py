"""How `tilework run` finds a graph and gives it inputs."""

import json
import subprocess

import numpy as np
import pytest

from tests.frontends.tosa.tosa_graphs import Graph
from tests.frontends.tosa.tosa_oracle import NUMPY_TYPES, run_reference, stored
from tests.graph.small_graphs import X, chain, identity, write, write_scales
from tests.harness import EXAMPLES

B = np.full_like(X, 2)
Y = np.abs(X - B) + B


def result(tilework, *arguments):
    tilework("run", *arguments, "-o", "out.npz")
    return tilework.outputs()


@pytest.mark.parametrize(
    "arguments", ["a.npy b.npy", "b=b.npy a=a.npy", "b=b.npy a.npy", "both.npz", "a.npy b.npz"]
)
def test_inputs_by_name_or_in_order(tilework, arguments):
    tilework.save(a=X, b=B)
    np.savez(tilework.folder / "both.npz", a=X, b=B)
    np.savez(tilework.folder / "b.npz", b=B)
    model = write(tilework.folder, chain(), "no extension")
    np.testing.assert_array_equal(result(tilework, model, *arguments.split())["y"], Y)


def test_the_summary_counts_operators_and_has_no_grid(tilework):
    done = tilework("run", write(tilework.folder, chain()), "--random")
    assert "graph: 3 operators, 1 launch, 1 distinct kernel" in done.stderr
    assert "grid" not in done.stderr
    assert done.stdout == ""


def test_a_model_may_come_through_a_pipe(tilework):
    model = write(tilework.folder, chain())
    with subprocess.Popen(["cat", tilework.folder / model], stdout=subprocess.PIPE) as cat:
        tilework("run", "/dev/stdin", *tilework.save(a=X, b=B), "-o", "out.npz", stdin=cat.stdout)
    np.testing.assert_array_equal(tilework.outputs()["y"], Y)


def test_basic_that_spells_the_identifier_is_still_basic(tilework):
    assert tilework("run", tilework.write('REM TOSA\nPRINT "yes"')).stdout == "yes\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("a.npy", "the input 'b' is missing, which is int32[3, 4]"),
        ("a.npy b.npy a.npy", "array 3 is given without a name, but the inputs are 'a', 'b'"),
        ("a.npy a=a.npy", "'a' is given more than once"),
        ("c=a.npy", "'c' is not an input of this graph; the inputs are 'a', 'b'"),
        ("a=absent.npy", "'a' is given as 'absent.npy', which is no file"),
        ("absent.npy", "absent.npy: error: cannot read this file"),
        (
            "a.npy turned.npy",
            "'b' is int32[3, 4], and is given as int32: it has the wrong shape, [4, 3]",
        ),
        ("a.npy large.npy", "element [0, 0] is -6000000000000, which is not an integer from"),
        ("a.npy b=2", "it has the wrong shape, []"),
    ],
)
def test_bad_inputs_are_named(tilework, arguments, words):
    tilework.save(a=X, b=B, turned=X.T, large=X.astype(np.int64) * 10**12)
    model = write(tilework.folder, chain())
    assert words in tilework("run", model, *arguments.split(), status=1).stderr


def test_names_may_hold_any_characters(tilework):
    tilework.save(a=X, b=B)
    (tilework.folder / "b.npy").rename(tilework.folder / "k=1.npy")
    model = write(tilework.folder, chain(["in/p:0", "in/p:0=q", "d", "m", "../y=1"]))
    for arguments in (["in/p:0=a.npy", "in/p:0=q=k=1.npy"], ["a.npy", "k=1.npy"]):
        np.testing.assert_array_equal(result(tilework, model, *arguments)["../y=1"], Y)


@pytest.mark.parametrize(
    ("element", "values"),
    [
        ("bool", [True, False, True]),
        ("int4", [-7, 0, 7]),
        ("int8", [-128, 0, 127]),
        ("int16", [-32768, 1, 32767]),
        ("int48", [-(2**47), 1, 2**47 - 1]),
        ("fp16", [-1.5, 0.25, 65504]),
        ("bf16", [-1.5, 2.0**100, 3]),
        ("fp8e4m3", [-448, 0.25, 3]),
        ("fp8e5m2", [-57344, 0.25, 3]),
    ],
)
def test_files_are_as_the_reference_model_has_them(tilework, element, values):
    graph = identity(element, [3])
    graph.data["x"] = values
    description = graph.save(tilework.folder)
    tilework("run", description, "--dump", "dump", "-o", "out.npz")
    np.testing.assert_array_equal(tilework.outputs()["y"], values)

    # The reference model reads what was dumped, and writes the same again.
    from_dump = ["--ifm_name", "x", "--ifm_file", "dump/x.npy"]
    assert run_reference(description, *from_dump).returncode == 0
    theirs, ours = ((tilework.folder / name).read_bytes() for name in ("ofm0.npy", "dump/y.npy"))
    assert type_code(theirs) == type_code(ours)
    assert theirs.endswith(stored(values, element).tobytes())
    assert ours.endswith(stored(values, element).tobytes())
    assert "1 tensor compared, 0 differing" in tilework("run", description, "--compare", ".").stderr


def type_code(file):
    return file.split(b"'")[3]


def test_fp8e5m2_may_be_as_ml_dtypes_saves_it(tilework):
    model = write(tilework.folder, identity("fp8e5m2", [2]))
    x = np.array([-57344, 0.25], NUMPY_TYPES["fp8e5m2"])
    assert tilework.compute(model, x=x)["y"].tolist() == [-57344, 0.25]


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i2", "i4", "u8", "f4"])
def test_any_type_that_holds_the_values_will_do(tilework, dtype):
    model = write(tilework.folder, identity("int16", [3]))
    y = tilework.compute(model, x=np.array([0, 5, 127], dtype))["y"]
    assert (y.dtype, y.tolist()) == (np.int16, [0, 5, 127])


@pytest.mark.parametrize(
    ("element", "value", "words"),
    [
        ("int4", np.int8(-8), "is -8, which is not an integer from -7 to 7"),
        ("int8", np.uint8(200), "is 200, which is not an integer from -128 to 127"),
        ("int48", np.int64(2**47), f"is {2**47}, which is not an integer from"),
        ("bool", np.int8(2), "is 2, which is not an integer from 0 to 1"),
        ("int8", np.float32(0.1), "is 0.1, which is not an integer from -128 to 127; quantise it"),
        ("fp16", np.float32(1e6), "cannot be held in float16"),
    ],
)
def test_a_value_out_of_range_is_refused(tilework, element, value, words):
    model = write(tilework.folder, identity(element, [2]))
    done = tilework("run", model, *tilework.save(x=np.array([0, value], value.dtype)), status=1)
    assert f"the input 'x' is {element}[2]" in done.stderr
    assert "element [1]" in done.stderr
    assert words in done.stderr


def unsigned_graph():
    """Reads and writes uint8, and changes nothing."""
    graph = Graph()
    x = graph.reshape(graph.input("int8", [3], "x"), [1, 3])
    signed = graph.rescale(x, "int8", 1 << 30, 30, (-128, 0), input_unsigned=True)
    y = graph.rescale(signed, "int8", 1 << 30, 30, (0, -128), output_unsigned=True)
    graph.output(graph.reshape(y, [3], "y"))
    return graph


@pytest.mark.parametrize("dtype", ["u1", "i1", "i4"])
def test_unsigned_data_may_come_with_either_sign(tilework, dtype):
    model = write(tilework.folder, unsigned_graph())
    x = np.array([0, 130, 255]).astype(dtype)
    assert tilework.compute(model, x=x)["y"].view(np.uint8).tolist() == [0, 130, 255]
    assert "0 differing" in tilework("run", model, "x.npy", "--compare", "x.npy").stderr


def test_one_element_may_be_a_number_or_have_any_rank(tilework):
    model = write(tilework.folder, identity("int32", []))
    assert result(tilework, model, "x=-7")["y"].tolist() == -7
    assert tilework.compute(model, x=np.array([4], np.int32))["y"].tolist() == 4


@pytest.mark.parametrize(
    ("element", "least", "most"), [("int8", -128, 127), ("int4", -7, 7), ("bool", 0, 1)]
)
def test_random_inputs_span_narrow_types(tilework, element, least, most):
    model = write(tilework.folder, identity(element, [10000]))
    y = result(tilework, model, "--random")["y"]
    assert y.dtype == NUMPY_TYPES[element]
    assert np.unique(y).tolist() == list(range(least, most + 1))
    np.testing.assert_array_equal(result(tilework, model, "--random")["y"], y)


def test_a_description_is_a_program(tilework):
    (tilework.folder / "case").mkdir()
    description = chain().save(tilework.folder / "case")
    description.write_text(json.dumps({**json.loads(description.read_text()), "new": {"key": 1}}))
    np.testing.assert_array_equal(result(tilework, "case/desc.json")["y"], Y)
    (tilework.folder / "case/ifm1.npy").unlink()
    np.testing.assert_array_equal(tilework.compute("case/desc.json", b=X)["y"], X)
    assert "ifm1.npy: error: cannot read" in tilework("run", "case/desc.json", status=1).stderr
    assert "SUB" in tilework("show", "case/desc.json").stdout


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"tosa_file": 3}, 'names no "tosa_file"'),
        ({"tosa_file": "absent.tosa"}, "absent.tosa: error: cannot read"),
        ({"tosa_file": "desc.json"}, "not a TOSA FlatBuffer"),
        ({"ifm_file": ["ifm0.npy"]}, '"ifm_name" has 2 names, but "ifm_file" has 1 file'),
        ({"ifm_name": ["a", 1]}, '"ifm_name" must be a list of strings'),
        ({"ifm_name": ["a", "a"]}, "has 'a' twice"),
        ({"ifm_name": ["a", "c"]}, "desc.json: error: 'c' is not an input"),
        ({"variable_name": ["v"], "variable_file": ["v.npy"]}, "has no variable 'v'"),
    ],
)
def test_a_bad_description(tilework, change, words):
    description = chain().save(tilework.folder)
    description.write_text(json.dumps(json.loads(description.read_text()) | change))
    assert words in tilework("run", "desc.json", status=1).stderr


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b'{"tosa_file": ', "this is not valid JSON"),
        (b'{"a":' * 100000, "nested too deeply"),
        (b'{"model_sha256": ""}', "give the .tosa file beside it"),
        (b"\x1c\0\0\0TFL3\0", "this TFLite model is damaged"),
    ],
    ids=["cut short", "deep", "scales", "tflite"],
)
def test_files_that_are_no_program(tilework, content, words):
    assert words in tilework("run", tilework.write(content, "file"), status=1).stderr


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_floats_are_quantised_by_the_saved_scales(tilework, dtype):
    x = np.random.default_rng(1).uniform(-2, 2, 1000)
    x = np.concatenate([x, [np.inf, -np.inf, 60000]]).astype(dtype)
    model = write(tilework.folder, identity("int8", x.shape))
    write_scales(tilework.folder, {"x": (0.0123, -5)}, {"y": (0.3, 7)})
    expected = np.clip(np.rint(x.astype(np.float32) / np.float32(0.0123)) - 5, -128, 127)
    done = tilework("run", model, *tilework.save(x=x), "-o", "out.npz")
    assert f"quantised 'x' from {x.dtype} with scale 0.0123 and zero point -5" in done.stderr
    np.testing.assert_array_equal(tilework.outputs()["y"], expected)
    y = result(tilework, model, "x.npy", "--dequantize")["y"]
    np.testing.assert_array_equal(y, (expected - 7) * np.float32(0.3), strict=True)


def test_ties_go_to_even_before_the_zero_point_is_added(tilework):
    model = write(tilework.folder, identity("int8", [4]))
    write_scales(tilework.folder, {"x": (0.5, 1)}, {})
    x = np.float32([0.25, 0.75, -0.25, 1.25])
    assert tilework.compute(model, x=x)["y"].tolist() == [1, 3, 1, 3]
    assert tilework.compute(model, x=np.int32([1, 2, 3, 4]))["y"].tolist() == [1, 2, 3, 4]
    done = tilework("run", model, *tilework.save(x=np.float32([0, 0, np.nan, 0])), status=1)
    assert "element [2] is NaN" in done.stderr


def test_unsigned_boundaries_are_quantised_as_unsigned(tilework):
    model = write(tilework.folder, unsigned_graph())
    write_scales(tilework.folder, {"x": (1, 200)}, {"y": (1, 200)})
    y = tilework.compute(model, "--dequantize", x=np.float32([-300, 3, 300]))["y"]
    assert y.tolist() == [-200, 3, 55]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"model_sha256": "00"}, "these scales were saved for another model"),
        ({"schema": 2}, '"schema" must be 1'),
        ({"outputs": {"z": {}}}, "'z' is not one of the model's outputs"),
        ({"outputs": {"y": {"scale": 0, "zero_point": 0}}}, '"scale" must be a positive'),
        ({"outputs": {"y": {"scale": 1, "zero_point": 128}}}, "an integer from -128 to 127"),
    ],
)
def test_bad_scales_matter_only_when_they_are_used(tilework, change, words):
    model = write(tilework.folder, identity("int8", [1]))
    write_scales(tilework.folder, {"x": (1, 0)}, {})
    file = tilework.folder / "model.tosa.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    assert result(tilework, model, "x=3")["y"].tolist() == [3]
    for arguments in (["x=0.5"], ["x=3", "--dequantize"]):
        done = tilework("run", model, *arguments, status=1)
        assert "model.tosa.json: error: " in done.stderr
        assert words in done.stderr


def test_dequantize_needs_scales(tilework):
    model = write(tilework.folder, identity("int8", [1]))
    done = tilework("run", model, "x=1", "--dequantize", status=1)
    assert "cannot be dequantised: there is no model.tosa.json" in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "run model.tosa --random --grid 2",
        "run model.tosa --random --kernel main",
        "run model.tosa --random --tolerance 1",
        "run model.tosa --random --compare . --tolerance -1",
        "run model.tosa --random --compare . --dump .",
        "run model.tosa --random --dump d -o d/out.npz",
        "run model.tosa --random --level 4k",
        "run model.tosa --random --features PRO-NOTHING",
        "show model.tosa --checks",
        "compile model.tosa -o m.tilebc --assume-aligned a",
        "compile model.tosa -o m.tilebc --meta m.tilebc/meta.json",
        "compile model.tosa --dump-ast",
        "run BASIC --dump d",
        "run BASIC --compare .",
        "run BASIC --tolerance 1",
        "run BASIC --profile",
        "run BASIC --dequantize",
        "run BASIC --save-variables v.npz",
        "run BASIC --level none",
        "show BASIC --features PRO-INT",
        "compile BASIC -o m.tilebc --level 8k",
    ],
)
def test_an_option_that_does_not_apply_is_wrong_usage(tilework, arguments):
    write(tilework.folder, chain())
    words = [EXAMPLES / "hello.bas" if word == "BASIC" else word for word in arguments.split()]
    assert tilework(*words, status=2).stdout == ""
    assert [file.name for file in tilework.folder.iterdir()] == ["model.tosa"]


@pytest.mark.parametrize("command", ["run --random", "show", "compile -o m.tilebc"])
def test_the_target_restricts_every_command(tilework, command):
    name, *options = command.split()
    model = write(tilework.folder, identity("bf16", [1] * 7))
    tilework(name, model, *options, "--features", "pro-fp,EXT-BF16", "--level", "none")
    assert "EXT-BF16" in tilework(name, model, *options, "--features", "PRO-FP", status=1).stderr
    assert "rank" in tilework(name, model, *options, "--level", "8k", status=1).stderr


def test_custom_can_be_shown_but_not_run(tilework):
    graph = Graph()
    x = graph.input("int8", [2])
    graph.output(graph.op("CUSTOM", [x], operator_name="magic", domain_name="ours"))
    model = write(tilework.folder, graph)
    assert "CUSTOM" in tilework("show", model).stdout
    for command in (["run", model], ["show", model, "--ir"], ["compile", model, "-o", "m.tilebc"]):
        assert "magic" in tilework(*command, status=1).stderr


def test_pytorch_is_left_to_the_python_package(tilework):
    assert "convert" in tilework("--help").stdout
    done = tilework("convert", tilework.write(b"PK", "model.pt2"), "-o", "model.tosa", status=3)
    assert "part of the Python package" in done.stderr
    assert "pip install" in done.stderr
