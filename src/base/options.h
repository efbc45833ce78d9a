// The MEMWATCH_* variables. One table drives parsing, `memwatch --help` and docs/options.md.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/formats.h"
#include "base/space.h"
#include "base/text_buffer.h"

namespace memwatch {

inline constexpr std::uint64_t kMaxDepth = 256;
inline constexpr std::uint64_t kNever = UINT64_MAX;

// Set by the root of a run for its descendants; not an option.
inline constexpr std::string_view kRunVariable = "MEMWATCH_RUN";

enum class Summary : std::uint8_t { kOff, kRun, kEach };

// A size, or a share of something else. At most one of the two is not 0.
struct Amount {
  std::uint64_t bytes = 0;
  double share = 0;
};

// The most that a run may use and still pass; kNever for what it does not name.
struct Budget {
  Budget() { peaks.fill(kNever); }

  PerSpaceKind peaks{};  // For "cuda", on each device.
  std::uint64_t rss = kNever;
  std::uint64_t live = kNever;
  std::uint64_t allocations = kNever;
};

// The live bytes above which allocations are refused; 0 for no limit.
struct RehearsedLimit {
  std::uint64_t heap = 0;
  std::uint64_t cuda = 0;
};

// The defaults are in the table. Paths point into the environment, and are empty when off.
struct Options {
  std::uint64_t top = 0;
  bool top_is_set = false;
  std::uint64_t min_bytes = 0;
  std::uint64_t min_peak = 0;
  std::uint64_t large = 0;
  std::uint64_t warn_at_bytes = 0;  // At most one of these two is not 0.
  double warn_at_share = 0;
  std::uint64_t max_reports = 0;
  std::uint64_t depth = 0;
  Summary summary = Summary::kOff;
  bool cuda = false;
  bool python = false;
  std::array<std::string_view, kFormats.size()> paths;
  std::uint64_t sample = 0;  // Bytes between stacks; 0 records every stack.
  RehearsedLimit limit;
  std::string_view budget_text;  // As typed, even if it could not be read.
  std::optional<Budget> budget;
  std::string_view baseline;
  Amount tolerance;
  std::uint64_t exit_code = 0;

  [[nodiscard]] std::string_view path_of(Format format) const {
    return paths[static_cast<std::size_t>(format)];
  }

  [[nodiscard]] bool has_gate() const { return !budget_text.empty() || !baseline.empty(); }

  // Tells one gate from another; 0 when there is none.
  [[nodiscard]] std::uint64_t gate_digest() const;

  // Of the output paths; 0 when none is set.
  [[nodiscard]] std::uint64_t files_digest() const;

  // Counted apart from diagnoses, so that neither crowds out the other.
  [[nodiscard]] std::uint64_t max_large_reports() const {
    return max_reports > 20 ? max_reports : 20;
  }
};

struct OptionSpec {
  std::string_view name;
  std::string_view default_value;
  std::string_view meaning;
  std::string_view expected;  // Completes "... is not".
  bool (*parse)(std::string_view value, Options& options);
  std::string_view if_bad = {};  // What a bad value leads to, where that is not the default.
};

std::span<const OptionSpec> option_table();

// A bad value keeps its default. It, or an unknown name, adds one line to `complaints`.
Options read_options(const char* const* environment, TextWriter* complaints = nullptr);

// The value without surrounding space; empty when unset. Shells define their own getenv.
std::string_view find_variable(const char* const* environment, std::string_view name);

}  // namespace memwatch
