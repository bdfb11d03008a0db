#include "frontends/tosa/writer.h"

#include <set>
#include <unordered_map>

#include "frontends/tosa/file.h"
#include "frontends/tosa/notes.h"
#include "graph/op_table.h"
#include "graph/passes/passes.h"
#include "graph/verifier.h"
#include "support/reshape.h"

namespace tilework::tosa {
namespace {

using namespace reading;
using flatbuffers::Offset;
using StoredBytes = Offset<flatbuffers::Vector<std::uint8_t>>;

constexpr std::size_t alignment = 8;  // Arm's tools pad data to this too.
constexpr std::size_t most_bytes = FLATBUFFERS_MAX_BUFFER_SIZE - (std::size_t{64} << 20);

std::string plain_name(std::string name) {
  for (char& letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isalnum(byte) == 0 || byte > 0x7F) letter = '_';
  }
  return name.empty() || std::isdigit(name[0]) != 0 ? '_' + name : name;
}

/// As the file holds an int48 or an int4.
std::string packed(const Tensor& tensor) {
  constexpr std::size_t int48_bytes = 6;
  std::string bytes;
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    const ir::Bits bits = tensor.bits(i);
    if (tensor.element == Element::Int48) {
      bytes.append(reinterpret_cast<const char*>(&bits), int48_bytes);
    } else if (i % 2 == 0) {
      bytes += static_cast<char>(bits & 15);
    } else {
      bytes.back() = static_cast<char>(bytes.back() | bits << 4);
    }
  }
  return bytes;
}

class Writer {
 public:
  explicit Writer(const Graph& graph) : graph_(graph) {}

  std::string run() {
    std::vector<Offset<fb::Region>> regions;
    for (const Block& block : graph_.blocks) {
      const std::vector blocks{write_block(block)};
      regions.push_back(
          fb::CreateRegion(out_, out_.CreateSharedString(block.name), out_.CreateVector(blocks)));
    }
    const auto version = fb::CreateVersion(out_, 1, 0, 0, false);
    fb::FinishGraphBuffer(out_, fb::CreateGraph(out_, version, out_.CreateVector(regions)));
    return {reinterpret_cast<const char*>(out_.GetBufferPointer()), out_.GetSize()};
  }

 private:
  StoredBytes bytes(std::string_view data) {
    if (out_.GetSize() + data.size() > most_bytes)
      fail("the model's constants pass the limit of 2 GB for a .tosa file");
    const std::size_t padded = (data.size() + alignment - 1) / alignment * alignment;
    out_.ForceVectorAlignment(padded, 1, alignment);
    std::uint8_t* place = nullptr;
    const StoredBytes stored = out_.CreateUninitializedVector(padded, &place);
    std::fill(std::ranges::copy(data, place).out, place + padded, 0);
    return stored;
  }

  /// Equal constants share their bytes, whatever their shapes.
  StoredBytes data_of(const Tensor& tensor) {
    if (!tensor.value) return {};
    if (tensor.element == Element::Int4 || tensor.element == Element::Int48)
      return bytes(packed(tensor));
    const auto [known, is_new] = data_.try_emplace(bytes_of(*tensor.value));
    if (is_new) known->second = bytes(known->first);
    return known->second;
  }

  Offset<Numbers> numbers(const Shape& all) {
    return out_.CreateVector(std::vector<std::int32_t>(all.begin(), all.end()));
  }

  Offset<Names> names(const std::vector<std::string>& all) {
    std::vector<Offset<flatbuffers::String>> strings(all.size());
    std::ranges::transform(all, strings.begin(),
                           [&](const std::string& name) { return out_.CreateSharedString(name); });
    return out_.CreateVector(strings).o;
  }

  std::vector<std::string> names_of(const std::vector<TensorId>& ids) const {
    std::vector<std::string> all(ids.size());
    std::ranges::transform(ids, all.begin(), [&](TensorId id) { return graph_.tensors[id].name; });
    return all;
  }

