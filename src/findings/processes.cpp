#include "findings/processes.h"

#include <algorithm>
#include <map>
#include <span>

#include "findings/alarm.h"
#include "formats/text/text.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

constexpr std::size_t kProcessesListed = 4;
constexpr std::size_t kProgramsListed = 3;

struct Program {
  std::string name;
  std::uint64_t count = 0;
  std::uint64_t peak_bytes = 0;
};

std::string name_of(const Process& process) {
  return shortened(
      printable(process.unwatched_program.empty() ? process.name : process.unwatched_program), 30);
}

std::string row(std::string_view peak, std::string_view what) {
  return fmt::format("{:>21}  {}\n", peak, what);
}

std::string process_row(const Process& process, bool names_rank) {
  const std::string rank =
      names_rank && process.rank ? fmt::format(", rank {}", *process.rank) : "";
  const bool watched = process.unwatched_program.empty();
  const std::string inherited =
      process.inherited_bytes < kMiB || !watched
          ? ""
          : fmt::format(", and inherited {}", size_text(process.inherited_bytes));
  return row(watched ? size_text(highest_peak(process.memory)) : "unwatched",
             fmt::format("{}[{}]{}: {}{}", name_of(process), process.pid, rank,
                         end_text(process.end), inherited));
}

std::string program_rows(const Report& report, std::span<const Process* const> unlisted) {
  std::map<std::string, Program> by_name;
  const auto add = [&](const std::string& name, std::uint64_t count, const auto& memory) {
    Program& program = by_name[name];
    program = {name, program.count + count, std::max(program.peak_bytes, highest_peak(memory))};
  };
  for (const Process* process : unlisted)
    add(name_of(*process), process->end.kind == End::kExec ? 0 : 1, process->memory);
  for (const auto& [name, group] : report.other_processes)
    add(shortened(printable(name), 30), group.count, group.memory);

  std::vector<Program> programs;
  for (const auto& [name, program] : by_name) {
    if (program.count != 0) programs.push_back(program);
  }
  std::ranges::stable_sort(programs, std::greater(), [](const Program& program) {
    return std::pair(program.count, program.peak_bytes);
  });
  std::string out;
  Program rest;
  for (std::size_t index = 0; index < programs.size(); ++index) {
    const Program& program = programs[index];
    if (index < kProgramsListed) {
      out += row(size_text(program.peak_bytes),
                 fmt::format("{} x {}", count_text(program.count), program.name));
    } else {
      rest = {"", rest.count + program.count, std::max(rest.peak_bytes, program.peak_bytes)};
    }
  }
  return rest.count == 0 ? out
                         : out + row(size_text(rest.peak_bytes), counted(rest.count, "other"));
}

}  // namespace

std::string process_lines(const Report& report) {
  if (report.process_count < 2) return {};
  std::vector<const Process*> ranked;
  for (const Process& process : report.processes) ranked.push_back(&process);
  const auto rank = [](const Process* process) {
    return std::tuple(process->end.kind == End::kOomKill, highest_peak(process->memory));
  };
  std::ranges::stable_sort(ranked, std::greater(), rank);
  // The last place goes to a killed process, if none is listed otherwise.
  const std::size_t listed = std::min(ranked.size(), kProcessesListed);
  const auto killed =
      std::ranges::find_if(ranked, [](auto* process) { return process->end.is_alarming(); });
  if (killed != ranked.end() && killed >= ranked.begin() + listed)
    std::iter_swap(killed, ranked.begin() + listed - 1);

  const auto running =
      std::ranges::count(ranked, End::kRunning, [](auto* process) { return process->end.kind; });
  const bool outlive = running != 0 && report.end.kind != End::kRunning;
  std::string out =
      fmt::format("  processes {:>9}{}\n", "peak",
                  outlive ? fmt::format("  ({} still running)", count_text(running)) : "");
  for (const Process* process : std::span(ranked).first(listed))
    out += process_row(*process, !report.rank);
  return out + program_rows(report, std::span(ranked).subspan(listed));
}

std::string resident_lines(const Report& report) {
  constexpr std::uint64_t kWorthSplitting = 16 * kMiB;
  const auto rss = [](const Process& process) {
    return process.resident ? process.resident->rss_bytes : 0;
  };
  const auto largest = std::ranges::max_element(report.processes, {}, rss);
  if (largest == report.processes.end() || rss(*largest) < kWorthSplitting) return {};
  return summary_line("resident",
                      fmt::format("{}{}: {}", size_text(rss(*largest)),
                                  report.process_count > 1 ? " in " + name_of(*largest) : "",
                                  resident_text(largest->resident.value_or(ResidentParts()))));
}

}  // namespace memwatch::report
