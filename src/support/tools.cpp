#include "support/tools.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>

#include "support/error.h"
#include "support/files.h"

namespace tilework {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view in_wheel = "nvidia/cu13/bin";

bool is_program(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error) && access(path.c_str(), X_OK) == 0;
}

std::vector<fs::path> folders_in(const char* variable) {
  std::vector<fs::path> folders;
  const std::string list = environment(variable).value_or("");
  for (std::size_t start = 0; start < list.size();) {
    const std::size_t end = std::min(list.find(':', start), list.size());
    if (end > start) folders.emplace_back(list.substr(start, end - start));
    start = end + 1;
  }
  return folders;
}

/// Adds where the wheel would be in each Python under this prefix.
void add_wheels(const fs::path& prefix, std::vector<fs::path>& places) {
  std::error_code error;
  for (fs::directory_iterator it(prefix / "lib", error), end; !error && it != end;
       it.increment(error)) {
    if (!it->path().filename().string().starts_with("python3")) continue;
    for (const char* packages : {"site-packages", "dist-packages"}) {
      places.push_back(it->path() / packages / in_wheel);
    }
  }
}

std::vector<fs::path> toolkit_places() {
  std::vector<fs::path> places = folders_in("PATH");
  for (const char* variable : {"CUDA_HOME", "CUDA_ROOT", "CUDA_PATH"}) {
    if (const auto root = environment(variable)) places.push_back(fs::path(*root) / "bin");
  }
  return places;
}

std::vector<fs::path> wheel_places() {
  std::vector<fs::path> places;
  // The Python module lies in a package beside the wheel's.
  if (Dl_info self{}; dladdr(reinterpret_cast<void*>(&wheel_places), &self) != 0)
    places.push_back(fs::path(self.dli_fname).parent_path() / ".." / in_wheel);
  for (const fs::path& folder : folders_in("PYTHONPATH")) places.push_back(folder / in_wheel);
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const auto prefix = environment(variable)) add_wheels(*prefix, places);
  }
  for (const fs::path& folder : folders_in("PATH")) {
    if (is_program(folder / "python3")) add_wheels(folder / "..", places);
  }
  if (const auto home = environment("HOME")) add_wheels(fs::path(*home) / ".local", places);
  // The environment that this program is installed in, or that ./dev made beside its build.
  std::error_code error;
  const fs::path own_folder = fs::read_symlink("/proc/self/exe", error).parent_path();
  if (!error) {
    add_wheels(own_folder / "..", places);
    add_wheels(own_folder / "../../.venv", places);
  }
  add_wheels("/usr/local", places);
  places.emplace_back("/usr/local/cuda/bin");
  return places;
}

}  // namespace

std::vector<fs::path> find_tools(const std::string& name, const char* variable) {
  if (const auto chosen = environment(variable)) {
    if (is_program(*chosen)) return {fs::canonical(*chosen)};
    throw Error(text("{} is {}, but no {} program is there", variable, *chosen, name),
                ErrorKind::Unavailable);
  }
  std::vector<fs::path> found;
  for (const auto folders : {toolkit_places, wheel_places}) {
    for (const fs::path& folder : folders()) {
      if (is_program(folder / name)) found.push_back(fs::canonical(folder / name));
    }
  }
  return found;
}

}  // namespace tilework
