// NumPy's .npz format: a zip archive of .npy files.
#include <algorithm>

#include "support/error.h"
#include "support/files.h"
#include "support/input_file.h"
#include "support/npy.h"
#include "support/unicode.h"
#include "support/zip_handles.h"

namespace tilework {
namespace {

constexpr std::string_view member_suffix = ".npy";
constexpr std::size_t max_transfer = std::size_t{1} << 30;  // minizip counts bytes in an int.

std::string member_name(unzFile zip, const std::filesystem::path& path) {
  std::string name(UINT16_MAX, '\0');
  unz_file_info64 info{};
  if (unzGetCurrentFileInfo64(zip, &info, name.data(), name.size(), nullptr, 0, nullptr, 0) !=
      UNZ_OK) {
    fail_in_file(path, "the archive's directory is damaged");
  }
  name.resize(info.size_filename);
  return name;
}

/// Of the member that is open. `origin` must outlive the result.
ReadBytes member_bytes(unzFile zip, const std::string& origin) {
  return [zip, &origin](std::span<std::byte> into) {
    std::size_t total = 0;
    while (total < into.size()) {
      const auto size = static_cast<unsigned>(std::min(into.size() - total, max_transfer));
      const int count = unzReadCurrentFile(zip, into.data() + total, size);
      if (count < 0) fail_in_file(origin, "the compressed data is damaged");
      if (count == 0) break;
      total += static_cast<std::size_t>(count);
    }
    return total;
  };
}

Array read_member(unzFile zip, const std::string& origin, NpyTypes types) {
  if (unzOpenCurrentFile(zip) != UNZ_OK) {
    fail_in_file(origin, "this member is damaged, or is neither stored nor deflated");
  }
  Array array = read_npy(member_bytes(zip, origin), origin, types);
  if (unzCloseCurrentFile(zip) != UNZ_OK) fail_in_file(origin, "the data fails its checksum");
  return array;
}

std::optional<Shape> read_member_shape(unzFile zip, const std::string& origin) {
  unz_file_info64 info{};
  if (unzGetCurrentFileInfo64(zip, &info, nullptr, 0, nullptr, 0, nullptr, 0) != UNZ_OK ||
      unzOpenCurrentFile(zip) != UNZ_OK) {
    return std::nullopt;
  }
  std::optional<Shape> shape =
      read_npy_shape(member_bytes(zip, origin), origin, info.uncompressed_size);
  unzCloseCurrentFile(zip);
  return shape;
}

ArchiveContents read_archive(const std::filesystem::path& path, std::string_view magic,
                             NpyTypes types, const MemberFilter& is_wanted) {
  const ZipReader zip(unzOpen64(path.c_str()));
  unz_global_info64 info{};
  if (!zip || unzGetGlobalInfo64(zip.get(), &info) != UNZ_OK) {
    fail_in_file(path, magic.starts_with(zip_magic) ? "this archive is damaged or cut short"
                                                    : "this is not a NumPy .npz file");
  }
  ArchiveContents contents;
  for (ZPOS64_T i = 0; i < info.number_entry; ++i) {
    if (i > 0 && unzGoToNextFile(zip.get()) != UNZ_OK) {
      fail_in_file(path, "the archive's directory is damaged");
    }
    std::string name = member_name(zip.get(), path);
    const std::string origin = text("{}({})", path.string(), name);
    if (name.ends_with(member_suffix)) name.resize(name.size() - member_suffix.size());
    if (!is_wanted(name)) {
      contents.skipped.emplace(name, read_member_shape(zip.get(), origin));
    } else if (!contents.arrays.emplace(name, read_member(zip.get(), origin, types)).second) {
      fail_in_file(origin, "the archive has two members of this name");
    }
  }
  return contents;
}

bool write_bytes(zipFile zip, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::size_t size = std::min(bytes.size(), max_transfer);
    if (zipWriteInFileInZip(zip, bytes.data(), static_cast<unsigned>(size)) != ZIP_OK) return false;
    bytes = bytes.subspan(size);
  }
  return true;
}

bool write_member(zipFile zip, const std::string& name, const Array& array) {
  constexpr int stored = 0;
  constexpr unsigned utf8_name = 1U << 11U;
  zip_fileinfo info{};  // A fixed date keeps the output reproducible.
  info.tmz_date.tm_mday = 1;
  info.tmz_date.tm_year = 1980;
  const std::string header = npy_header(array);
  const int zip64 = array.bytes().size() >= max_transfer ? 1 : 0;
  return zipOpenNewFileInZip4_64(zip, name.c_str(), &info, nullptr, 0, nullptr, 0, nullptr, stored,
                                 0, 0, 0, 0, 0, nullptr, 0, 0, utf8_name, zip64) == ZIP_OK &&
         write_bytes(zip, std::as_bytes(std::span(header))) && write_bytes(zip, array.bytes()) &&
         zipCloseFileInZip(zip) == ZIP_OK;
}

}  // namespace

Arrays load_npz(const std::filesystem::path& path) {
  return load_npz_members(path, NpyTypes::NumPy, [](const std::string&) { return true; }).arrays;
}

ArchiveContents load_npz_members(const std::filesystem::path& path, NpyTypes types,
                                 const MemberFilter& is_wanted) {
  std::string magic(npy_magic.size(), '\0');
  InputFile file(path);
  file.read(magic.data(), magic.size());
  if (magic == npy_magic) {
    fail_in_file(path, "this is a single array; say which input it is, as NAME=" + path.string());
  }
  // minizip opens the file for itself.
  try {
    ArchiveContents contents = read_archive(path, magic, types, is_wanted);
    file.require_unchanged();
    return contents;
  } catch (const Error&) {
    file.require_unchanged();  // That would be the cause.
    throw;
  }
}

void save_npz(const std::filesystem::path& path, const Arrays& arrays) {
  PendingFile pending(path);
  ZipWriter zip(zipOpen64(pending.path().c_str(), APPEND_STATUS_CREATE));
  if (!zip) pending.fail_to_write();
  for (const auto& [name, array] : arrays) {
    if (name.find('\0') != std::string::npos || name.size() + member_suffix.size() > UINT16_MAX)
      fail_in_file(path, text("an archive cannot hold the name {}", excerpt_of(name)));
    const Array saved = is_numpy_type(array.type()) ? array : array.converted(DType::F32);
    if (!write_member(zip.get(), name + std::string(member_suffix), saved)) pending.fail_to_write();
  }
  if (zipClose(zip.release(), nullptr) != ZIP_OK) pending.fail_to_write();
  pending.commit();
}

}  // namespace tilework
