// Reads files into the pieces that a size report is made from.
#include "tilework/size.h"

#include <algorithm>

#include "inspect/analyses/size/accounts.h"
#include "inspect/analyses/size/compress_modes.h"
#include "inspect/analyses/size/savings.h"
#include "inspect/formats/nvidia/fatbin.h"
#include "inspect/report/messages.h"
#include "support/error.h"
#include "support/memory.h"
#include "support/unicode.h"
#include "tilework/saved.h"

namespace tilework::inspect {
namespace {

class Measurement {
 public:
  Measurement(const Options& options, const SizeOptions& asked,
              std::optional<Recompressor> recompressor)
      : options_(options), asked_(asked), recompressor_(std::move(recompressor)) {
    options_.kernels = options_.fingerprints = true;
  }

  SizeReport run(Paths paths) {
    Visitor visitor{.prepare = std::bind_front(&Measurement::prepare, this),
                    .end = std::bind_front(&Measurement::end_file, this)};
    if (asked_.keep_kernels) {
      visitor.kernels = [&](std::vector<Kernel>&& kernels) {
        std::ranges::move(kernels, std::back_inserter(kernels_));
      };
    }
    visit_files(paths, options_, visitor);
    report_.targets = find_target_savings(report_.files, *pieces_);
    report_.duplicates = find_duplicates(copies_, *pieces_);
    report_.equal_code = find_equal_code(copies_, *pieces_);
    report_.leftovers = find_leftovers(*pieces_);
    if (recompressor_) report_.compress_modes = recompressor_->results();
    report_.recompression = asked_.compress_modes;
    report_.pieces = pieces_;
    return std::move(report_);
  }

 private:
  std::function<void()> prepare(const Object& object, std::string_view bytes,
                                std::span<const Kernel> kernels) {
    std::vector<Share> shares = dissect(object, bytes, kernels, options_);
    const std::size_t file = report_.files.size();
    const std::optional<Recompressor::CodecSizes> tried =
        recompressor_ ? recompressor_->try_codecs(file, object, bytes) : std::nullopt;
    std::vector<std::tuple<std::string, std::string, Count>> names;
    names.reserve(kernels.size());
    for (const Kernel& kernel : kernels)
      names.emplace_back(kernel.name, kernel.id, kernel.fingerprint);
    return [this, file, tried, id = object.id, target = object.target, kind = object.kind,
            relocatable = object.relocatable, shares = std::move(shares),
            names = std::move(names)]() mutable {
      Opened& opened = opened_[id];
      opened.shares = std::move(shares);
      if (tried) tried_.emplace(id, *tried);
      first_copies_.emplace_back(&opened, copies_.size());
      const std::uint32_t target_number = target ? pieces_->places.number(*target) : Names::none;
      for (auto& [name, kernel_id, fingerprint] : names) {
        opened.kernel_names.push_back(pieces_->kernels.number(name));
        copies_.push_back({opened.kernel_names.back(), target_number, kind, relocatable,
                           fingerprint, file, std::move(kernel_id)});
      }
    };
  }

  void end_file(FileReport&& file) {
    account_for(file, opened_, *pieces_);
    for (const auto& [opened, first_copy] : first_copies_) {
      for (std::size_t i = 0; i < opened->shares.size(); ++i) {
        if (opened->shares[i].kernel == Share::no_kernel) continue;
        Copy& copy = copies_[first_copy + opened->shares[i].kernel];
        if (copy.piece_count++ == 0) copy.first_piece = opened->first_piece + i;
      }
    }
    for (const Object& object : file.objects) {
      if (const auto tried = tried_.find(object.id); tried != tried_.end())
        recompressor_->add(object, tried->second, present_size(object));
    }
    file.kernels = std::exchange(kernels_, {});
    report_.files.push_back(std::move(file));
    opened_.clear();
    tried_.clear();
    first_copies_.clear();
  }

  /// With its padding. In a group that nvcc's --concat compressed, that is its share of the group.
  std::uint64_t present_size(const Object& object) const {
    const bool is_grouped = object.metadata_location->container_id != object.location.container_id;
    if (!is_grouped) return round_up(object.location.size, fatbin_alignment);
    const Opened& opened = opened_.at(object.id);
    std::uint64_t size = 0;
    for (const Piece& piece :
         std::span(pieces_->all()).subspan(opened.first_piece, opened.shares.size()))
      size += piece.unpacked;
    return size;
  }

  Options options_;
  const SizeOptions& asked_;
  std::optional<Recompressor> recompressor_;
  SizeReport report_;
  std::shared_ptr<Pieces> pieces_ = std::make_shared<Pieces>();
  std::vector<Copy> copies_;
  // Of the file being read.
  std::unordered_map<std::string, Opened> opened_;
  std::unordered_map<std::string, Recompressor::CodecSizes> tried_;
  std::vector<std::pair<const Opened*, std::size_t>> first_copies_;
  std::vector<Kernel> kernels_;
};

}  // namespace

Sizes& Sizes::operator+=(const Sizes& more) {
  return *this = {stored + more.stored, unpacked + more.unpacked, decoded + more.decoded,
                  stored_estimated || more.stored_estimated,
                  unpacked_estimated || more.unpacked_estimated};
}

Sizes SizeReport::duplicated() const {
  Sizes sum;
  for (const Duplicate& duplicate : duplicates) sum += duplicate.saving;
  return sum;
}

Recompression recompression_named(std::string_view word) {
  if (word == "sample" || word == "all")
    return word == "all" ? Recompression::All : Recompression::Sample;
  refuse("the compress modes are tried on 'sample' or 'all', and not on '{}'", escaped(word));
}

SizeReport measure_size(Paths paths, const Options& options, const SizeOptions& asked) {
  const Filter& filter = options.filter;
  if (filter.name || !filter.targets.empty() || !filter.kinds.empty() || !filter.ids.empty() ||
      options.functions)
    refuse("size accounts for every byte, so it takes no filter");
  bool can_reread = true;
  for (const std::filesystem::path& path : paths) {
    std::error_code ignored;
    can_reread &= !std::filesystem::is_other(path, ignored);
    if (is_saved_report(path)) fail_in_file(path, "this is JSON, but size needs the binary itself");
  }
  std::optional<Recompressor> recompressor;
  if (asked.compress_modes == Recompression::Sample && can_reread) {
    Options inventory = options;
    inventory.kernels = false;
    recompressor.emplace(read_files(paths, inventory));
  } else if (asked.compress_modes != Recompression::None) {
    recompressor.emplace(std::span<const FileReport>());
  }
  return Measurement(options, asked, std::move(recompressor)).run(paths);
}

}  // namespace tilework::inspect
