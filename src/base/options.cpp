#include "base/options.h"

#include <algorithm>
#include <array>

#include "base/hash.h"
#include "base/units.h"

namespace memwatch {
namespace {

constexpr std::string_view kPrefix = "MEMWATCH_";
constexpr std::size_t kLongestQuote = 60;

bool is_one_of(std::string_view value, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return equals_ignoring_case(value, word); });
}

bool is_on(std::string_view value) { return is_one_of(value, {"on", "yes", "true", "1"}); }
bool is_off(std::string_view value) { return is_one_of(value, {"off", "no", "false", "none"}); }

template <std::uint64_t Options::* Field, std::uint64_t Least, std::uint64_t Most>
bool read_count(std::string_view value, Options& options) {
  const auto count = parse_count(value);
  if (!count || *count < Least || *count > Most) return false;
  options.*Field = *count;
  return true;
}

template <std::uint64_t Options::* Field>
bool read_size(std::string_view value, Options& options) {
  const auto bytes = parse_size(value);
  if (bytes) options.*Field = *bytes;
  return bytes.has_value();
}

bool read_large(std::string_view value, Options& options) {
  const auto bytes = is_off(value) ? std::optional<std::uint64_t>(0) : parse_size(value);
  if (bytes) options.large = *bytes == 0 ? kNever : *bytes;
  return bytes.has_value();
}

template <bool Options::* Field>
bool read_switch(std::string_view value, Options& options) {
  const bool on = is_on(value);
  if (!on && !is_off(value) && value != "0") return false;
  options.*Field = on;
  return true;
}

bool read_summary(std::string_view value, Options& options) {
  if (is_on(value) || equals_ignoring_case(value, "run")) {
    options.summary = Summary::kRun;
  } else if (equals_ignoring_case(value, "each")) {
    options.summary = Summary::kEach;
  } else if (is_off(value) || value == "0") {
    options.summary = Summary::kOff;
  } else {
    return false;
  }
  return true;
}

bool read_warn_at(std::string_view value, Options& options) {
  const bool is_share = value.ends_with('%');
  // With "k" after it, parse_size keeps ten bits of a percentage's fraction.
  TextBuffer<32> percent;
  percent << trimmed({value.data(), value.size() - 1}) << 'k';
  const auto amount = is_off(value) ? std::optional<std::uint64_t>(0)
                                    : parse_size(is_share ? percent.view() : value);
  // A bare 90 or 0.9 is surely meant as a share, and as bytes would warn at once.
  if (!amount ||
      (is_share ? *amount > 100 * kKiB : *amount < kKiB && value != "0" && !is_off(value)))
    return false;
  options.warn_at_bytes = is_share ? 0 : *amount;
  options.warn_at_share = is_share ? static_cast<double>(*amount) / (100 * kKiB) : 0;
  return true;
}

bool read_log(std::string_view value, Options& options) {
  options.log = value == "stderr" ? std::string_view() : value;
  return true;
}

bool read_json(std::string_view value, Options& options) {
  options.json = is_off(value) ? std::string_view() : value;
  return true;
}

constexpr std::string_view kSize = "a size such as 1048576, 512MiB or 1.5GB";
constexpr std::string_view kUpToTenThousand = "a whole number from 0 to 10000";

