"""Checks a request, chooses the front end for it, and writes the graph."""

import errno
import importlib.util
import os
import sys
import zipfile
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Literal

from .. import _core
from .._arguments import passing
from .._core import option_name as option
from .._errors import ArgumentTypeError, ArgumentValueError, Error, file_error
from .._extras import install_command
from ._calibration import Calibration, batches, read_calibration
from ._quantization import quantize
from ._results import Conversion, conversion_of

LARGEST_DIMENSION = 2**31 - 1
USUAL_COSINE = 0.99


def convert(
    model: object,
    output: str | os.PathLike[str],
    *,
    example_inputs: Sequence[object] | None = None,
    batch: int | None = None,
    int8: bool = False,
    calibration: Calibration | None = None,
    min_cosine: float | None = None,
    integers_only: bool = False,
    match: Literal["litert", "tflite-micro"] | None = None,
    signature: str | None = None,
) -> Conversion:
    """Writes `model` to `output` as one TOSA graph with fixed shapes.

    `model` is the path of a .tflite or .pt2 file, an `ExportedProgram`, or a `Module` in eval mode.
    The scales and zero points of quantised inputs and outputs go in a second file, whose name is
    that of `output` with ".json" added.

    - `example_inputs`: for a `Module`, a tuple of inputs to trace it with.
    - `batch`: the size of a dynamic first dimension, by default 1. A `Module` is traced at this
        size, or else at that of its examples.
    - `match`, `signature`: for a .tflite, as for `tilework.load`.
    - `int8`: quantises a float PyTorch model.
    - `calibration`: typical inputs for `int8`, stacked along the first axis. Give an array or a
        .npy file for each input, or a mapping or a .npz file with the inputs' names.
    - `min_cosine`: the cosine similarity with the float model that each output must reach, by
        default 0.99. Layers get 16 bits, and then floats, until it does.
    - `integers_only`: leaves no layer in floats.
    """
    path = Path(output)
    check_options(batch, int8, calibration is not None, min_cosine, integers_only)
    check_output(path)
    if isinstance(model, str | os.PathLike):
        model = Path(model)
        from_tflite = is_tflite(model)
        if path.exists() and path.samefile(model):
            raise ArgumentValueError(f"the output {path} is the model itself; choose another name")
        if example_inputs is not None:
            raise ArgumentValueError("example_inputs are for a Module; a file has its own shapes")
        if from_tflite and int8:
            raise ArgumentValueError(
                f"{option('int8')} is for PyTorch models; a TFLite model keeps the types that it "
                "has, so quantise it with the converter that made it"
            )
        if from_tflite:
            with passing(match=match, signature=signature):
                program = _core.Program.load(model, None, [], match, signature, batch)
            return conversion_of(path, program.to_tosa(path))
    else:
        check_is_pytorch(model)
    if match is not None or signature is not None:
        given = option("signature" if match is None else "match")
        raise ArgumentValueError(f"{given} applies only to a .tflite file")
    samples = None if calibration is None else read_calibration(calibration)
    if not importlib.util.find_spec("torch"):
        remedy = install_command("pytorch")
        raise Error(f"converting this model needs torch; run: {remedy}", "unavailable")

    from ._pytorch import read

    source = read(model, example_inputs, batch, widens=int8)
    graph, accuracy = source.graph, None
    if source.scales and int8:
        raise ArgumentValueError(f"the model is quantised already, so leave out {option('int8')}")
    if source.scales:
        graph = graph.quantize(source.scales, True, False)
    if samples is not None:
        steps = list(batches(samples, source.inputs))
        steps = [[x for x, used in zip(s, source.used, strict=True) if used] for s in steps]
        target = USUAL_COSINE if min_cosine is None else min_cosine
        graph, accuracy = quantize(graph, steps, target, integers_only)
    return conversion_of(path, graph.save(path), accuracy)


def check_options(
    batch: int | None, int8: bool, calibrated: bool, cosine: float | None, integers_only: bool
) -> None:
    if batch is not None and (type(batch) is not int or not 1 <= batch <= LARGEST_DIMENSION):
        raise ArgumentValueError(
            f"{option('batch')} is {batch!r}, but must be a count from 1 to 2^31 - 1"
        )
    if cosine is not None and not (isinstance(cosine, Real) and -1 <= float(cosine) <= 1):
        raise ArgumentValueError(f"{option('min_cosine')} is {cosine!r}, but must be from -1 to 1")
    if int8 and not calibrated:
        raise ArgumentValueError(
            f"{option('int8')} needs {option('calibration')}, with inputs typical of real use"
        )
    given = {
        "calibration": calibrated,
        "min_cosine": cosine is not None,
        "integers_only": integers_only,
    }
    for name, is_given in given.items():
        if is_given and not int8:
            raise ArgumentValueError(f"{option(name)} has no effect without {option('int8')}")


def check_output(path: Path) -> None:
    """A mistyped path should not waste a calibration."""
    if path.suffix.lower() in (".mlpackage", ".mlmodel"):
        raise ArgumentValueError("convert writes TOSA; for Core ML, use `Program.to_coreml`")
    for file in (path, Path(f"{path}.json")):
        if file.exists() and not file.is_file():
            raise file_error(file, "cannot write this file: it is not a regular file")
    if not next(folder for folder in path.absolute().parents if folder.exists()).is_dir():
        raise file_error(path, f"cannot write this file: {os.strerror(errno.ENOTDIR)}")


def check_is_pytorch(model: object) -> None:
    torch = sys.modules.get("torch")
    if not (torch and isinstance(model, torch.nn.Module | torch.export.ExportedProgram)):
        raise ArgumentTypeError(
            f"the model is a {type(model).__name__}, "
            "but must be a path, an ExportedProgram or a torch.nn.Module"
        )


def is_tflite(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            identifier = file.read(8)[4:]
            names = zipfile.ZipFile(file).namelist() if zipfile.is_zipfile(file) else []
    except OSError as error:
        raise file_error(path, f"cannot read this file: {error.strerror}") from error
    except zipfile.BadZipFile as error:
        raise Error(f"{path} is a damaged archive: {error}", "input") from error
    # A TFLite model with metadata is a zip archive as well.
    if identifier == b"TFL3":
        return True
    if any(name.endswith("/archive_format") for name in names):
        return False
    if identifier == b"TOSA":
        raise Error(f"{path} is a TOSA file already", "input")
    raise Error(
        f"{path} is neither a TFLite model nor a .pt2 archive; "
        "save a PyTorch model with torch.export.save, not torch.save",
        "input",
    )
