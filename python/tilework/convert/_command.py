"""The `tilework convert` command."""

import argparse
import contextlib
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from .._errors import Error, TileworkWarning
from ._convert import convert, quantization_path
from ._graph import Tensor, format_shape

STATUS = {"input": 1, "usage": 2, "unavailable": 3, "interrupted": 130}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Error(f"{message}; see `tilework convert --help`")


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = Parser(
        prog="tilework convert",
        description="Convert a TFLite or exported PyTorch model to TOSA.",
        epilog="The scales and zero points of quantised inputs and outputs go in FILE.json, "
        "where `tilework run` finds them.",
        allow_abbrev=False,
    )
    parser.add_argument("model", help="a .tflite file, or a .pt2 file from torch.export.save")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the file to write")
    parser.add_argument(
        "--batch", type=int, metavar="N", help="the size for a dynamic batch (default: 1)"
    )
    parser.add_argument("--int8", action="store_true", help="quantise a float PyTorch model")
    parser.add_argument(
        "--calibration",
        nargs="+",
        action="extend",
        metavar="DATA",
        help="typical inputs for --int8, with the samples along the first axis: "
        "a .npy file for each input in order, or one .npz file with the inputs' names",
    )
    return parser.parse_args(arguments)


def describe(tensor: Tensor) -> str:
    text = f"{tensor.name}: {tensor.dtype}{format_shape(tensor.shape)}"
    if tensor.quantization:
        scale, zero_point = tensor.quantization
        text += f", scale {scale:.6g}, zero point {zero_point}"
    return text


def run(options: argparse.Namespace) -> None:
    with warnings.catch_warnings(record=True) as caught, contextlib.redirect_stdout(sys.stderr):
        # The tools warn each other of deprecations, which a user can do nothing about.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.simplefilter("ignore", FutureWarning)
        warnings.simplefilter("always", TileworkWarning)
        result = convert(
            options.model,
            options.output,
            batch=options.batch,
            int8=options.int8,
            calibration=options.calibration,
        )
    lines = list(dict.fromkeys(f"tilework: warning: {warning.message}" for warning in caught))
    lines += [f"input  {describe(tensor)}" for tensor in result.inputs]
    lines += [f"output {describe(tensor)}" for tensor in result.outputs]
    beside = f" and {quantization_path(result.path)}" if result.quantized else ""
    print(*lines, f"wrote {result.path}{beside}", sep="\n", file=sys.stderr)


def main(arguments: Sequence[str]) -> int:
    """Takes the arguments after `convert`, and returns the exit status."""
    try:
        run(parse(arguments))
    except Error as error:
        print(f"tilework: error: {error}", file=sys.stderr)
        return STATUS[error.kind]
    except KeyboardInterrupt:
        return STATUS["interrupted"]
    return 0
