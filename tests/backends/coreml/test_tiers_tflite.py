"""The approximate tiers of .tflite files, against LiteRT."""

import numpy as np
import pytest
from tilework.convert import convert

from tests.backends.coreml.tier_checks import Package, real, snr
from tests.end_to_end.models.model_tools import mlperf_tiny
from tests.end_to_end.models.test_mlperf_tiny import INT8
from tests.frontends.tflite.cases import FAMILIES, make
from tests.frontends.tflite.comparison import saved
from tests.frontends.tflite.tflite_models import Model, Quantization
from tests.frontends.tflite.tflite_oracles import expected_of, run_litert

pytestmark = pytest.mark.slow

LAYERS = {
    *("conv_2d", "depthwise_conv_2d", "transpose_conv", "fully_connected"),
    *("average_pool_2d", "max_pool_2d", "add", "mul"),
    *("mean", "softmax", "logistic", "tanh"),
    *("hard_swish", "gelu", "leaky_relu", "prelu"),
    *("relu6", "pad", "concatenation", "resize_bilinear"),
    *("gather", "batch_matmul", "svdf", "unidirectional_sequence_lstm"),
}
KINDS = ("-int8", "conv_2d-uint8", "conv_2d-float32", "prelu-float32", "add-int16", "lstm-float32")
CASES = [name for name in FAMILIES if name.split("-")[0] in LAYERS and name.endswith(KINDS)]


def assert_near(package, case, runtime):
    """Within a few steps of each output's scale, or for floats within fp16's rounding."""
    for inputs, expected in zip(case.steps, expected_of(case, runtime), strict=True):
        outputs = package(*map(real, inputs, package.meta["inputs"]), agreement=20)
        for ours, theirs, slot in zip(outputs, expected, package.meta["outputs"], strict=True):
            theirs = real(np.reshape(theirs, ours.shape), slot)
            step = (slot["quantization"] or {}).get("scale", 0)
            assert snr(ours, theirs) > 30 or np.abs(ours - theirs).max() <= 2.1 * step


WITH_STATE = ("svdf", "unidirectional")


@pytest.mark.parametrize(
    ("family", "route"),
    [(name, "tflite") for name in CASES]
    + [(name, "tosa") for name in CASES if not name.startswith(WITH_STATE)],
)
def test_a_layer(family, route, tmp_path):
    case = make(f"{family}-0")
    runtime, path = case.runtimes[0], saved(case, tmp_path)
    if route == "tosa":
        path = convert(path, tmp_path / "m.tosa", match="tflite-micro").path
    tier = "fp32" if route == "tosa" else "fp16"
    assert_near(Package(path, tmp_path, precision=tier), case, runtime)


def test_the_layout_of_a_float_port_is_no_fp32_layer(tmp_path):
    package = Package(saved(make("conv_2d-float32-0"), tmp_path), tmp_path, precision="fp16")
    assert package.counts["transpose"] > 0
    assert package.meta["fp32_layers"] == []


@pytest.mark.parametrize("tier", ["fp32", "fp16", "int8"])
@pytest.mark.parametrize("name", INT8)
def test_mlperf_tiny(name, tier, tmp_path):
    path = mlperf_tiny(name)
    x = np.random.default_rng(0).integers(-40, 40, (4, 1, *INT8[name]), np.int8)
    expected = [outputs[0] for outputs in run_litert(path.read_bytes(), [[each] for each in x])]
    package = Package(path, tmp_path, precision=tier, samples=x)
    (given,), (taken,) = package.meta["inputs"], package.meta["outputs"]
    ours = [package(real(each, given), agreement=10)[0] for each in x]
    theirs = real(np.array(expected), taken)
    # On noise one step of rounding can sway a softmax: LiteRT's own kernels differ by 16 dB.
    assert snr(ours, theirs) > (10 if name == "resnet8" else 20)
    (reported,) = package.meta["accuracy"]["outputs"]
    if tier != "int8":
        assert reported["snr"] == pytest.approx(snr(ours, theirs), abs=1)
        assert reported["max_error"] == pytest.approx(np.abs(ours - theirs).max(), rel=0.2)
    assert (given["dtype"], taken["dtype"], package.meta["tier"]) == ("float32", "float32", tier)
    assert package.meta["fp32_layers"] == []
    assert package.counts["linear"] > 0
    assert package.counts["quantize"] == package.counts["dequantize"]
    assert (package.counts["quantize"] > 0) == (tier == "int8")
    assert package.meta["operations"] == len(package.operations) < 130


@pytest.mark.parametrize("output", ["m.mlpackage", "m.mlmodel"])
@pytest.mark.parametrize(("element", "most"), [("int8", 127), ("int4", 7)])
def test_the_weights_are_the_models_own(element, most, output, tmp_path):
    random, model = np.random.default_rng(0), Model()
    graph = model.subgraph()
    weights, scales = random.integers(-most, most + 1, (129, 127)), random.uniform(1e-3, 1e-2, 129)
    x = graph.input("int8", (1, 127), Quantization(1 / 64, 3))
    stored = graph.const(element, weights, Quantization(scales.astype(np.float32)))
    y = graph.op("FULLY_CONNECTED", [x, stored, None], (1, 129), quantization=Quantization(0.1, -5))
    graph.output(y)
    (tmp_path / "m.tflite").write_bytes(model.serialize())
    package = Package(tmp_path / "m.tflite", tmp_path, output, precision="int8")
    (held,) = (
        op for op in package.program.functions["main"].operations if "constexpr" in op.op_type
    )
    np.testing.assert_array_equal((held.data if most == 7 else held.quantized_data).val, weights)
    np.testing.assert_allclose(held.scale.val.ravel(), scales, rtol=1e-3)
    assert package.meta["bytes"] < weights.size * (0.5 if most == 7 else 1) + 3200
    given = random.integers(-64, 64, (1, 127)) / 64
    assert np.abs(package(given)[0] - (given @ weights.T * scales).clip(-12.3, 13.2)).max() < 0.07
