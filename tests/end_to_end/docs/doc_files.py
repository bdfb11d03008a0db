"""The files that the docs' examples name, made as a reader would have them."""

import re
import shutil
import zipfile

import numpy as np
from tilework import Program, load

from tests.end_to_end.docs.doc_pages import BLOCKS
from tests.end_to_end.models.model_tools import mlperf_tiny
from tests.frontends.tflite.tflite_models import Model, Quantization
from tests.frontends.tosa.tosa_graphs import Graph
from tests.graph.small_graphs import X, chain
from tests.harness import EXAMPLES
from tests.inspect.samples import TINY_PTX, library

MAKERS = {}
IMAGE = (1, 3, 32, 32)
NVJPEG = {"old.whl": "13.0.0.40", "new.whl": "13.2.3.58", "nvjpeg.whl": "13.2.3.58"}
CUTILE_SCRIPT = """
import cuda.tile as ct
import numpy as np

@ct.kernel
def double(x):
    ct.store(x, (ct.bid(0),), 2 * ct.load(x, (ct.bid(0),), (4,)))

def test_double():
    x = np.ones(8, np.float32)
    ct.launch(0, (2,), double, (x,))
    assert x.sum() == 16

if __name__ == "__main__":
    test_double()
"""


def supply(reader, text):
    """Makes each file that the text names, unless it is there or is written by `-o`."""
    named = set(re.findall(r"[\w./-]+", re.sub(r"-o \S+", "", text)))
    for name, make in MAKERS.items():
        path = reader.folder / name
        if name in named and not path.exists():
            path.parent.mkdir(exist_ok=True)
            make(reader, path)


def makes(*names):
    """A file may depend on those of earlier makers."""
    return lambda make: MAKERS.update(dict.fromkeys(names, make))


def normal(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


# Kernels


@makes("a.npy", "b.npy", "c.npy")
def _(reader, path):
    np.save(path, normal((256, 256), seed=ord(path.name[0])))


@makes("add.tilebc")
def _(reader, path):
    source = """INPUT A(), B(): OUTPUT C: DIM A(1024), B(1024), C(1024)
        TILE A(128), B(128), C(128): C(BID) = A(BID) + B(BID)"""
    path.write_bytes(Program.from_basic(source).bytecode(gpu_arch="sm_120"))


@makes("train.py")
def _(reader, path):
    path.write_text(CUTILE_SCRIPT)


@makes("pytest")
def _(reader, path):
    path.with_name("test_kernels.py").write_text(CUTILE_SCRIPT)


# Models


@makes("model.tflite")
def _(reader, path):
    """It takes the same image as model.tosa."""
    model = Model()
    graph = model.subgraph()
    image = graph.input("int8", IMAGE, Quantization(1 / 32))
    graph.output(graph.op("SOFTMAX", [image], quantization=Quantization(1 / 256, -128), beta=1.0))
    path.write_bytes(model.serialize())


@makes("kws_ref_model.tflite")
def _(reader, path):
    path.symlink_to(mlperf_tiny("kws"))


@makes("model.tosa")
def _(reader, path):
    for suffix in ("", ".json"):
        shutil.copy(EXAMPLES / f"tosa/small_cnn.tosa{suffix}", f"{path}{suffix}")


@makes("image.npy")
def _(reader, path):
    np.save(path, normal(IMAGE))


@makes("logits.npy")
def _(reader, path):
    model = load(reader.folder / "model.tosa")
    (logits,) = model.run(np.load(reader.folder / "image.npy"), dequantize=True).values()
    np.save(path, logits + 0.05)


@makes("lstm.tosa")
def _(reader, path):
    graph = Graph()
    state = graph.variable("fp32", [3], "state", data=0)
    y = graph.op("TANH", [graph.op("ADD", [state, graph.input("fp32", [3], "x")])], name="y")
    graph.add("IDENTITY", [y], [state])
    graph.output(y)
    path.write_bytes(graph.serialize())


@makes("x0.npy", "x1.npy")
def _(reader, path):
    np.save(path, normal(3))


@makes("distance.tosa")
def _(reader, path):
    """With its inputs, and saved tensors of which two differ."""
    path.write_bytes(chain().serialize())
    np.savez(path.with_name("inputs.npz"), a=X, b=np.full_like(X, 2))
    magnitude = abs(X - 2)
    magnitude[0, 2] += 1
    magnitude[2, 1] -= 40
    path.with_name("saved").mkdir()
    for name, tensor in {"difference": X - 2, "magnitude": magnitude, "y": X}.items():
        np.save(path.with_name("saved") / name, tensor)


@makes("invalid.tosa")
def _(reader, path):
    graph = Graph()
    zero = graph.const("int8", [0])
    weight, bias = graph.const("int8", np.ones((2, 1, 1, 3))), graph.const("int32", [0])
    operands = [graph.input("int8", [1, 4, 4, 3]), weight, bias, zero, zero]
    graph.output(graph.op("CONV2D", operands, "int32", [1, 5, 4, 2], "y", acc_type="int32"))
    path.write_bytes(graph.serialize())


# Binaries


@makes("libcublas.so.13", "librocrand.so.1.1")
def _(reader, path):
    path.symlink_to(library(path.name))


@makes(*NVJPEG)
def _(reader, path):
    path.symlink_to(library(f"nvidia_nvjpeg-{NVJPEG[path.name]}-*.whl"))


@makes("wheels/")
def _(reader, path):
    path.mkdir()
    (path / library("torch-*.whl").name).symlink_to(library("torch-*.whl"))


@makes("cut.fatbin")
def _(reader, path):
    path.write_bytes(reader.samples.tiny_fatbin().read_bytes()[:1000])


@makes("dist/old.whl", "dist/new.whl")
def _(reader, path):
    """`gemm<float>` for three cards, and an fp8 kernel for the later two."""
    kernels = {"_Z4gemmIfEvv": [80, 90, 120], "scale_fp8": [90, 120]}
    with zipfile.ZipFile(path, "w") as wheel:
        for name, targets in kernels.items():
            source = TINY_PTX.replace("tiny", name)
            cubins = {sm: reader.samples.assemble(source, f"sm_{sm}") for sm in targets}
            images = [f"--image3=kind=elf,sm={sm},file={cubin}" for sm, cubin in cubins.items()]
            fatbin = reader.samples.make(".fatbin", "fatbinary", "-64", *images, flag="--create=")
            wheel.write(fatbin, f"kernels/{name}.fatbin")


@makes("budgets.toml")
def _(reader, path):
    (block,) = (block for block in BLOCKS if block.file == path.name)
    path.write_text(block.text)
