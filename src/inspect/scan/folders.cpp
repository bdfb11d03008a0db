#include "inspect/scan/folders.h"

#include <algorithm>
#include <set>

#include "support/drafts.h"
#include "support/files.h"

namespace tilework::inspect {
namespace {

namespace fs = std::filesystem;

class Lister {
 public:
  std::vector<Input> run(const fs::path& root) {
    // A link to a folder around the root would lead back in, and out to all that is beside it.
    for (fs::path outer = fs::canonical(root, ignored_); outer.has_relative_path();)
      listed_.insert(outer = outer.parent_path());
    // What has a name of its own is listed under that, so links wait.
    for (links_ = {root}; !links_.empty();) {
      for (const fs::path& link : std::exchange(links_, {})) follow(link);
    }
    std::ranges::sort(found_, {}, &Input::path);
    for (const fs::path& layout : layouts_) {
      if (const std::optional<Fault> fault = attempt([&] { order_layers(layout); }))
        found_.push_back({layout, true, fault->message});
    }
    return std::move(found_);
  }

 private:
  void follow(const fs::path& link) {
    if (fs::is_directory(link, ignored_)) {
      for (std::vector<fs::path> folders{link}; !folders.empty();) {
        const fs::path folder = std::move(folders.back());
        folders.pop_back();
        list(folder, folders);
      }
    } else if (fs::is_regular_file(link, ignored_) &&
               listed_.insert(fs::canonical(link, ignored_)).second) {
      found_.push_back({link, true});
    }
  }

  void list(const fs::path& folder, std::vector<fs::path>& folders) {
    const fs::path real = fs::canonical(folder, ignored_);
    if (!listed_.insert(real).second) return;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      const fs::path name = entry->path().filename();
      if (is_draft(*entry)) continue;
      if (name == "oci-layout") layouts_.insert(folder);
      if (entry->is_symlink(ignored_)) {
        links_.insert(*entry);
      } else if (entry->is_directory(ignored_)) {
        folders.push_back(*entry);
      } else if (entry->is_regular_file(ignored_) && listed_.insert(real / name).second) {
        found_.push_back({*entry, true});
      }
    }
    if (error) found_.push_back({folder, true, "cannot read this folder: " + error.message()});
  }

  void order_layers(const fs::path& layout) {
    for (Layer& layer : Layer::all_in([&](const std::string& name) {
           const bool is_there = fs::is_regular_file(layout / name, ignored_);
           return is_there ? Text(read_file(layout / name, longest_manifest)) : std::nullopt;
         })) {
      const fs::path path = layout / layer.name();
      const bool is_there =
          std::erase_if(found_, [&](const Input& input) { return input.path == path; }) > 0;
      found_.push_back({path, true, is_there ? Text() : layer.missing(), std::move(layer)});
    }
  }

  std::vector<Input> found_;
  std::set<fs::path> links_, listed_, layouts_;
  std::error_code ignored_;
};

}  // namespace

std::vector<Input> files_under(const fs::path& root) { return Lister().run(root); }

}  // namespace tilework::inspect
