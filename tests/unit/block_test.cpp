#include "checker/block.h"

#include <gtest/gtest.h>

#include "lowered.h"

namespace tilework::checker {
namespace {

/// A launch of two blocks over one array, with none of BASIC's own run-time checks.
struct TwoBlocks {
  TwoBlocks(std::string_view source, std::int64_t elements)
      : program(lowered(source)),
        state{program.module,
              program.module.kernels[0],
              {2, 1, 1},
              {memory.add(Array(DType::I32, {elements}))},
              {},
              memory,
              [this](std::string_view text) { printed += text; }} {}

  ir::Program program;
  Memory memory;
  std::string printed;
  LaunchState state;
};

TEST(Block, WaitsForAnotherAndResumes) {
  TwoBlocks launch(R"(INPUT FLAG%(): DIM FLAG%(1)
      IF BID = 1 THEN FLAG%(0) = 7
      WHILE FLAG%(0) = 0: WEND
      PRINT BID; FLAG%(0))",
                   1);
  Block first(launch.state, 0);
  Block second(launch.state, 1);
  EXPECT_FALSE(first.resume(1000));
  while (!second.resume(1)) {
  }
  EXPECT_TRUE(first.resume(1000));
  EXPECT_EQ(launch.printed, "17\n07\n");
}

TEST(Block, FindsAccessesOutOfBoundsWithoutAsserts) {
  for (const char* source : {"INPUT A%(): DIM A%(4): A%(BID + 3) = 1",
                             "INPUT A%(): DIM A%(4): TILE A%(4): A%(BID) = 1"}) {
    TwoBlocks launch(source, 4);
    EXPECT_TRUE(Block(launch.state, 0).resume(1000));
    EXPECT_THROW(Block(launch.state, 1).resume(1000), Error);
  }
}

}  // namespace
}  // namespace tilework::checker