constexpr std::array kTable = {
    OptionSpec{"MEMWATCH_TOP", "10", "Call sites listed", kUpToTenThousand,
               read_count<&Options::top, 0, 10'000>},
    OptionSpec{"MEMWATCH_MIN_BYTES", "0", "Hide call sites smaller than this", kSize,
               read_size<&Options::min_bytes>},
    OptionSpec{"MEMWATCH_MIN_PEAK", "0", "No summary for a clean run whose peak is below this",
               kSize, read_size<&Options::min_peak>},
    OptionSpec{"MEMWATCH_LARGE", "off", "Report, as it happens, an allocation at least this big",
               kSize, read_large},
    OptionSpec{"MEMWATCH_WARN_AT", "90%",
               "Print the holders once past this size, or share of a limit",
               "a share such as 90% or a size such as 2GiB", read_warn_at},
    OptionSpec{"MEMWATCH_MAX_REPORTS", "3",
               "Diagnoses printed as they happen; later ones are counted", kUpToTenThousand,
               read_count<&Options::max_reports, 0, 10'000>},
    OptionSpec{"MEMWATCH_SUMMARY", "run", "run: one summary; each: one per process; off: none",
               "run, each or off", read_summary},
    OptionSpec{"MEMWATCH_LOG", "stderr", "File for the text, appended to", "a path", read_log},
    OptionSpec{"MEMWATCH_JSON", "off", "Also write the report to this file as JSON", "a path",
               read_json},
    OptionSpec{"MEMWATCH_DEPTH", "64", "Native frames per stack", "a whole number from 1 to 256",
               read_count<&Options::depth, 1, kMaxDepth>},
    OptionSpec{"MEMWATCH_CUDA", "on", "off: leave CUDA alone", "on or off",
               read_switch<&Options::cuda>},
    OptionSpec{"MEMWATCH_PYTHON", "on", "off: native frames only", "on or off",
               read_switch<&Options::python>},
};

struct Variable {
  std::string_view name;
  std::string_view value;
};

Variable split_entry(std::string_view entry) {
  const std::string_view name(entry.data(), std::min(entry.find('='), entry.size()));
  entry.remove_prefix(std::min(name.size() + 1, entry.size()));
  return {name, trimmed(entry)};
}

// Docker's env files keep the quotes that a shell would remove.
std::string_view unquoted(std::string_view value) {
  const bool quoted = value.size() >= 2 && value.front() == value.back() &&
                      (value.front() == '"' || value.front() == '\'');
  return quoted ? trimmed({value.data() + 1, value.size() - 2}) : value;
}

Printable quote(std::string_view text) {
  return {{text.data(), std::min(text.size(), kLongestQuote)}};
}

void complain_of_name(std::string_view name, TextWriter& out) {
  out << "memwatch: " << quote(name) << " is not an option and is ignored; the options are "
      << kTable[0].name;
  for (const OptionSpec& option : std::span(kTable).subspan(1)) {
    std::string_view suffix = option.name;
    suffix.remove_prefix(kPrefix.size() - 1);
    out << ", " << suffix;
  }
  out << '\n';
}

}  // namespace

std::uint64_t Options::files_digest() const {
  std::uint64_t digest = 0;
  for (const std::string_view path : {log, json}) {
    for (const char character : path) digest = hash_step(digest, character);
  }
  return digest;
}

std::span<const OptionSpec> option_table() { return kTable; }

Options read_options(const char* const* environment, TextWriter* complaints) {
  Options options;
  for (const OptionSpec& option : kTable) option.parse(option.default_value, options);

  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (!std::string_view(*environment).starts_with(kPrefix)) continue;
    const auto [name, raw_value] = split_entry(*environment);
    const std::string_view value = unquoted(raw_value);
    if (name == kRunVariable || value.empty()) continue;

    options.top_is_set |= name == "MEMWATCH_TOP";
    const auto* option = std::ranges::find(kTable, name, &OptionSpec::name);
    if (option == kTable.end()) {
      if (complaints != nullptr) complain_of_name(name, *complaints);
    } else if (!option->parse(value, options) && complaints != nullptr) {
      *complaints << "memwatch: " << name << "=\"" << quote(value) << "\" is not "
                  << option->expected << "; using " << option->default_value << '\n';
    }
  }
  return options;
}

std::string_view find_variable(const char* const* environment, std::string_view name) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const Variable variable = split_entry(*environment);
    if (variable.name == name) return variable.value;
  }
  return {};
}

}  // namespace memwatch
