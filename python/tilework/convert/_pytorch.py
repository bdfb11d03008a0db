"""PyTorch to TOSA, through ExecuTorch's Arm back end and torchao's quantiser."""

import contextlib
import operator
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from executorch.backends.arm.quantizer import TOSAQuantizer, get_symmetric_quantization_config
from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
from executorch.backends.arm.tosa.partitioner import TOSAPartitioner
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from torch.utils import _pytree as pytree
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from .._errors import ArgumentTypeError, ArgumentValueError, Error, TileworkWarning
from ._calibration import Samples, Wanted, batches
from ._graph import Lowered, Port, Quantization, format_shape

QUANTIZE = "quantized_decomposed.quantize_per_tensor.default"
DEQUANTIZE = "quantized_decomposed.dequantize_per_tensor.default"


def lower_pytorch(
    model: Any, examples: Sequence[object] | None, batch: int | None, samples: Samples | None
) -> Lowered:
    if isinstance(model, Path):
        with step(f"PyTorch cannot load {model}"), model.open("rb") as file:
            model = torch.export.load(file)
    if isinstance(model, torch.export.ExportedProgram):
        if examples is not None:
            raise ArgumentValueError("example_inputs are for a Module; this has its own shapes")
        program = export(module_of(model), *arguments(model, fixed_inputs(model, batch)))
    else:
        program = export_module(model, examples, batch)
    check_stateless(program)
    program = with_plain_outputs(program)
    inputs = [node.name for node in input_nodes(program)]
    outputs = output_names(program)
    if samples is not None:
        program = quantize(program, samples)

    spec = TosaCompileSpec("TOSA-1.0+INT" if is_quantized(program) else "TOSA-1.0+FP")
    with step("ExecuTorch cannot lower the model"):
        # The check of the IR refuses the quantisation operators that the back end expects.
        config = EdgeCompileConfig(_check_ir_validity=False)
        partitioners = [TOSAPartitioner(spec)]
        edge = to_edge_transform_and_lower(program, partitioner=partitioners, compile_config=config)
    return extract(edge.exported_program(), inputs, outputs)


