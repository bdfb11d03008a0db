// The part of a Triton launch that runs every time.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <list>
#include <map>
#include <memory_resource>

#include "bindings.h"
#include "checking.h"
#include "running.h"
#include "support/error.h"
#include "tilework/kernel.h"

namespace tilework::python {
namespace {

/// What each argument is to the kernel.
enum Kind : char { Omitted = '-', Pointer = 'p', Integer = 'i', Single = 'f', Double = 'd' };

nb::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

nb::object call_method(nb::handle object, nb::handle name) {
  PyObject* const self = object.ptr();
  PyObject* result = PyObject_VectorcallMethod(name.ptr(), &self, 1, nullptr);
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

std::uint64_t low_bits(nb::handle number) {
  const std::uint64_t bits = PyLong_AsUnsignedLongLongMask(number.ptr());
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return bits;
}

std::uint64_t data_pointer(nb::handle object) {
  static const nb::handle name = interned("data_ptr");
  return low_bits(call_method(object, name));
}

MemoryRegion region_of(nb::handle storage, std::string_view name) {
  static const nb::handle nbytes = interned("nbytes");
  const std::uint64_t first = data_pointer(storage);
  return {.first = std::bit_cast<std::byte*>(first),
          .size = first != 0 ? low_bits(call_method(storage, nbytes)) : 0,
          .name = name};
}

/// Asks Python for the storage that has an address, and keeps it until the launch has ended.
class Storages {
 public:
  explicit Storages(nb::handle find) : find_(find) {}

  /// The GIL also keeps the threads of a launch apart.
  std::optional<MemoryRegion> operator()(std::uint64_t address) {
    const WithGil gil;
    auto known = found_.upper_bound(address);
    if (known != found_.end() && std::bit_cast<std::uint64_t>(known->second.first.first) <= address)
      return known->second.first;
    try {
      nb::object storage = find_(address);
      if (storage.is_none()) return std::nullopt;
      const MemoryRegion region = region_of(storage, "a tensor that is no argument");
      found_.try_emplace(std::bit_cast<std::uint64_t>(region.first) + region.size, region,
                         std::move(storage));
      return region;
    } catch (const nb::python_error& error) {
      fail("cannot look for the tensor at {:#x}: {}", address, error.what());
    }
  }

 private:
  nb::handle find_;
  std::map<std::uint64_t, std::pair<MemoryRegion, nb::object>> found_;  // By their ends.
};

/// Gives the region the tensor's own shape and strides, which `numbers` then holds.
void describe_view(nb::handle tensor, MemoryRegion& region, std::vector<std::int64_t>& numbers) {
  for (const char* method : {"size", "stride"}) {
    for (const nb::handle each : tensor.attr(method)())
      numbers.push_back(nb::cast<std::int64_t>(each));
  }
  region.element_size = low_bits(tensor.attr("element_size")());
  region.shape = std::span(numbers).first(numbers.size() / 2);
  region.strides = std::span(numbers).last(numbers.size() / 2);
}

bool is_meta(nb::handle tensor) { return nb::getattr(tensor, "is_meta", nb::none()).is(Py_True); }

/// For such a tensor. Returns the address that its argument then has.
std::uint64_t make_up_memory(nb::handle tensor, MemoryRegion& region, std::size_t index) {
  region.first = made_up_address(index);
  region.size = low_bits(tensor.attr("untyped_storage")().attr("nbytes")());
  region.has_memory = false;
  return std::bit_cast<std::uint64_t>(region.first) +
         low_bits(tensor.attr("storage_offset")()) * low_bits(tensor.attr("element_size")());
}

class TritonLauncher {
 public:
  /// `devices` are those of PyTorch whose memory is the host's.
  TritonLauncher(std::string name, std::string kinds, std::vector<std::string> names,
                 nb::tuple devices, nb::object find)
      : name_(std::move(name)),
        kinds_(std::move(kinds)),
        names_(std::move(names)),
        devices_(std::move(devices)),
        find_(std::move(find)) {}

  void launch(const Kernel& kernel, nb::handle grid, const nb::tuple& values, bool check) const {
    if (values.size() != kinds_.size()) {
      throw BadArgument{Refusal::Type,
                        text("the kernel takes {}, but was given {}",
                             count_of(std::ssize(kinds_), "argument"), values.size())};
    }
    std::array<std::byte, 8192> space;
    std::pmr::monotonic_buffer_resource memory(space.data(), space.size());
    std::pmr::vector<std::uint64_t> words(&memory);
    std::pmr::vector<MemoryRegion> regions(&memory);
    std::pmr::vector<nb::object> held(&memory);
    std::pmr::vector<nb::object> tensors(&memory);
    std::list<std::vector<std::int64_t>> layouts;
    for (std::size_t i = 0; i < kinds_.size(); ++i) {
      if (kinds_[i] == Omitted) continue;
      const nb::handle value = PyTuple_GetItem(values.ptr(), i);
      words.push_back(word_of(value, kinds_[i]));
      if (kinds_[i] != Pointer) continue;
      const nb::object tensor = tensor_of(value, names_[i], check);
      if (!tensor.is_valid()) continue;
      static const nb::handle untyped_storage = interned("untyped_storage");
      static const nb::handle nbytes = interned("nbytes");
      MemoryRegion& region = regions.emplace_back(
          region_of(held.emplace_back(call_method(tensor, untyped_storage)), names_[i]));
      region.argument = words.size() - 1;
      if (check && is_meta(tensor)) words.back() = make_up_memory(tensor, region, regions.size());
      // An empty tensor's address is null.
      if (words.back() == 0) region = {.argument = region.argument, .name = region.name};
      const std::uint64_t start = words.back() - std::bit_cast<std::uint64_t>(region.first);
      if (start != 0 || low_bits(tensor.attr(nbytes)) != region.size) region.view_start = start;
      if (check) describe_view(tensors.emplace_back(tensor), region, layouts.emplace_back());
    }
    const Grid extents = read_grid(grid);
    Storages storages(find_);
    RunOptions options = {.device = check ? Device::Checker : Device::Cpu};
    const auto work = [&] { kernel.launch(extents, words, regions, options, std::ref(storages)); };
    check ? run_checked(options, name_, regions, tensors, work) : run_detached(options, work);
  }

 private:
  static std::uint64_t word_of(nb::handle value, char kind) {
    if (kind == Pointer && value.is_none()) return 0;
    if (kind == Pointer && !PyLong_Check(value.ptr())) return data_pointer(value);
    if (kind == Pointer || kind == Integer) return low_bits(value);
    const double real = PyFloat_AsDouble(value.ptr());
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    return kind == Double ? std::bit_cast<std::uint64_t>(real)
                          : std::bit_cast<std::uint32_t>(static_cast<float>(real));
  }

  /// Invalid for a bare address. `triton.reinterpret` keeps its tensor as `base`.
  nb::object tensor_of(nb::handle value, const std::string& name, bool check) const {
    static const nb::handle untyped_storage = interned("untyped_storage");
    static const nb::handle device = interned("device");
    nb::object tensor = nb::borrow(value);
    if (!nb::hasattr(tensor, untyped_storage)) tensor = nb::getattr(value, "base", nb::none());
    if (!nb::hasattr(tensor, untyped_storage)) return {};
    const nb::object place = tensor.attr(device);
    if (PySequence_Contains(devices_.ptr(), place.ptr()) != 1 && !(check && is_meta(tensor))) {
      throw BadArgument{Refusal::Value, text("argument `{}` is not in host memory, but on {}", name,
                                             nb::str(place).c_str())};
    }
    return tensor;
  }

  std::string name_;
  std::string kinds_;
  std::vector<std::string> names_;
  nb::tuple devices_;
  nb::object find_;
};

}  // namespace

void bind_triton(nb::module_& module) {
  nb::class_<Kernel>(module, "TritonKernel")
      .def("__init__", [](Kernel* self, const nb::bytes& code, const std::string& name) {
        new (self) Kernel(Kernel::from_triton({code.c_str(), code.size()}, name));
      });
  nb::class_<TritonLauncher>(module, "TritonLauncher")
      .def(nb::init<std::string, std::string, std::vector<std::string>, nb::tuple, nb::object>())
      .def("launch", &TritonLauncher::launch);
}

}  // namespace tilework::python
