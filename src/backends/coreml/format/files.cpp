#include "backends/coreml/format/files.h"

#include "backends/coreml/format/encoding.h"
#include "support/files.h"
#include "support/text.h"

namespace tilework::coreml {
namespace {

constexpr const char* manifest_path = "Manifest.json";
constexpr const char* model_path = "Data/com.apple.CoreML/model.mlmodel";
constexpr const char* weights_path = "Data/com.apple.CoreML/weights/weight.bin";

// A UUID only tells the items of one package apart, so fixed ones serve, and are reproducible.
// Apple's library rewrites this file on opening a package, in just this layout.
constexpr std::string_view manifest = R"({
    "fileFormatVersion": "1.0.0",
    "itemInfoEntries": {
        "7D1E0C52-6B0A-4F3E-9A41-2C85D3B7E601": {
            "author": "com.apple.CoreML",
            "description": "CoreML Model Specification",
            "name": "model.mlmodel",
            "path": "com.apple.CoreML/model.mlmodel"
        },
        "7D1E0C52-6B0A-4F3E-9A41-2C85D3B7E602": {
            "author": "com.apple.CoreML",
            "description": "CoreML Model Weights",
            "name": "weights",
            "path": "com.apple.CoreML/weights"
        }
    },
    "rootModelIdentifier": "7D1E0C52-6B0A-4F3E-9A41-2C85D3B7E601"
}
)";

void write_single(const std::filesystem::path& path, const Pieces& pieces) {
  PendingFile pending(path);
  pending.write(views_of(pieces));
  pending.commit();
}

}  // namespace

std::filesystem::path specification_of(const std::filesystem::path& model, Form form) {
  // An error about a package that is not there names the path that was given.
  std::error_code ignored;
  return form == Form::Package && exists(model, ignored) ? model / model_path : model;
}

ModelFiles::ModelFiles(const Function& function, const Interface& interface, const Version& version,
                       Form form)
    : form_(form) {
  if (form == Form::Single) {
    files_[""] = encode_model(function, interface, version, nullptr);
    return;
  }
  Blobs blobs;
  files_[model_path] = encode_model(function, interface, version, &blobs);
  files_[weights_path] = blobs.pieces();
  files_[manifest_path] = {{.borrowed = manifest}};
}

std::size_t ModelFiles::size() const {
  std::size_t size = 0;
  for (const auto& [name, pieces] : files_) size += byte_count(pieces);
  return size;
}

void ModelFiles::write(const std::filesystem::path& path) const {
  if (form_ == Form::Single) return write_single(path, files_.at(""));
  PendingFolder folder(path, [](const std::filesystem::path&) {
    return std::set<std::string>{manifest_path, model_path, weights_path};
  });
  for (const auto& [name, pieces] : files_) folder.write(name, views_of(pieces));
  folder.commit();
}

std::vector<std::string> ModelFiles::add_to(const PendingFolder& folder,
                                            const std::string& name) const {
  std::vector<std::string> paths;
  for (const auto& [inner, pieces] : files_)
    folder.write(paths.emplace_back(inner.empty() ? name : text("{}/{}", name, inner)),
                 views_of(pieces));
  return paths;
}

}  // namespace tilework::coreml