@contextlib.contextmanager
def step(failure: str) -> Iterator[None]:
    """The tools raise every kind of exception, and wrap the one that says what is wrong."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        reason = str(cause).strip().split("\n\n")[0] or type(cause).__name__
        raise Error(f"{failure}: {reason}", "input") from error


def module_of(program: Any) -> Any:
    # The guards are a submodule, which the back end's passes cannot walk through.
    return program.module(check_guards=False)


def export(module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    with step("torch.export cannot trace the model"):
        return torch.export.export(module, args, kwargs)


def arguments(program: Any, tensors: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    args, kwargs = pytree.tree_unflatten(tensors, program.call_spec.in_spec)
    return args, kwargs


def input_nodes(program: Any) -> list[Any]:
    nodes = {node.name: node for node in program.graph.find_nodes(op="placeholder")}
    specs = program.graph_signature.input_specs
    inputs = [nodes[spec.arg.name] for spec in specs if spec.kind.name == "USER_INPUT"]
    for node in inputs:
        if not isinstance(node.meta.get("val"), torch.Tensor):
            raise Error(f"input {node.name} is not a tensor, as all of TOSA's must be", "input")
    return inputs


def output_names(program: Any) -> list[str]:
    spec = program.call_spec.out_spec
    outputs = pytree.tree_unflatten(range(spec.num_leaves), spec)
    if isinstance(outputs, dict) and all(isinstance(value, int) for value in outputs.values()):
        return [str(key) for key in outputs]
    return ["output"] if spec.num_leaves == 1 else [f"output_{i}" for i in range(spec.num_leaves)]


def export_module(module: Any, examples: Sequence[Any] | None, batch: int | None) -> Any:
    if not isinstance(examples, tuple | list) or not all(map(torch.is_tensor, examples)):
        raise ArgumentTypeError("a Module needs example_inputs, as a tuple of tensors")
    # A traced module has its mode built in, whatever its flag says.
    if module.training and not isinstance(module, torch.fx.GraphModule):
        raise ArgumentValueError("the Module is in training mode; call its eval() first")
    if batch is not None:
        examples = [x[:1].expand(batch, *x.shape[1:]) if x.dim() else x for x in examples]
    # The back end would take a channels-last example as a wish for another layout.
    copies = (x.detach().clone(memory_format=torch.contiguous_format) for x in examples)
    return export(module, tuple(copies), {})


def fixed_inputs(program: Any, batch: int | None) -> list[Any]:
    """Tensors to trace a program with again, with a size for its dynamic batch."""
    values = {node.name: node.meta["val"] for node in input_nodes(program)}
    tensors, dynamic = [], False
    for name, value in values.items():
        shape = [size.node.expr if isinstance(size, torch.SymInt) else size for size in value.shape]
        free = [axis for axis, size in enumerate(shape) if getattr(size, "free_symbols", None)]
        if free and (free != [0] or not shape[0].is_Symbol):
            raise Error(
                f"input {name} is {format_shape(shape)}, but only the batch may be dynamic; "
                "export the model with its other dimensions fixed",
                "input",
            )
        if free:
            dynamic, shape[0] = True, checked_batch(program.range_constraints[shape[0]], batch)
        tensors.append(torch.zeros([int(size) for size in shape], dtype=value.dtype))
    # A static trace has its batch built into its reshapes, so no other size is safe.
    if batch and not dynamic and not any(x.shape[:1] == (batch,) for x in tensors):
        shown = ", ".join(f"{name} is {format_shape(x.shape)}" for name, x in values.items())
        raise ArgumentValueError(
            f"--batch is {batch}, but the model's shapes are fixed ({shown}); "
            "export it with that batch, or with a dynamic one"
        )
    return tensors


def checked_batch(allowed: Any, batch: int | None) -> int:
    size = batch or 1
    # torch.export records a least size of 2 where the author gave none, and itself lets 1 pass.
    if size > allowed.upper or (size < allowed.lower and allowed.lower > 2):
        raise ArgumentValueError(
            f"the batch is {size}, but the model was exported for sizes from {allowed.lower} "
            f"to {allowed.upper}; choose one with --batch"
        )
    return size


def check_stateless(program: Any) -> None:
    with step("torch.export cannot trace the model"):
        signature = program.run_decompositions({}).graph_signature
    changed = [*signature.buffers_to_mutate.values(), *signature.user_inputs_to_mutate.values()]
    if changed:
        raise Error(
            f"the model changes {', '.join(changed)} as it runs, which the TOSA graph would not; "
            "export it in eval mode, and return such values as outputs",
            "input",
        )


def is_plain(node: Any) -> bool:
    """The back end lays a port out as it lies in memory, which may not be as it is indexed."""
    value: Any = node.meta.get("val") if isinstance(node, torch.fx.Node) else None
    return not torch.is_tensor(value) or bool(value.is_contiguous())


def with_plain_outputs(program: Any) -> Any:
    if all(map(is_plain, program.graph.output_node().args[0])):
        return program
    module = module_of(program)
    output = module.graph.output_node()
    for node in output.all_input_nodes:
        if not is_plain(node):
            with module.graph.inserting_before(output):
                layout = {"memory_format": torch.contiguous_format}
                copy = module.graph.call_function(torch.ops.aten.clone.default, (node,), layout)
            output.replace_input_with(node, copy)
    module.recompile()
    return export(module, *arguments(program, fixed_inputs(program, None)))


def name_of(node: Any) -> str:
    """An operator's name, whether or not ExecuTorch has wrapped it."""
    wrapped = getattr(node.target, "_op", None)
    return str(wrapped if isinstance(wrapped, torch._ops.OpOverload) else node.target)


