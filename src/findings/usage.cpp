#include <algorithm>

#include "findings/sections.h"
#include "model/text.h"
#include "run/wording.h"

namespace memwatch::report {
namespace {

// With more devices than this, only the heaviest is shown in detail.
constexpr std::size_t kDevicesInDetail = 2;

// Over the run's processes. They peak at different moments, so the highest peak stands.
std::optional<Cache> cache_on(const Report& report, Space space) {
  std::optional<Cache> sum;
  for (const Process& process : report.processes) {
    const Device* device = process.devices.find(space);
    if (device == nullptr || !device->cache) continue;
    const Cache& cache = *device->cache;
    if (!sum) sum.emplace();
    sum->sees_tensors |= cache.sees_tensors;
    sum->allocated_bytes += cache.allocated_bytes;
    sum->reserved_bytes += cache.reserved_bytes;
    sum->small_reserved_bytes += cache.small_reserved_bytes;
    sum->peak_reserved_bytes = std::max(sum->peak_reserved_bytes, cache.peak_reserved_bytes);
    sum->retries += cache.retries;
    sum->out_of_memory += cache.out_of_memory;
  }
  return sum;
}

std::vector<Space> devices_in_detail(const Report& report) {
  std::vector<Space> devices;
  for (const auto& [space, usage] : report.memory) {
    if (is_device(space)) devices.push_back(space);
  }
  if (devices.size() <= kDevicesInDetail) return devices;
  return {std::ranges::max(devices, {}, [&](Space space) { return report.peak_in(space); })};
}

// The tensors where they are seen, and the device itself unless it holds little else.
std::vector<Space> spaces_in_detail(const Report& report) {
  std::vector<Space> spaces;
  for (const Space device : devices_in_detail(report)) {
    const std::optional<Cache> cache = cache_on(report, device);
    const bool has_tensors = cache && report.memory.contains(cache_in(device));
    const std::uint64_t peak = report.peak_in(device);
    if (has_tensors) spaces.push_back(cache_in(device));
    if (!has_tensors || cache->peak_reserved_bytes < peak - peak / 10) spaces.push_back(device);
  }
  return spaces;
}

// Of those that compete with `wanted`, or of all.
Space fullest_space(const Report& report, std::optional<Space> wanted) {
  // A reader expects the heap, so the host's other spaces lead only when they hold far more.
  const auto weight = [&](Space space) {
    return report.peak_in(space) / (is_host(space) && space != Space::kHeap ? 4 : 1);
  };
  std::optional<Space> fullest;
  for (const auto& [space, usage] : report.memory) {
    if (wanted && !competes_with(space, *wanted)) continue;
    if (!fullest || weight(space) > weight(*fullest)) fullest = space;
  }
  return fullest.value_or(wanted.value_or(Space::kHeap));
}

void add_cache(Finding& finding, const Report& report, Space device) {
  const std::optional<Cache> cache = cache_on(report, device);
  if (!cache || !cache->sees_tensors) return;
  finding.add(
      "PyTorch",
      fmt::format("{} is the tensors within {}; {} {}, {} out of memory", to_text(cache_in(device)),
                  to_text(device), count_text(cache->retries),
                  cache->retries == 1 ? "retry" : "retries", count_text(cache->out_of_memory)));
  finding.add(
      "",
      fmt::format("reserved {} (large pool {}, small pool {}), peak {}",
                  size_text(cache->reserved_bytes), size_text(cache->large_reserved_bytes()),
                  size_text(cache->small_reserved_bytes), size_text(cache->peak_reserved_bytes)));
}

void add_cuda(Finding& finding, const Report& report) {
  const Devices& root = report.processes[0].devices;
  if (!root.built_in) {
    finding.add("cuda", "not watched: memwatch was built without the CUDA headers");
  } else if (!uses_cuda(report.memory)) {
    finding.add("cuda", root.watched ? "no CUDA allocations" : "not watched: MEMWATCH_CUDA=off");
  } else {
    for (const Space device : devices_in_detail(report)) add_cache(finding, report, device);
  }
}

Verbatim usage_table(const Report& report) {
  const std::vector<Space> in_detail = spaces_in_detail(report);
  // Processes end at different times, so the sum of what they had left was never held at once.
  const std::string_view live_title = report.process_count > 1 ? "at exit" : "current";
  std::string rows;
  for (const auto& [space, usage] : report.memory) {
    if (usage.all.allocations == 0) continue;
    TextBuffer<512> text;
    if (rows.empty()) run::write_usage_heading(text, live_title);
    const bool split = space == Space::kHeap || std::ranges::count(in_detail, space) != 0;
    (split ? run::write_usage_rows : run::write_usage_total)(text, to_text(space), usage);
    rows += text.view();
  }
  return {rows};
}

}  // namespace

void add_usage(Finding& finding, const Report& report) {
  const Verbatim table = usage_table(report);
  if (table.lines.empty() && !report.saw_heap) {
    finding.add("heap", "not seen");
    return;
  }
  finding.add("", table);
  if (report.sample_bytes != 0) {
    finding.add(
        "sampled",
        fmt::format("heap blocks under {} are sampled: heap totals and ~figures are estimates",
                    size_text(report.sample_bytes)));
  }
  for (const auto& [space, usage] : report.memory) {
    const bool sampled = space == Space::kHeap && report.sample_bytes != 0;
    if (usage.all.allocations == 0)
      finding.add(to_text(space), sampled ? "none sampled" : "no allocations");
  }
  add_cuda(finding, report);
}

std::vector<Space> spaces_with_site_tables(const Report& report) {
  std::vector<Space> spaces;
  for (const auto& [space, usage] : report.memory) {
    if (!kind_of(space).is_per_device()) spaces.push_back(space);
  }
  std::ranges::copy(spaces_in_detail(report), std::back_inserter(spaces));
  return spaces;
}

Space leading_host_space(const Report& report) { return fullest_space(report, Space::kHeap); }

Space leading_space(const Report& report) {
  std::optional<Space> short_space;
  if (report.oom_kills != 0) short_space = Space::kHeap;
  for (const Process& process : report.processes) {
    for (const Failure& failure : process.failures) {
      if (failure.outcome == Outcome::kUnresolved) short_space = failure.space;
    }
  }
  const Space leading = fullest_space(report, short_space);
  if (report.peak_in(leading) == 0) return Space::kHeap;
  // Tensors say more than the segments that they are in.
  const bool holds_tensors =
      is_device(leading) && report.peak_in(cache_in(leading)) > report.peak_in(leading) / 4;
  return holds_tensors ? cache_in(leading) : leading;
}

}  // namespace memwatch::report
