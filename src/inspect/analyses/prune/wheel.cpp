#include "inspect/analyses/prune/wheel.h"

#include "inspect/analyses/prune/record.h"
#include "inspect/io/progress_counter.h"
#include "inspect/io/quota.h"
#include "inspect/report/places.h"
#include "support/input_file.h"
#include "support/unicode.h"
#include "support/zip_handles.h"

namespace tilework::inspect::pruning {
namespace {

constexpr unsigned piece_bytes = 1U << 20U;
constexpr uLong flag_encrypted = 0x1;
constexpr uLong flag_utf8 = 0x800;
/// Deflate may make a member a little larger, and the header's form must be chosen before that.
constexpr std::uint64_t most_without_zip64 = 0xF0000000;

struct Member {
  std::string name;
  unz_file_info64 header{};
  unz64_file_pos position{};
};

class WheelCopier {
 public:
  WheelCopier(Pruner& pruner, const std::filesystem::path& input,
              const std::filesystem::path& output, const std::filesystem::path& shown_output)
      : pruner_(pruner),
        input_(input),
        shown_output_(shown_output),
        file_(input),
        quota_(pruner.options(), file_.size().value_or(0)),
        reader_(unzOpen64(input.c_str())),
        writer_(zipOpen64(output.c_str(), APPEND_STATUS_CREATE)) {
    require_read(reader_ != nullptr, "its directory");
    require_written(writer_ != nullptr);
  }

  void run(const std::string& outer) {
    ProgressCounter progress(pruner_.options(), input_.native(), "pruning",
                             file_.size().value_or(0));
    std::vector<Member> last;
    for (Member& member : members()) {
      // A RECORD describes the others, so it waits for them.
      if (Records::is_record(member.name)) {
        last.push_back(std::move(member));
        continue;
      }
      if (const auto smaller = pruner_.prune(content_of(member), nested_path(outer, member.name))) {
        records_.add(member.name, *smaller);
        write(member, *smaller);
      } else {
        copy(member);
      }
      progress.advance(member.header.compressed_size);
    }
    for (const Member& member : last) {
      std::string record;
      quota_.check_in_memory(member.header.uncompressed_size, "the RECORD");
      read(member, false, [&](std::string_view piece) { record += piece; });
      write(member, Storage(records_.updated(member.name, record)));
    }
    file_.require_unchanged();
    require_written(zipClose(writer_.release(), nullptr) == ZIP_OK);
  }

 private:
  void require_read(bool done, std::string_view what) const {
    if (!done)
      fail_in_file(
          input_,
          text(
              "cannot read {}: it is damaged, encrypted, or compressed by other means than deflate",
              what));
  }
  void require_written(bool done) const {
    if (!done) fail_in_file(shown_output_, "cannot write this file: " + last_system_error());
  }

  std::vector<Member> members() {
    std::vector<Member> all;
    std::string name(UINT16_MAX + 1, '\0');
    int status = unzGoToFirstFile(reader_.get());
    for (; status == UNZ_OK; status = unzGoToNextFile(reader_.get())) {
      quota_.count_object();
      Member& member = all.emplace_back();
      require_read(unzGetCurrentFileInfo64(reader_.get(), &member.header, name.data(), UINT16_MAX,
                                           nullptr, 0, nullptr, 0) == UNZ_OK &&
                       unzGetFilePos64(reader_.get(), &member.position) == UNZ_OK,
                   "its directory");
      member.name = name.substr(0, member.header.size_filename);
    }
    require_read(status == UNZ_END_OF_LIST_OF_FILE, "its directory");
    return all;
  }

  void read(const Member& member, bool is_raw, const Write& take) {
    const std::string what = "its member " + excerpt_of(member.name);
    require_read((member.header.flag & flag_encrypted) == 0 &&
                     unzGoToFilePos64(reader_.get(), &member.position) == UNZ_OK &&
                     unzOpenCurrentFile2(reader_.get(), nullptr, nullptr, is_raw ? 1 : 0) == UNZ_OK,
                 what);
    char* buffer = scratch_.reserve(piece_bytes);
    std::uint64_t total = 0;
    for (int count = 0; (count = unzReadCurrentFile(reader_.get(), buffer, piece_bytes)) != 0;
         total += count) {
      quota_.check_interrupt();
      require_read(count > 0, what);
      take({buffer, static_cast<std::size_t>(count)});
    }
    require_read(
        unzCloseCurrentFile(reader_.get()) == UNZ_OK &&
            total == (is_raw ? member.header.compressed_size : member.header.uncompressed_size),
        what);
  }

  std::shared_ptr<Storage> content_of(const Member& member) {
    quota_.count_decoded(member.header.uncompressed_size);
    auto content = std::make_shared<Storage>();
    read(member, false, [&](std::string_view piece) { content->append(piece); });
    return content;
  }

  void open(const Member& member, bool is_raw) {
    const unz_file_info64& old = member.header;
    const zip_fileinfo facts{
        .dosDate = old.dosDate, .internal_fa = old.internal_fa, .external_fa = old.external_fa};
    const int level = old.compression_method == 0 ? Z_NO_COMPRESSION : Z_DEFAULT_COMPRESSION;
    require_written(
        zipOpenNewFileInZip4_64(writer_.get(), member.name.c_str(), &facts, nullptr, 0, nullptr, 0,
                                nullptr, static_cast<int>(old.compression_method), level,
                                is_raw ? 1 : 0, -MAX_WBITS, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY,
                                nullptr, 0, old.version, old.flag & flag_utf8,
                                old.uncompressed_size > most_without_zip64 ? 1 : 0) == ZIP_OK);
  }

  Write writing() {
    return [this](std::string_view piece) {
      quota_.check_interrupt();
      require_written(zipWriteInFileInZip(writer_.get(), piece.data(), piece.size()) == ZIP_OK);
    };
  }

  void copy(const Member& member) {
    open(member, true);
    read(member, true, writing());
    require_written(zipCloseFileInZipRaw64(writer_.get(), member.header.uncompressed_size,
                                           member.header.crc) == ZIP_OK);
  }

  void write(const Member& member, const Storage& content) {
    open(member, false);
    read_all(content, writing());
    require_written(zipCloseFileInZip(writer_.get()) == ZIP_OK);
  }

  Pruner& pruner_;
  const std::filesystem::path& input_;
  const std::filesystem::path& shown_output_;
  InputFile file_;
  Quota quota_;
  ZipReader reader_;
  ZipWriter writer_;
  Records records_;
  Scratch scratch_;
};

}  // namespace

void prune_wheel(Pruner& pruner, const std::filesystem::path& input, const std::string& name,
                 const std::filesystem::path& output, const std::filesystem::path& shown_output) {
  WheelCopier(pruner, input, output, shown_output).run(name);
}

}  // namespace tilework::inspect::pruning