def is_quantized(program: Any) -> bool:
    return any(name_of(node).startswith("quantized_decomposed.") for node in program.graph.nodes)


def quantize(program: Any, samples: Samples) -> Any:
    if is_quantized(program):
        raise ArgumentValueError("the model is quantised already, so leave out --int8")
    values = {node.name: node.meta["val"] for node in input_nodes(program)}
    wanted = [Wanted(name, tuple(x.shape), x.is_floating_point()) for name, x in values.items()]
    quantizer = TOSAQuantizer(TosaCompileSpec("TOSA-1.0+INT"))
    quantizer.set_global(get_symmetric_quantization_config(is_per_channel=True))
    with step("ExecuTorch cannot quantise the model"), torch.no_grad():
        observed = prepare_pt2e(module_of(program), quantizer)
        for arrays in batches(samples, wanted):
            pairs = zip(arrays, values.values(), strict=True)
            args, kwargs = arguments(program, [torch.tensor(a, dtype=x.dtype) for a, x in pairs])
            observed(*args, **kwargs)
        return export(convert_pt2e(observed), args, kwargs)


def quantization_of(node: Any) -> Quantization:
    return Quantization(float(node.args[1]), int(node.args[2]))


def the_delegate(program: Any) -> Any:
    """The one call of TOSA, with nothing but quantisation before it and its reverse after."""
    calls = [node for node in program.graph.nodes if node.op == "call_function"]
    delegates = [n for n in calls if n.target is torch.ops.higher_order.executorch_call_delegate]
    others = {name_of(n) for n in calls if n not in delegates and n.target is not operator.getitem}
    if left_out := {name for name in others if not name.startswith("quantized_decomposed.")}:
        names = ", ".join(sorted(left_out))
        message = f"the model does not become one TOSA graph; these are left out: {names}"
        raise Error(message, "input")
    if len(delegates) != 1:
        raise Error(f"the model becomes {len(delegates)} TOSA graphs, and not one", "input")
    return delegates[0]


def extract(program: Any, input_names: list[str], output_names: list[str]) -> Lowered:
    delegate = the_delegate(program)
    lowered, *operands = delegate.args
    names = dict(zip(input_nodes(program), input_names, strict=True))
    ports: dict[Any, Port] = {}
    for position, operand in enumerate(operands):
        quantized = name_of(operand) == QUANTIZE
        source = operand.args[0] if quantized else operand
        if source not in names:
            raise Error(f"{source.name} is left out of the TOSA graph, which needs it", "input")
        if source in ports:
            message = f"input {names[source]} would enter the TOSA graph with several scales"
            raise Error(message, "input")
        quantization = quantization_of(operand) if quantized else None
        ports[source] = Port(names[source], tuple(source.meta["val"].shape), quantization, position)

    outputs: list[Port] = []
    for name, node in zip(output_names, program.graph.output_node().args[0], strict=True):
        quantized = isinstance(node, torch.fx.Node) and name_of(node) == DEQUANTIZE
        item = node.args[0] if quantized else node
        if item not in delegate.users:
            raise Error(f"{name} is an input or a constant, and no result of TOSA's", "input")
        if not is_plain(item):
            raise Error(
                f"{name} would leave the TOSA graph with its axes in another order", "input"
            )
        if any(port.position == item.args[1] for port in outputs):
            raise Error(f"{name} repeats an earlier output; return each tensor once", "input")
        quantization = quantization_of(node) if quantized else None
        outputs.append(Port(name, tuple(node.meta["val"].shape), quantization, item.args[1]))

    for node, name in names.items():
        if node not in ports:
            message = f"input {name} has no effect on the outputs, so the TOSA graph lacks it"
            warnings.warn(message, TileworkWarning, stacklevel=4)
    data = getattr(program.graph_module, lowered.target).processed_bytes
    return Lowered(bytes(data), [ports[node] for node in names if node in ports], outputs)