  Offset<fb::Tensor> declare(const Tensor& tensor, bool is_variable) {
    const auto name = out_.CreateSharedString(tensor.name);
    const auto shape = numbers(tensor.shape);
    return fb::CreateTensor(out_, name, shape, static_cast<std::uint32_t>(tensor.element),
                            data_of(tensor), is_variable, false, is_variable ? name : 0);
  }

  Offset<void> attributes_of(const Operator& op) {
    using enum Opcode;
    const Attributes& a = op.attributes;
    const auto code = [](auto value) { return static_cast<std::uint32_t>(value); };
    const auto axis = static_cast<std::int32_t>(a.axis);
    const auto block = [&](std::size_t i) {
      return out_.CreateSharedString(graph_.blocks[a.blocks[i]].name);
    };
    const auto bound = [&](const ir::Bits& bits) {
      return bytes({reinterpret_cast<const char*>(&bits), sizeof bits});
    };
    switch (op.opcode) {
      case AvgPool2d:
        return fb::CreateAveragePool(out_, numbers(a.kernel), numbers(a.stride), numbers(a.pad),
                                     code(a.accumulator))
            .Union();
      case MaxPool2d:
        return fb::CreateMaxPool(out_, numbers(a.kernel), numbers(a.stride), numbers(a.pad),
                                 code(a.nan_mode))
            .Union();
      case Conv2d:
      case Conv3d:
      case DepthwiseConv2d:
        return fb::CreateConvolution(out_, numbers(a.pad), numbers(a.stride), numbers(a.dilation),
                                     a.local_bound, code(a.accumulator))
            .Union();
      case TransposeConv2d:
        return fb::CreateTransposed(out_, numbers(a.pad), numbers(a.stride), a.local_bound,
                                    code(a.accumulator))
            .Union();
      case ArgMax:
      case ReduceMax:
      case ReduceMin: return fb::CreateAxisAndNan(out_, axis, code(a.nan_mode)).Union();
      case Maximum:
      case Minimum: return fb::CreateNan(out_, code(a.nan_mode)).Union();
      case Fft2d: return fb::CreateFft(out_, a.inverse, a.local_bound).Union();
      case Rfft2d: return fb::CreateFlag(out_, a.local_bound).Union();
      case ArithmeticRightShift: return fb::CreateFlag(out_, a.round).Union();
      case Clamp:
        return fb::CreateClamp(out_, bound(a.min), bound(a.max), code(a.nan_mode)).Union();
      case Transpose: return fb::CreatePermutation(out_, numbers(a.perms)).Union();
      case Resize: return fb::CreateResize(out_, code(a.resize_mode)).Union();
      case Rescale:
        return fb::CreateRescale(out_, a.scale32, code(a.rounding), a.per_channel, a.input_unsigned,
                                 a.output_unsigned)
            .Union();
      case CondIf:
      case WhileLoop: return fb::CreateBlocks(out_, block(0), block(1)).Union();
      // The rest have an axis or nothing, and an axis of 0 is a table with no fields.
      default: return fb::CreateAxis(out_, axis).Union();
    }
  }

  Offset<fb::Operator> write_operator(const Operator& op) {
    std::vector<std::string> inputs = names_of(op.inputs);
    std::vector<std::string> outputs = names_of(op.outputs);
    if (op.opcode == Opcode::VariableRead) inputs = {graph_.variables[op.attributes.variable].name};
    if (op.opcode == Opcode::VariableWrite)
      outputs = {graph_.variables[op.attributes.variable].name};
    const Offset<void> attributes = attributes_of(op);
    const Offset<Names> taken = names(inputs);
    // Arm's reference model runs an access to a variable only as IDENTITY.
    const bool accesses = op.opcode == Opcode::VariableRead || op.opcode == Opcode::VariableWrite;
    const std::uint32_t code = code_of(accesses ? Opcode::Identity : op.opcode);
    return fb::CreateOperator(out_, code, static_cast<fb::Attribute>(code), attributes, taken,
                              names(outputs));
  }

