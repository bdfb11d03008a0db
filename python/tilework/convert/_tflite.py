"""TFLite to TOSA: LiteRT fixes the shapes, one tool of Arm's makes MLIR and another the file."""

import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from .._errors import ArgumentValueError, Error, TileworkWarning
from ._graph import Lowered, Port, Quantization, format_shape

DYNAMIC = -1
UNSIGNED_OFFSET = 128
INTEGER_TYPES = (schema.TensorType.INT8, schema.TensorType.INT16, schema.TensorType.INT32)
LONGEST_LINE = 300


def lower_tflite(path: Path, batch: int | None) -> Lowered:
    model = read(path)
    graph = model.subgraphs[0]
    check_convertible(model)
    names = boundary_names(model)
    fix_shapes(model, names, batch)
    sign_boundary(model, names)

    def ports(indices: list[int]) -> list[Port]:
        return [port(graph.tensors[index], names[index], at) for at, index in enumerate(indices)]

    inputs, outputs = ports(graph.inputs), ports(graph.outputs)
    model.signatureDefs = None
    return Lowered(run_tools(pack(model)), inputs, outputs)


def interpreter_of(data: bytes, **options: bool) -> Any:
    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    return Interpreter(model_content=data, experimental_op_resolver_type=resolver, **options)


def read(path: Path) -> Any:
    data = path.read_bytes()
    try:
        # The generated reader trusts its input, and LiteRT verifies it.
        interpreter_of(data)
    except (ValueError, RuntimeError) as error:
        raise Error(f"LiteRT cannot load {path}: {str(error).strip()}", "input") from error
    model = schema.ModelT.InitFromPackedBuf(data, 0)
    for buffer in model.buffers:
        # Weights that follow the FlatBuffer would be lost in packing it again.
        if buffer.offset > 1:
            buffer.data = np.frombuffer(data[buffer.offset : buffer.offset + buffer.size], np.uint8)
            buffer.offset = buffer.size = 0
    graph = model.subgraphs[0]
    graph.inputs, graph.outputs = list(integers(graph.inputs)), list(integers(graph.outputs))
    return model


