// What PyTorch's stand-in device needs that Python cannot do.
#include <nanobind/ndarray.h>

#include <unordered_map>

#include "bindings.h"
#include "targets/gpus.h"
#include "tilework/error.h"

namespace tilework::python {
namespace {

/// These references are never released, since the function may be called until the process ends.
struct Interception {
  PyObject* original;
  PyObject* handler;
  PyObject* keyword;  ///< Or None.
};

std::unordered_map<PyObject*, Interception>& interceptions() {
  static auto* const all = new std::unordered_map<PyObject*, Interception>;
  return *all;
}

PyObject* call_intercepted(PyObject* function, PyObject* const* arguments, std::size_t count,
                           PyObject* keywords) {
  const Interception& found = interceptions().find(function)->second;
  const bool applies = found.keyword == Py_None ||
                       (keywords != nullptr && PySequence_Contains(keywords, found.keyword) == 1);
  return PyObject_Vectorcall(applies ? found.handler : found.original, arguments, count, keywords);
}

/// The stable ABI hides these two of Python's objects, so each is checked before it is changed.
struct BuiltinFunction {
  PyObject head;
  PyMethodDef* definition;
  PyObject *self, *module, *weak_references;
  vectorcallfunc call;
};
struct BuiltinMethod {
  PyObject head;
  PyTypeObject* type;
  PyObject *name, *qualified_name;
  PyMethodDef* definition;
  vectorcallfunc call;
};

template <typename Layout, typename Test>
Layout& laid_out_as(nb::handle function, const Test& is_as_expected) {
  auto& object = *reinterpret_cast<Layout*>(function.ptr());
  if (nb::cast<std::size_t>(function.type().attr("__basicsize__")) != sizeof(Layout) ||
      !is_as_expected(object))
    throw Error("the stand-in for `cuda` does not know this release of Python",
                ErrorKind::Unavailable);
  return object;
}

/// Makes `function(...)` mean `handler(original, ...)`: always, or when it is given `keyword`.
/// The function stays the same object. PyTorch's compilers and modes know theirs by identity.
void intercept(nb::handle function, const nb::callable& handler, nb::object keyword) {
  vectorcallfunc* entry = nullptr;
  nb::object original;
  if (PyCFunction_CheckExact(function.ptr())) {
    auto& builtin = laid_out_as<BuiltinFunction>(function, [&](const auto& object) {
      return object.definition->ml_meth == PyCFunction_GetFunction(function.ptr());
    });
    original = nb::steal(PyCFunction_NewEx(builtin.definition, builtin.self, builtin.module));
    entry = &builtin.call;
  } else if (Py_IS_TYPE(function.ptr(), &PyMethodDescr_Type)) {
    auto& method = laid_out_as<BuiltinMethod>(
        function, [&](const auto& object) { return function.attr("__name__").is(object.name); });
    original = nb::steal(PyDescr_NewMethod(method.type, method.definition));
    entry = &method.call;
  } else {
    throw nb::type_error("only a built-in function or method can be intercepted");
  }
  if (!original.is_valid()) throw nb::python_error();
  nb::object bound = nb::module_::import_("types").attr("MethodType")(handler, original);
  interceptions()[function.inc_ref().ptr()] = {original.release().ptr(), bound.release().ptr(),
                                               keyword.release().ptr()};
  *entry = call_intercepted;
}

/// Whether PyTorch's DLPack capsule is of host memory. The stand-in's is, and is changed to say so.
bool claim_for_host(nb::handle capsule, bool has_stand_in) {
  constexpr std::int32_t extension_device = 12;  // What DLPack calls a backend that was added.
  auto* tensor =
      static_cast<nb::dlpack::dltensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  if (tensor == nullptr) throw nb::python_error();
  std::int32_t& device = tensor->device.device_type;
  if (has_stand_in && device == extension_device) device = nb::device::cpu::value;
  return device == nb::device::cpu::value;
}

}  // namespace

void bind_stand_in(nb::module_& module) {
  module.def("intercept", &intercept, nb::arg(), nb::arg(), nb::arg("keyword") = nb::none());
  module.def("claim_for_host", &claim_for_host);
  nb::dict limits;
  for (const targets::NvidiaGpu& gpu : targets::nvidia_gpus()) {
    const targets::Multiprocessor& sm = gpu.sm;
    const std::uint32_t shared = sm.shared_kib * targets::kib;
    const std::uint32_t for_a_block = std::min(shared - sm.shared.reserved, sm.shared.most);
    if (sm.warps > 0)
      limits[nb::int_(gpu.number)] =
          nb::make_tuple(32 * sm.warps, shared, for_a_block, gpu.multiprocessors);
  }
  module.attr("MULTIPROCESSORS") = limits;
}

}  // namespace tilework::python
