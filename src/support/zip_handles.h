// minizip's open archives, which close themselves.
#pragma once

#include <minizip/unzip.h>
#include <minizip/zip.h>

#include <memory>

namespace tilework {

struct ZipReaderCloser {
  void operator()(void* zip) const { unzClose(zip); }
};
struct ZipWriterCloser {
  void operator()(void* zip) const { zipClose(zip, nullptr); }
};
using ZipReader = std::unique_ptr<void, ZipReaderCloser>;
using ZipWriter = std::unique_ptr<void, ZipWriterCloser>;

}  // namespace tilework
