"""Converts a saved PyTorch program with coremltools, keeping float32 as Tilework does.

Usage: coreml_peer.py MODEL.pt2 OUT.mlpackage
"""

import sys

import coremltools as ct
import torch


def main() -> None:
    source, output = sys.argv[1:]
    # coremltools takes a program only once it is free of operators that work in place.
    program = torch.export.load(source).run_decompositions({})
    model = ct.convert(
        program,
        minimum_deployment_target=ct.target.macOS14,
        compute_precision=ct.precision.FLOAT32,
        skip_model_load=True,
    )
    model.save(output)


if __name__ == "__main__":
    main()
