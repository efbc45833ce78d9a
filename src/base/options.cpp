#include "base/options.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/hash.h"
#include "base/size_list.h"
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

std::optional<Amount> parse_amount(std::string_view value) {
  if (value == "0") return Amount{};
  if (value.ends_with('%')) {
    // With "MB" after it, parse_size keeps six decimals of a percentage.
    TextBuffer<32> percent;
    percent << trimmed({value.data(), value.size() - 1}) << "MB";
    const auto millionths = parse_size(percent.view());
    if (!millionths) return std::nullopt;
    return Amount{0, static_cast<double>(*millionths) / 1e8};
  }
  // A bare 90 or 0.9 is surely meant as a share, and as bytes would be passed at once.
  const auto bytes = parse_size(value);
  if (!bytes || *bytes < kKiB) return std::nullopt;
  return Amount{*bytes, 0};
}

bool read_warn_at(std::string_view value, Options& options) {
  const auto amount = is_off(value) ? Amount{} : parse_amount(value);
  if (!amount || amount->share > 1) return false;
  options.warn_at_bytes = amount->bytes;
  options.warn_at_share = amount->share;
  return true;
}

bool read_tolerance(std::string_view value, Options& options) {
  const auto amount = parse_amount(value);
  if (amount) options.tolerance = *amount;
  return amount.has_value();
}

bool read_sample(std::string_view value, Options& options) {
  constexpr std::uint64_t kUsualInterval = 512 * kKiB;
  const auto bytes = is_on(value) ? kUsualInterval : is_off(value) ? 0 : parse_size(value);
  if (bytes) options.sample = *bytes;
  return bytes.has_value();
}

bool read_budget(std::string_view value, Options& options) {
  if (is_off(value)) return true;
  options.budget_text = value;
  Budget budget;
  std::array<ListEntry, kSpaceKinds.size() + 3> entries{};
  auto* end = entries.begin();
  for (const SpaceKind& kind : kSpaceKinds) {
    if (kind.location != Location::kCache)
      *end++ = {kind.name, &budget.peaks[kind_index(kind.first)]};
  }
  *end++ = {"rss", &budget.rss};
  *end++ = {"live", &budget.live};
  *end++ = {"allocations", &budget.allocations, parse_count};
  if (parse_list(value, {entries.begin(), end})) options.budget = budget;
  return options.budget.has_value();
}

bool read_limit(std::string_view value, Options& options) {
  RehearsedLimit limit;
  // "cuda=0" asks for no memory at all, and a stored 0 means no limit.
  const auto parse = [](std::string_view text) {
    const auto bytes = parse_size(text);
    return bytes == 0U ? 1 : bytes;
  };
  const std::array entries = {ListEntry{"heap", &limit.heap, parse},
                              ListEntry{"cuda", &limit.cuda, parse}};
  if (!is_off(value) && value != "0" && !parse_list(value, entries)) return false;
  options.limit = limit;
  return true;
}

// A word that switches other options is never taken for a file's name.
bool read_path(std::string_view value, std::string_view& path) {
  if (is_on(value)) return false;
  path = is_off(value) || value == "0" ? std::string_view() : value;
  return true;
}

bool read_baseline(std::string_view value, Options& options) {
  options.baseline = is_off(value) ? std::string_view() : value;
  return true;
}

template <std::size_t Index>
constexpr OptionSpec output_option() {
  constexpr bool kIsLog = kFormats[Index].format == Format::kText;
  return {kFormats[Index].variable, kIsLog ? "stderr" : "off", kFormats[Index].meaning,
          "a file's name such as ./report", [](std::string_view value, Options& options) {
            return read_path(kIsLog && value == "stderr" ? "off" : value, options.paths[Index]);
          }};
}

constexpr std::string_view kSize = "a size such as 1048576, 512MiB or 1.5GB";
constexpr std::string_view kUpToTenThousand = "a whole number from 0 to 10000";

template <std::size_t... FormatIndex>
constexpr auto make_table(std::index_sequence<FormatIndex...> /*formats*/) {
  return std::array{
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
      output_option<FormatIndex>()...,
      OptionSpec{
          "MEMWATCH_BUDGET", "none", "Fail the run above these: heap=2GiB,cuda=10GiB",
          "a list such as heap=2GiB,cuda=10GiB that names heap, mapped, pinned, managed, cuda, "
          "rss, live or allocations, once each",
          read_budget, "the run will fail"},
      OptionSpec{"MEMWATCH_BASELINE", "none", "Fail the run when a peak grew against this report",
                 "a path", read_baseline},
      OptionSpec{"MEMWATCH_TOLERANCE", "5%", "Growth against the baseline that still passes",
                 "a share such as 5% or a size such as 10MiB", read_tolerance},
      OptionSpec{"MEMWATCH_EXIT_CODE", "86", "Status of a run that succeeded but failed the gate",
                 "a whole number from 0 to 255", read_count<&Options::exit_code, 0, 255>},
      OptionSpec{"MEMWATCH_LIMIT", "none", "Refuse allocations above these: heap=512MiB,cuda=8GiB",
                 "a list such as heap=512MiB,cuda=8GiB", read_limit},
      OptionSpec{"MEMWATCH_SAMPLE", "off", "Record a stack about once per this many bytes",
                 "on, off or a size such as 512KiB", read_sample},
      OptionSpec{"MEMWATCH_DEPTH", "64", "Native frames per stack", "a whole number from 1 to 256",
                 read_count<&Options::depth, 1, kMaxDepth>},
      OptionSpec{"MEMWATCH_CUDA", "on", "off: leave CUDA alone", "on or off",
                 read_switch<&Options::cuda>},
      OptionSpec{"MEMWATCH_PYTHON", "on", "off: native frames only", "on or off",
                 read_switch<&Options::python>},
  };
}
constexpr std::array kTable = make_table(std::make_index_sequence<kFormats.size()>());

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

// 0 when all are empty.
std::uint64_t digest_of(std::span<const std::string_view> texts) {
  std::uint64_t digest = 0;
  for (const std::string_view text : texts) {
    for (const char character : text) digest = hash_step(digest, character);
  }
  return digest;
}

}  // namespace

std::uint64_t Options::gate_digest() const {
  const std::uint64_t digest = digest_of(std::array{budget_text, baseline});
  if (baseline.empty()) return digest;
  return hash_step(hash_step(digest, tolerance.bytes),
                   std::bit_cast<std::uint64_t>(tolerance.share));
}

std::uint64_t Options::files_digest() const { return digest_of(paths); }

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
                  << option->expected << "; ";
      if (option->if_bad.empty()) *complaints << "using " << option->default_value;
      *complaints << option->if_bad << '\n';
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
