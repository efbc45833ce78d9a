// What the names in a command line say about the values that follow them.
#pragma once

#include <cstdint>
#include <string_view>

namespace memwatch::report {

// How much of a value may be shown. Each allows all that those before it do.
enum class Trust : std::uint8_t {
  kNone,      // Nothing.
  kDoubtful,  // Short numbers, file names and rooted paths.
  kUnknown,   // Numbers, paths, URLs, test selectors, and what is too short for a secret.
  kOperand,   // Words of letters, as subcommands and targets are.
  kHarmless,  // Any plain name.
};

// For a flag without its dashes, a variable or a key.
Trust trust_after(std::string_view name);

enum class Program : std::uint8_t {
  kOther,
  kWrapper,      // Runs the command that follows.
  kInterpreter,  // May be given code that is not a shell's.
  kTool,         // Builds or tests, and has no one-dash flag for a secret.
};
Program kind_of_program(std::string_view path);

}  // namespace memwatch::report
