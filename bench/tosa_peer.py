"""The peers for TOSA models, each in a process of its own so that its threads end.

Usage: tosa_peer.py PEER MODEL X.npy THREADS REPEATS. Saves the output in peer.npy, and in
peer.txt the median seconds of the repeats, which follow a run that warms up.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Run = Callable[[], Any]


def onnxruntime(model: str, x: Any, threads: int) -> Run:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda: session.run(None, {"x": x})[0]


def litert(model: str, x: Any, threads: int) -> Run:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model, num_threads=threads)
    interpreter.allocate_tensors()
    (source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()

    def run() -> Any:
        interpreter.set_tensor(source["index"], x)
        interpreter.invoke()
        return interpreter.get_tensor(result["index"])

    return run


def reference(model: str, x: Any, threads: int) -> Run:
    """It cannot keep a graph loaded, so each run includes reading the graph from memory."""
    os.environ["OMP_NUM_THREADS"] = str(threads)
    from tosa_tools import tosa_reference_model

    data = Path(model).read_bytes()
    return lambda: tosa_reference_model.run(data, [x])[0][0]


def main() -> None:
    peer, model, source, threads, repeats = sys.argv[1:]
    peers = {"onnxruntime": onnxruntime, "litert": litert, "reference": reference}
    run = peers[peer](model, np.load(source), int(threads))
    np.save("peer.npy", run())
    times = []
    for _ in range(int(repeats)):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    # Standard output would not do, since the reference model prints there.
    Path("peer.txt").write_text(str(statistics.median(times)))


if __name__ == "__main__":
    main()
