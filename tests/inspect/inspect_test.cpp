#include "tilework/inspect.h"

#include <gtest/gtest.h>

#include "inspect/report/order.h"
#include "support/files.h"
#include "support/unicode.h"
#include "tilework/diff.h"

namespace tilework::inspect {
namespace {

constexpr std::string_view ptx =
    ".version 8.0 .target sm_90a\n.entry add(.param .u32 n, .param .u64 data) { .shared .f32 s[8]; "
    "}";

TEST(Inspect, ReadsBytesAndOutlivesThem) {
  const FileReport file = read_bytes(std::string(ptx), {.kernels = true});
  ASSERT_EQ(file.kernels.size(), 1U);
  const Kernel& kernel = file.kernels[0];
  EXPECT_EQ(kernel.target, "sm_90a");
  EXPECT_EQ(kernel.parameters.at(1).offset, 8U);
  EXPECT_EQ(kernel.shared_bytes, 32U);
  EXPECT_EQ(ptx.substr(kernel.source("shared")->offset, kernel.source("shared")->size),
            ".shared .f32 s[8];");
  EXPECT_EQ(kernel.source("private"), nullptr);
  EXPECT_TRUE(read_bytes(ptx).kernels.empty());
}

TEST(Inspect, ReportsABadFileAndThrowsForABadRequest) {
  const TemporaryFolder folder;
  const std::vector paths{folder.path() / "absent", folder.path() / "k"};
  write_file(paths[1], ptx);
  const std::vector<FileReport> files = read_files(paths, {.kernels = true});
  ASSERT_EQ(files.size(), 2U);
  EXPECT_EQ(files[0].errors.size(), 1U);
  EXPECT_EQ(files[0].coverage, Coverage::Partial);
  EXPECT_EQ(files[1].kernels.size(), 1U);
  EXPECT_THROW(read_files(paths, {.filter = {.name = "("}}), Error);
}

TEST(Inspect, PassesOnWhatAVisitorThrows) {
  const TemporaryFolder folder;
  const std::vector paths{folder.path() / "k"};
  write_file(paths[0], ptx);
  const Visitor visitor{.kernels = [](std::vector<Kernel>&&) { throw Error("stop"); }};
  EXPECT_THROW(visit_files(paths, {.kernels = true}, visitor), Error);
}

TEST(Diff, FailsOverPartOfTheCodeUnlessThatIsAllowed) {
  const FileReport code = read_bytes(ptx, {.kernels = true});
  const FileReport thin = read_bytes("!<thin>\n", {.kernels = true});
  EXPECT_FALSE(diff_reports({code}, {code}).outcome.failed);
  EXPECT_TRUE(diff_reports({code}, {code, thin}).outcome.failed);
  EXPECT_TRUE(diff_reports({}, {code}).outcome.failed);
  EXPECT_FALSE(diff_reports({code}, {code, thin}, {}, {.allow_partial = true}).outcome.failed);
}

TEST(Demangle, ReadsLongNames) {
  const std::string word(3000, 'k');
  EXPECT_EQ(demangle("_Z3000" + word + "IiEvT_"), word + "<int>(int)");
  EXPECT_EQ(demangle("_Z"), "_Z");
  EXPECT_EQ(demangle("i"), "i");
}

TEST(Demangle, LeavesANameThatWouldExplodeOrNestTooDeep) {
  std::string doubling = "_Z1f1AIiE";
  for (const char previous : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXY")) {
    doubling += {'S', '_', 'I', 'S', previous, '_', 'S', previous, '_', 'E'};
  }
  EXPECT_EQ(demangle(doubling), doubling);
  const std::string deep = "_Z1f" + std::string(16000, 'P') + "i";
  EXPECT_EQ(demangle(deep), deep);
}

TEST(NaturalOrder, ComparesNumbersByValue) {
  const std::vector<std::string_view> ordered{"",       "1.2",     "1.10",    "1.10.1", "2",
                                              "gfx90a", "gfx906",  "gfx1030", "sm_90",  "sm_90a",
                                              "sm_100", "sm_100f", "sm_120"};
  for (std::size_t i = 0; i < ordered.size(); ++i) {
    for (std::size_t j = 0; j < ordered.size(); ++j)
      EXPECT_EQ(natural_less(ordered[i], ordered[j]), i < j) << i << ' ' << j;
  }
}

TEST(Unicode, EscapesAndShortens) {
  EXPECT_EQ(escaped("é\x1b\xff\xc2\x9b"), "é\\x1b\\xff\\xc2\\x9b");
  EXPECT_EQ(display_width("a名"), 3U);
  for (std::size_t columns = 4; columns < 20; ++columns) {
    const std::string cut = shortened("名a名名b名名名c名名名", columns);
    EXPECT_TRUE(is_utf8(cut));
    EXPECT_LE(display_width(cut), columns);
  }
}

}  // namespace
}  // namespace tilework::inspect