def pack(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def integers(vector: Any) -> tuple[int, ...]:
    return () if vector is None else tuple(map(int, vector))


def text(name: bytes | None) -> str:
    return (name or b"").decode(errors="replace")


def check_convertible(model: Any) -> None:
    keys = [text(signature.signatureKey) for signature in model.signatureDefs or []]
    if len(keys) > 1:
        raise Error(
            f"the model has {len(keys)} signatures ({', '.join(keys)}), "
            "and a TOSA file has one entry point; export each to a file of its own",
            "input",
        )
    operators = [operator for graph in model.subgraphs for operator in graph.operators or []]
    custom = {text(model.operatorCodes[operator.opcodeIndex].customCode) for operator in operators}
    if custom := custom - {""}:
        raise left_out(custom)


def left_out(operators: set[str]) -> Error:
    names = ", ".join(sorted(operators))
    return Error(f"the model does not become one TOSA graph; these are left out: {names}", "input")


def boundary_names(model: Any) -> dict[int, str]:
    """A signature has the names that the author chose, where tensors have generated ones."""
    graph = model.subgraphs[0]
    names = {index: text(graph.tensors[index].name) for index in graph.inputs + graph.outputs}
    for signature in model.signatureDefs or []:
        entries = (signature.inputs or []) + (signature.outputs or [])
        names |= {entry.tensorIndex: text(entry.name) for entry in entries}
    return names


def fix_shapes(model: Any, names: dict[int, str], batch: int | None) -> None:
    graph = model.subgraphs[0]
    resized = {}
    for index in graph.inputs:
        tensor = graph.tensors[index]
        declared = integers(tensor.shapeSignature) or integers(tensor.shape)
        if DYNAMIC in declared[1:]:
            shown = format_shape(["?" if size == DYNAMIC else size for size in declared])
            raise Error(
                f"input {names[index]} is {shown}, but only the batch may be dynamic; "
                "export the model with its other dimensions fixed",
                "input",
            )
        if DYNAMIC in declared:
            resized[index] = [batch or 1, *declared[1:]]
    if not resized:
        shapes = {names[index]: integers(graph.tensors[index].shape) for index in graph.inputs}
        if batch and not any(shape[:1] == (batch,) for shape in shapes.values()):
            shown = ", ".join(f"{name} is {format_shape(shape)}" for name, shape in shapes.items())
            raise ArgumentValueError(
                f"--batch is {batch}, but the model's shapes are fixed ({shown}); "
                "export it with that batch, or with a dynamic one"
            )
    if any(DYNAMIC in integers(tensor.shapeSignature) for tensor in graph.tensors):
        for index, shape in enumerate(shapes_when_run(model, resized)):
            graph.tensors[index].shape, graph.tensors[index].shapeSignature = shape, None


def shapes_when_run(model: Any, resized: dict[int, list[int]]) -> list[list[int]]:
    """The shape of each tensor. Those that follow a computed RESHAPE are known only after a run."""
    try:
        interpreter = interpreter_of(pack(model), experimental_preserve_all_tensors=True)
        for index, shape in resized.items():
            interpreter.resize_tensor_input(index, shape)
        interpreter.allocate_tensors()
        for details in interpreter.get_input_details():
            interpreter.set_tensor(details["index"], np.ones(details["shape"], details["dtype"]))
        interpreter.invoke()
    except (ValueError, RuntimeError, MemoryError) as error:
        message = f"LiteRT cannot run the model at this batch size: {str(error).strip()}"
        raise Error(message, "input") from error
    found = {details["index"]: details["shape"] for details in interpreter.get_tensor_details()}
    tensors = model.subgraphs[0].tensors
    return [list(integers(found.get(index, tensor.shape))) for index, tensor in enumerate(tensors)]


def is_quantized(tensor: Any) -> bool:
    parameters = tensor.quantization
    return parameters is not None and parameters.scale is not None and len(parameters.scale) > 0


def sign_boundary(model: Any, names: dict[int, str]) -> None:
    """TOSA has no unsigned tensors, so a quantised uint8 port becomes int8, 128 lower."""
    graph = model.subgraphs[0]
    for side in (graph.inputs, graph.outputs):
        for position, index in enumerate(side):
            tensor = graph.tensors[index]
            if tensor.type != schema.TensorType.UINT8:
                continue
            if not is_quantized(tensor):
                message = f"{names[index]} is uint8 without a scale, which TOSA has no type for"
                raise Error(message, "input")
            signed = schema.TensorT()
            signed.name, signed.shape = f"signed_{len(graph.tensors)}", tensor.shape
            signed.type = schema.TensorType.INT8
            signed.quantization = schema.QuantizationParametersT()
            signed.quantization.scale = tensor.quantization.scale
            signed.quantization.zeroPoint = tensor.quantization.zeroPoint - UNSIGNED_OFFSET
            side[position] = len(graph.tensors)
            names[side[position]] = names[index]
            graph.tensors.append(signed)
            if side is graph.inputs:
                graph.operators.insert(0, requantize(model, side[position], index))
            else:
                graph.operators.append(requantize(model, index, side[position]))
            message = f"{names[index]} is uint8 in the model and int8 in TOSA, with 128 taken off"
            warnings.warn(message, TileworkWarning, stacklevel=4)


def requantize(model: Any, source: int, target: int) -> Any:
    code, operator = schema.OperatorCodeT(), schema.OperatorT()
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.QUANTIZE
    operator.opcodeIndex, operator.inputs = len(model.operatorCodes), [source]
    operator.outputs = [target]
    model.operatorCodes.append(code)
    return operator


def port(tensor: Any, name: str, position: int) -> Port:
    quantization = None
    if tensor.type in INTEGER_TYPES and is_quantized(tensor):
        scales, zero_points = tensor.quantization.scale, integers(tensor.quantization.zeroPoint)
        if len(scales) != 1:
            raise Error(f"{name} has {len(scales)} scales, but must have just one", "input")
        quantization = Quantization(float(scales[0]), zero_points[0])
    return Port(name, integers(tensor.shape), quantization, position)


def run_tool(module: str, *arguments: str | Path) -> str | None:
    """Returns a tool's complaint if it fails. In its own process, it cannot abort the caller."""
    script = f"import sys; from {module}.cli import main; sys.exit(main())"
    command = [sys.executable, "-P", "-c", script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode == 0:
        return None
    return done.stderr.strip() or f"it ended with status {done.returncode}"


def run_tools(data: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        source, mlir, result = (Path(folder, f"model.{end}") for end in ("tflite", "mlir", "tosa"))
        source.write_bytes(data)
        # The two tools embed different revisions of MLIR, whose bytecode is the stabler form.
        if complaint := run_tool("tosa_converter_for_tflite", source, "--bytecode", "-o", mlir):
            raise failure("tosa-converter-for-tflite", complaint)
        arguments = ["--tosa-flatbuffer", "--require-static-shape"]
        if complaint := run_tool("model_converter", "-i", mlir, "-o", result, *arguments):
            if not run_tool("tosa_converter_for_tflite", source, "--text", "-o", mlir):
                remaining = re.findall(r'= "?tfl\.(\w+)', mlir.read_text(errors="replace"))
                if operators := {name.upper() for name in remaining if "pseudo" not in name}:
                    raise left_out(operators)
            raise failure("model-converter", complaint)
        return result.read_bytes()


def failure(tool: str, complaint: str) -> Error:
    # A line of MLIR can hold all of a layer's weights.
    lines = [f"  {line[:LONGEST_LINE]}" for line in complaint.splitlines()[:10]]
    return Error("\n".join([f"{tool} cannot convert the model:", *lines]), "input")
