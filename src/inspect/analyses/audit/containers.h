// Reports as a driver sees them: containers, each with images of which it loads one.
#pragma once

#include "inspect/analyses/audit/kernel_table.h"
#include "inspect/report/compatibility.h"
#include "inspect/report/traits.h"

namespace tilework::inspect::audit {

struct Image {
  const Object* object = nullptr;
  std::vector<KernelEntry> entries;
  bool listed = true;  ///< False if it may have more kernels than those.
  Need need;

  bool is_machine_code() const { return is_compiled(object->kind); }
  bool is_link_input() const {
    return object->relocatable || object->kind == Kind::LtoIr || object->kind == Kind::Bitcode;
  }
};

/// Both are null where a kernel may be hidden.
struct KernelInImage {
  const KernelEntry* entry = nullptr;
  const Object* image = nullptr;
};

/// What gets one verdict for each card.
struct Library {
  std::string path;
  Text member;
};

/// A fatbin, a bundle, the offload binaries of one section, or a bare image.
struct Container {
  const FileReport* file = nullptr;
  const Object* object = nullptr;
  Text member;
  Text packed_file;  ///< The member of a package that is, or holds, `member`.
  std::optional<Vendor> vendor;
  std::vector<Image> images;
  /// One for each name in any image. If no name is known but some may be hidden, a null stands for
  /// them. Empty for a container that has only data or device functions.
  std::vector<KernelInImage> kernels;
  std::shared_ptr<const Library> library;
  bool is_link_input = false;
  /// The runtime loads it on any card. Any other container is loaded when the host code chooses.
  bool is_registered = false;
  bool is_vendors = false;
  /// For a file of PTX beside a cubin of the same name. Triton keeps such PTX, and never loads it.
  enum class Companion : std::uint8_t { None, Fallback, Unused } companion = Companion::None;

  /// Whether a driver would be asked to launch something from it.
  bool is_launched() const {
    return !is_link_input && !kernels.empty() && vendor && companion != Companion::Unused;
  }
  bool has_one_architecture() const;
};

/// An entry of a bundle in SPIR that is not AMD's, such as SYCL's for Intel.
bool is_for_another_vendor(const Object& object);

/// A file's kernels are its own, or else in the table.
std::vector<Container> containers_of(std::span<const FileReport> files,
                                     KernelTable* table = nullptr);

/// A finding about the container, or about one of its kernels.
Finding finding_in(const Container& container, KernelInImage kernel, Check check);

}  // namespace tilework::inspect::audit
