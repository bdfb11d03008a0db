// The commands, with their arguments as command_line.cpp has parsed them. Failures throw Error.
#pragma once

#include "tilework/tilework.h"

namespace tilework::cli {

struct RunArguments {
  std::string program;
  std::vector<std::string> inputs;
  std::optional<std::string> output;
  std::string device = "cpu";
  bool check = false;
  std::optional<std::string> grid;
  std::optional<std::string> saved_variables;
  TosaTarget target;
  RunOptions options;
};

struct CompileArguments {
  std::string program;
  std::optional<std::string> output;
  std::optional<std::string> meta;
  std::optional<BasicStage> dump;
  bool ir = false;
  TosaTarget target;
  CompileOptions options;
  CoreMlOptions coreml;
};

struct InspectArguments {
  std::vector<std::filesystem::path> files;
  inspect::Options options;
  std::optional<inspect::View> view;
  inspect::Presentation presentation;
  std::string folder;
};

void run(RunArguments arguments);
void compile(CompileArguments arguments);
void show(const CompileArguments& arguments);
void inspect_files(InspectArguments arguments);
void extract(const InspectArguments& arguments);
void doctor();

}  // namespace tilework::cli
