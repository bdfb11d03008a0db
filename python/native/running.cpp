#include "running.h"

#include <pthread.h>

#include "support/error.h"

namespace tilework::python {
namespace {

unsigned long main_thread = 0;

}  // namespace

void note_main_thread() {
  main_thread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  // In a child, the thread that forked is the main one.
  pthread_atfork(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });
}

Detached::Detached() {
  if (PyThread_get_thread_ident() == main_thread) poller_.emplace([this] { run_handlers(); });
  release_.emplace();
}

Detached::~Detached() noexcept(false) {
  release_.reset();
  if (!raised_) return;
  if (std::uncaught_exceptions() == 0) throw std::move(*raised_);
  raised_->restore();
}

void Detached::run_handlers() const {
  const WithGil gil;
  if (raised_ || PyErr_CheckSignals() == 0) return;
  raised_.emplace();
  interrupted_ = true;
}

void print_to_python(std::string_view text, std::exception_ptr& failure) {
  const WithGil gil;
  const nb::object stream = nb::borrow(PySys_GetObject("stdout"));
  if (failure || !stream.is_valid() || stream.is_none()) return;
  try {
    // Each of these gives the lock up, and takes it again.
    take_gil([&] {
      stream.attr("write")(to_str(text));
      stream.attr("flush")();
    });
  } catch (const nb::python_error&) {
    failure = std::current_exception();
    fail("cannot write to sys.stdout");
  }
}

Grid read_grid(nb::handle grid) {
  if (!PyTuple_Check(grid.ptr()))
    throw BadArgument{Refusal::Type, text("the grid must be a tuple, not a {}", class_of(grid))};
  Grid extents = {1, 1, 1};
  const std::size_t rank = PyTuple_Size(grid.ptr());
  if (rank > extents.size())
    throw BadArgument{Refusal::Value, text("the grid has {} axes, but 3 is the most", rank)};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    PyObject* item = PyTuple_GetItem(grid.ptr(), axis);
    if (!PyIndex_Check(item)) {
      throw BadArgument{Refusal::Type,
                        text("axis {} of the grid is a {}, not an int", axis, class_of(item))};
    }
    extents.at(axis) = PyNumber_AsSsize_t(item, nullptr);
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    if (extents.at(axis) < 0)
      throw BadArgument{Refusal::Overflow, text("axis {} of the grid is negative", axis)};
  }
  return extents;
}

}  // namespace tilework::python
