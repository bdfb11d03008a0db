#include "cli/command_line.h"

int main(int argc, char** argv) { return tilework::cli::run_command_line(argc, argv); }
