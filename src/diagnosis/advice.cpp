#include "diagnosis/diagnosis.h"

#include <algorithm>
#include <functional>
#include <span>

#include "model/text.h"
#include "naming/call_site.h"

namespace memwatch::report {
namespace {

std::uint64_t sum(const auto& items, const auto& figure) {
  std::uint64_t total = 0;
  for (const auto& item : items) total += std::invoke(figure, item);
  return total;
}

std::string name_culprit(const Alarm& alarm, std::uint64_t used) {
  if (alarm.holders.empty()) return {};
  const Holder& top = alarm.holders[0];
  if (top.site.frames.empty() || top.weight < used / 3) return {};
  // With more claimed than is in use, some unchecked block is untouched, and it could be this one.
  const bool claims_fit = sum(alarm.holders, &Holder::weight) <= used + used / 4;
  const bool is_sure =
      !alarm.counts_resident_pages() || top.site.figures.resident_bytes >= used / 3 || claims_fit;
  return is_sure ? call_site_name(top.site.frames) : "";
}

}  // namespace

std::string advise(const Failure& failure) {
  const std::string& next = failure.diagnosis.next;
  if (!failure.diagnosis.holders_matter || failure.holders.empty()) return next;
  const Site& top = failure.holders[0];
  const std::uint64_t live = top.figures.live_bytes;
  if (top.frames.empty() || (live < failure.held_bytes() / 3 && !top.figures.growing) ||
      live < failure.request.bytes())
    return next;
  const std::string name = call_site_name(top.frames);
  if (name == call_site_name(failure.frames))
    return "the failed call is also the main holder: free its blocks sooner, or " + next;
  return fmt::format(
      "the failed call is not the main holder: find what keeps the blocks from {}, or {}", name,
      next);
}

std::string advise(const Alarm& alarm) {
  if (!alarm.limit || alarm.kind == Alarm::kStatus) return alarm.next;
  const std::uint64_t used = alarm.limit->used_bytes;
  // With memwatch over a tenth of the limit, a job that fits might still have been killed.
  if (alarm.memwatch_bytes > alarm.limit->bytes / 10) {
    return fmt::format(
        "memwatch's own {} may have made the difference, so no line is blamed: allow that much "
        "more, or set MEMWATCH_SAMPLE=on",
        size_text(alarm.memwatch_bytes));
  }
  const std::uint64_t copied = sum(alarm.shares, &Share::copied_bytes);
  if (copied >= used / 4) {
    return fmt::format(
        "copy-on-write: forked workers have copied {} of their parent's memory by writing to it; "
        "keep shared data in arrays or shared memory, or use fewer workers",
        size_text(copied));
  }

  const std::string culprit = name_culprit(alarm, used);
  const std::uint64_t run_bytes = sum(alarm.shares, &Share::bytes);
  const auto sizeable = std::ranges::count_if(
      alarm.shares, [&](const Share& share) { return share.bytes >= alarm.shares[0].bytes / 4; });
  if (sizeable > 1 && alarm.shares[0].bytes < used / 2 && run_bytes >= used / 2) {
    return fmt::format(
        "no process is large alone, but {} add up to {}: run fewer at once{}", sizeable,
        size_text(std::min(used, sum(std::span(alarm.shares).first(sizeable), &Share::bytes))),
        culprit.empty() ? "" : ", or keep less from " + culprit);
  }
  if (!culprit.empty())
    return fmt::format("find what keeps the blocks from {}, or allow more memory", culprit);
  if (alarm.resident && alarm.resident->kept_by_malloc_bytes >= used / 3) {
    return "malloc is keeping freed memory: try MALLOC_ARENA_MAX=2, malloc_trim or another "
           "allocator";
  }
  if (alarm.kind == Alarm::kWarning && alarm.counts_resident_pages() && run_bytes < used / 2) {
    return "most of it is outside this run: look at other processes, and at files in /dev/shm or a "
           "tmpfs";
  }
  return "no one site is known to hold most of it; use less, or allow more memory";
}

}  // namespace memwatch::report