  Offset<fb::Block> write_block(const Block& block) {
    std::vector<Offset<fb::Operator>> operators;
    std::vector<Offset<fb::Tensor>> tensors;
    std::vector<Offset<fb::ShapeValue>> shapes;
    std::set<TensorId> declared;
    const auto mention = [&](const std::vector<TensorId>& ids) {
      for (const TensorId id : ids) {
        if (!declared.insert(id).second) continue;
        const Tensor& tensor = graph_.tensors[id];
        const bool is_shape = tensor.element == Element::Shape;
        if (tensor.value)
          operators.push_back(
              write_operator({is_shape ? Opcode::ConstShape : Opcode::Const, {}, {id}}));
        if (!is_shape) tensors.push_back(declare(tensor, false));
        if (is_shape)
          shapes.push_back(fb::CreateShapeValue(out_, out_.CreateSharedString(tensor.name),
                                                tensor.size(), data_of(tensor)));
      }
    };
    mention(block.inputs);
    std::set<std::size_t> variables;
    for (const Operator& op : block.operators) {
      mention(op.inputs);
      mention(op.outputs);
      operators.push_back(write_operator(op));
      if (op.opcode == Opcode::VariableRead || op.opcode == Opcode::VariableWrite)
        variables.insert(op.attributes.variable);
    }
    mention(block.outputs);
    for (std::size_t i = 0; i < graph_.variables.size(); ++i) {
      if (&block == &graph_.main() || variables.contains(i))
        tensors.push_back(declare(graph_.variables[i], true));
    }
    return fb::CreateBlock(out_, out_.CreateSharedString(block.name), out_.CreateVector(operators),
                           out_.CreateVector(tensors), names(names_of(block.inputs)),
                           names(names_of(block.outputs)), out_.CreateVector(shapes));
  }

  const Graph& graph_;
  flatbuffers::FlatBufferBuilder out_;
  std::unordered_map<std::string_view, StoredBytes> data_;
};

/// TOSA's tools want each output of a block to come from an operator.
void copy_passed_outputs(Graph& graph) {
  for (Block& block : graph.blocks) {
    for (TensorId& id : block.outputs) {
      if (std::ranges::count(block.inputs, id) == 0) continue;
      graph.tensors.push_back(graph.tensors[id]);
      block.operators.push_back({Opcode::Identity, {id}, {graph.tensors.size() - 1}});
      id = graph.tensors.size() - 1;
    }
  }
}

}  // namespace

void prepare_to_write(Graph& graph) {
  require_runnable(graph);
  replace_divisions(graph);
  compact_constants(graph);
  copy_passed_outputs(graph);
  std::vector<Diagnostic> faults;
  for (const Block& block : graph.blocks) {
    for (const Operator& op : block.operators) {
      if (is_in_tosa(op.opcode)) continue;
      faults.push_back(
          diagnose(graph, op,
                   text("TOSA has no operator that gives the same bits{}",
                        op.opcode == Opcode::ScaleFp64
                            ? text("; {} needs none", option_name("match", "tflite-micro"))
                            : "")));
    }
  }
  if (!faults.empty()) throw Error(std::move(faults));

  std::set<std::string> taken;
  const auto claim = [&](std::string& name) {
    while (!taken.insert(name).second) name += text("_{}", taken.size());
  };
  std::set<TensorId> ports;
  for (const auto* side : {&graph.main().inputs, &graph.main().outputs}) {
    for (const TensorId id : *side) {
      if (ports.insert(id).second)
        claim(graph.tensors[id].name = plain_name(graph.tensors[id].name));
    }
  }
  for (Tensor& variable : graph.variables) claim(variable.name);
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    if (!ports.contains(id)) claim(graph.tensors[id].name);
  }
  taken.clear();
  graph.blocks[0].name = "main";
  for (Block& block : graph.blocks) claim(block.name);
}

std::string write(const Graph& graph) { return Writer(graph).run() + notes_of(graph); }

}  // namespace tilework::tosa
