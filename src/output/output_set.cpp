#include "output/output_set.h"

#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "base/output_path.h"
#include "base/rank.h"
#include "compare/min_peak.h"
#include "compare/split.h"
#include "model/text.h"
#include "output/shared_value.h"

namespace memwatch::watcher {
namespace {

using report::printable;

// No path has this character in it.
constexpr std::string_view kRankSlot("\0", 1);
constexpr std::string_view kLauncher = "launcher";

std::string filled(std::string path, std::string_view rank) {
  for (std::size_t slot = 0; (slot = path.find(kRankSlot)) != std::string::npos;)
    path.replace(slot, 1, rank);
  return path;
}

}  // namespace

// The watcher has none of the root's descriptors above 2, as in MEMWATCH_JSON=>(jq .).
std::string run_path(std::string_view pattern, int root_pid, std::string_view rank) {
  if (pattern.empty()) return {};
  TextBuffer<8 * kKiB> expanded;
  expand_output_path(pattern, root_pid, environ, expanded, rank);
  const std::string_view path = expanded.view();
  for (const std::string_view own : {"/dev/fd/", "/proc/self/fd/"}) {
    if (!path.starts_with(own)) continue;
    const std::string_view number = path.substr(own.size());
    if (number == "1" || number == "2") return number == "1" ? "/dev/stdout" : "/dev/stderr";
    return fmt::format("/proc/{}/fd/{}", root_pid, number);
  }
  return std::string(path);
}

OutputSet::OutputSet(const Options& options, int root_pid, TextOutput& text)
    : options_(options), root_pid_(root_pid), text_(text) {
  for (const FormatSpec& format : kFormats) {
    const RankPath wanted{format, run_path(options.path_of(format.format), root_pid, kRankSlot)};
    if (wanted.path.find(kRankSlot) != std::string::npos) rank_paths_.push_back(wanted);
    // The run's own log is written by `text`, as things happen.
    if (!wanted.path.empty() && !wanted.is_log())
      add(wanted, std::to_string(read_rank(environ).number), std::nullopt);
  }
}

void OutputSet::add(const RankPath& wanted, std::string_view rank_name,
                    std::optional<std::uint64_t> rank) {
  const std::string path = filled(wanted.path, rank_name);
  const bool has_rank_in_path = path != wanted.path;
  // A launcher on another host passes for rank 0 until it starts a rank, and then frees that path.
  RunFile file(path,
               wanted.is_log() ? OutputFile::Mode::kAppend : OutputFile::mode_of(wanted.format),
               root_pid_, !has_rank_in_path);
  entries_.push_back({wanted.format, std::move(file), make_shared_with_children<bool>(),
                      make_shared_with_children<bool>(), has_rank_in_path, rank});
}

void OutputSet::become_launcher() {
  is_launcher_ = true;
  for (Entry& entry : std::exchange(entries_, {})) {
    if (entry.has_rank_in_path) {
      entry.file.withdraw();
    } else {
      entries_.push_back(std::move(entry));
    }
  }
  for (const RankPath& wanted : rank_paths_) {
    if (wanted.is_log()) {
      text_ = TextOutput(filled(wanted.path, kLauncher));
    } else {
      add(wanted, kLauncher, std::nullopt);
    }
  }
}

bool OutputSet::add_rank(std::uint64_t rank) {
  if (rank_paths_.empty() || !ranks_.insert(rank).second) return false;
  for (const RankPath& wanted : rank_paths_) {
    if (!wanted.is_log() || options_.summary != Summary::kOff)
      add(wanted, std::to_string(rank), rank);
  }
  return true;
}

bool OutputSet::Entry::is_due(Stage stage) const {
  if (stage == Stage::kFinal) return true;
  return file.wanted().is_replaceable() && (stage == Stage::kUpdate || !(failed || rename_refused));
}

bool OutputSet::are_due(Stage stage) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) { return entry.is_due(stage); });
}

bool OutputSet::use_stdout() const {
  return std::ranges::any_of(entries_,
                             [](const Entry& entry) { return entry.file.path() == "/dev/stdout"; });
}

std::vector<OutputSet::Rendered> OutputSet::render(const report::Report& report,
                                                   Stage stage) const {
  const auto ranks = report::launched_ranks(report);
  const bool is_minor =
      report::is_minor(report, options_) && (!report.gate || report.gate->passed());
  std::vector<Rendered> documents;
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    const Entry& entry = entries_[index];
    if (!entry.is_due(stage)) continue;
    if (!entry.rank) {
      if (!is_launcher_ || !entry.has_rank_in_path || report::has_more_than_ranks(report))
        documents.push_back(
            {index, report::render(entry.format.format, report, options_), is_minor});
    } else if (const auto rank = ranks.find(*entry.rank); rank != ranks.end()) {
      const report::Report part = report::report_of_rank(report, rank->first, rank->second);
      documents.push_back({index, report::render(entry.format.format, part, options_), is_minor});
    }
  }
  return documents;
}

bool OutputSet::write(const std::vector<Rendered>& documents) {
  bool all_written = true;
  for (const Rendered& rendered : documents) {
    const Entry& entry = entries_[rendered.file];
    try {
      const std::filesystem::path before = entry.file.path();
      entry.rename_refused = !entry.file.write(rendered.document, rendered.is_minor);
      if (before == entry.file.wanted().path() && entry.file.path() != before) {
        text_.print(fmt::format("memwatch: a newer run has {}; this one writes {}\n",
                                printable(before.string()), printable(entry.file.path().string())));
      }
    } catch (const std::system_error& error) {
      all_written = false;
      if (std::exchange(entry.failed, true)) continue;
      text_.print_to_stderr(fmt::format(
          "memwatch: cannot write {} file {}: {}; the summary goes to stderr\n",
          entry.format.variable, printable(entry.file.path().string()), error.code().message()));
    }
  }
  return all_written;
}

void OutputSet::discard_drafts() const {
  for (const Entry& entry : entries_) entry.file.wanted().discard_draft();
}

}  // namespace memwatch::watcher
