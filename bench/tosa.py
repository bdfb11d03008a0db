"""The speed and memory of whole TOSA models."""

import json
import os
import re
import shutil
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measuring import BUILD, ROOT, Argument, Bench, Comparison, Row, compare, milliseconds

MODELS = ROOT / "build/models"
TOOLS = ROOT / "build/tosa"
PEERS = {
    "onnxruntime": ROOT / "build/models-env/bin/python",
    "litert": ROOT / "build/models-env/bin/python",
    "reference": TOOLS / "bin/python",
}
SMALL_MODEL = ROOT / "examples/tosa/small_cnn.tosa"
MLPERF_TINY = {
    "kws_ref_model": (1, 49, 10, 1),
    "pretrainedResnet_quant": (1, 32, 32, 3),
    "vww_96_int8": (1, 96, 96, 3),
    "ad01_int8": (1, 640),
}


class RowWithoutBar(Row):
    def cells(self) -> list[str]:
        return [*super().cells()[:-2], "", ""]


def time_row(name: str, times: Comparison, peer: str, bar: float | None) -> Row:
    sides = milliseconds(times.ours), f"{milliseconds(times.peer)} ({peer})"
    if bar is None:
        return RowWithoutBar(name, *sides, times.ratios, 0)
    return Row(name, *sides, times.ratios, bar)


class TosaBench(Bench):
    def run_command(self, model: Path, x: str = "x.npy") -> list[Argument]:
        return [BUILD / "tilework", "run", model, x, "--threads", self.threads, "-o", "out.npz"]

    def inference(self, model: Path, repeats: int) -> float:
        summary = self.call(*self.run_command(model), "--repeat", repeats).stderr
        return float(re.findall(r"median (\S+) ms", summary)[0]) / 1000

    def peer(self, name: str, model: Path, x: str, repeats: int, threads: int = 0) -> float:
        script = ROOT / "bench/tosa_peer.py"
        self.call(PEERS[name], script, name, model, x, threads or self.threads, repeats)
        return float((self.folder / "peer.txt").read_text())

    def empty_cache(self) -> None:
        shutil.rmtree(self.folder / "cache", ignore_errors=True)

    def against_reference(self, model: Path, repeats: int, peer_repeats: int) -> Iterator[Row]:
        times = compare(
            lambda: self.inference(model, repeats),
            lambda: self.peer("reference", model, "x.npy", peer_repeats),
            self.rounds,
        )
        with np.load(self.folder / "out.npz") as outputs:
            ((name, ours),) = outputs.items()
        np.testing.assert_allclose(ours, np.load(self.folder / "peer.npy"), rtol=0, atol=1e-4)
        yield time_row("  an inference", times, "reference model", 50)

        def first_run() -> float:
            self.empty_cache()
            return self.wall_time(*self.run_command(model))

        # The command in bin/ wraps this in a Python script, whose start would count against it.
        (program,) = TOOLS.glob("lib/*/site-packages/tosa_tools/bin/tosa_reference_model")
        beside = Path(f"{model}.json")
        (source,) = json.loads(beside.read_text())["inputs"] if beside.exists() else ["x"]
        options = {"tosa_file": model, "flatbuffer_dir": ".", "output_dir": "."}
        options |= {"ifm_name": source, "ifm_file": "x.npy", "ofm_name": name, "ofm_file": "y.npy"}
        peer: list[Argument] = ["env", f"OMP_NUM_THREADS={self.threads}", program]
        peer += [f"--{option}={value}" for option, value in options.items()]
        times = compare(first_run, lambda: self.wall_time(*peer), self.rounds)
        yield time_row("  whole first run, empty cache", times, "reference model", 1)

    def peak(self, model: Path, x: str, cached: bool) -> int:
        self.empty_cache()
        if cached:
            self.call(*self.run_command(model, x))
        # The peak of a child of this process would count this process's own memory.
        done = self.call("/usr/bin/time", "-f", "%M", *self.run_command(model, x))
        return 1024 * int(done.stderr.split()[-1])

    def memory(self, model: Path) -> Iterator[Row]:
        self.call(BUILD / "tilework", "compile", model, "-o", "m.tilebc", "--meta", "m.json")
        meta = json.loads((self.folder / "m.json").read_text())
        needed = meta["constant_bytes"] + meta["live_bytes"]
        np.save(self.folder / "small.npy", np.zeros((1, 3, 32, 32), np.int8))
        for state, cached in {"empty": False, "full": True}.items():
            extra = [
                self.peak(model, "x.npy", cached) - self.peak(SMALL_MODEL, "small.npy", cached)
                for _ in range(self.rounds)
            ]
            ours = f"{statistics.median(extra) / 1e6:.1f} MB"
            theirs = f"{needed / 1e6:.1f} MB (weights, live tensors)"
            ratios = [peak / needed for peak in extra]
            yield Row(f"  peak memory over base, {state} cache", ours, theirs, ratios, 3, True)

    def resnet18(self, kind: str) -> Iterator[Row]:
        model = MODELS / f"resnet18-{kind}.tosa"
        with np.load(MODELS / "pytorch.npz") as saved:
            x, logits = saved["x"][:1], saved["logits"][:1]
        np.save(self.folder / "float.npy", x)
        if kind == "int8":
            parameters = json.loads(Path(f"{model}.json").read_text())["inputs"]["x"]
            x = np.rint(x / parameters["scale"]) + parameters["zero_point"]
            x = x.clip(-128, 127).astype(np.int8)
        np.save(self.folder / "x.npy", x)
        times = compare(
            lambda: self.inference(model, 50),
            lambda: self.peer("onnxruntime", model.with_suffix(".onnx"), "float.npy", 50),
            self.rounds,
        )
        if np.corrcoef(np.load(self.folder / "peer.npy"), logits)[0, 1] < 0.95:
            sys.exit(f"ONNX Runtime's {kind} ResNet-18 does not compute what PyTorch's does")
        yield time_row(f"ResNet-18, {kind}", times, "ONNX Runtime", 0.4)
        yield from self.against_reference(model, 50, 1)
        yield from self.memory(model)

    def tiny(self, source: Path, shape: tuple[int, ...]) -> Iterator[Row]:
        model = self.folder / f"{source.stem}.tosa"
        self.call(PEERS["litert"], "-m", "tilework", "convert", source, "-o", model)
        np.save(self.folder / "x.npy", np.random.default_rng(0).integers(-128, 128, shape, np.int8))
        times = compare(
            lambda: self.inference(model, 1000),
            # Models this small can be faster on one thread.
            lambda: min(self.peer("litert", source, "x.npy", 1000, n) for n in {1, self.threads}),
            self.rounds,
        )
        yield time_row(f"MLPerf Tiny, {source.stem}", times, "LiteRT", None)
        yield from self.against_reference(model, 1000, 5)

    def rows(self) -> Iterator[Row]:
        yield from self.resnet18("int8")
        yield from self.resnet18("fp32")
        if "TILEWORK_TEST_DATA" not in os.environ:
            print("No MLPerf Tiny models, since TILEWORK_TEST_DATA is not set", file=sys.stderr)
            return
        folder = Path(os.environ["TILEWORK_TEST_DATA"], "tosa/mlperf-tiny").resolve()
        for name, shape in MLPERF_TINY.items():
            yield from self.tiny(folder / f"{name}.tflite", shape)
