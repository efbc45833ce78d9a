// The JSON form of the model: one list of fields for each type, which both writes and reads it.
// docs/report.schema.json describes the same keys. A key that is added must be optional, since
// stored reports lack it.
//
//   io(key, member)                    Always there. A std::optional is null when empty.
//   io.optional(key, member)           Left out when it is zero, false or empty.
//   io.optional(key, member, written)  Left out unless `written`.
//   io.has(key, written)               Whether the key is there: `written`, when writing.
//   io.derived(key, value)             Follows from other fields, so it is not read.
#pragma once

#include "model/report.h"
#include "model/text.h"

namespace memwatch::report {

inline constexpr int kSchemaVersion = 1;

void fields(auto& io, Usage& usage) {
  io("live_bytes", usage.live_bytes);
  io("peak_bytes", usage.peak_bytes);
  io("allocated_bytes", usage.allocated_bytes);
  io("freed_bytes", usage.freed_bytes);
  io("allocations", usage.allocations);
  io("frees", usage.frees);
}

void fields(auto& io, SpaceUsage& usage) {
  fields(io, usage.all);
  io("large", usage.large);
  io("small", usage.small);
}

void fields(auto& io, End& end) {
  io("kind", end.kind);
  io.optional("code", end.number, end.kind == End::kExit);
  io.optional("signal", end.number, end.kind == End::kSignal || end.kind == End::kOomKill);
}

void fields(auto& io, Frame& frame) {
  io.optional("function", frame.function);
  // A report whose paths were stripped, to share it, still names its files.
  std::string file(base_name(frame.path));
  io.optional("file", file, !frame.path.empty());
  io.optional("line", frame.line);
  io.optional("path", frame.path);
  if (!io.has("path", true)) frame.path = file;
  io.optional("module", frame.module);
  io.optional("language", frame.language);
  io.optional("offset", frame.offset, frame.language == Language::kNative);
  io.optional("imports", frame.imports);
  io.optional("interpreter", frame.interpreter);
  io.optional("inlined", frame.inlined);
}

void fields(auto& io, Site& site) {
  SiteFigures& figures = site.figures;
  io("space", site.space);
  io("live_bytes", figures.live_bytes);
  io("bytes_at_peak", figures.bytes_at_peak);
  io("allocated_bytes", figures.allocated_bytes);
  io("freed_bytes", figures.freed_bytes);
  io("allocations", figures.allocations);
  io("frees", figures.frees);
  io("largest_bytes", figures.largest_bytes);
  io.optional("stacks", site.stacks, site.stacks > 1 && !site.frames.empty());
  io.optional("partial", site.partial, site.partial && !site.frames.empty());
  io.optional("growing", figures.growing);
  io.optional("estimated", figures.estimated);
  io("frames", site.frames);
}

void fields(auto& io, Event& event) {
  ledger::Request& request = event.request;
  io("call", event.call);
  io("space", event.space);
  if (io.has("elements", request.count != 1)) {
    io.derived("requested_bytes", request.bytes());
    io("elements", request.count);
    io("element_bytes", request.size);
  } else {
    io("requested_bytes", request.size);
  }
  io.optional("alignment", request.alignment);
  io("count", event.count);
  io("frames", event.frames);
}

void fields(auto& io, DeviceUser& user) {
  io("pid", user.pid);
  io("bytes", user.bytes);
}

void fields(auto& io, DeviceState& device) {
  io("name", device.name);
  io("total_bytes", device.total_bytes);
  io.optional("free_bytes", device.free_bytes);
  const bool knows_shares = device.free_bytes.has_value();
  io.optional("tracked_bytes", device.tracked_bytes, knows_shares);
  io.optional("pool_idle_bytes", device.pool_idle_bytes, knows_shares);
  io.optional("graph_bytes", device.graph_bytes, knows_shares);
  io.optional("untracked_bytes", device.untracked_bytes, knows_shares);
  io.optional("other_processes_bytes", device.others_bytes);
  io.optional("other_processes", device.others);
  io.optional("torch_allocated_bytes", device.cache_allocated_bytes,
              device.cache_reserved_bytes != 0);
  io.optional("torch_reserved_bytes", device.cache_reserved_bytes);
}

void fields(auto& io, Pin& pin) {
  io("idle_bytes", pin.idle_bytes);
  io("blocks", pin.blocks);
  io("live_bytes", pin.block_bytes);
  io("frames", pin.frames);
}

void fields(auto& io, Failure& failure) {
  fields(io, static_cast<Event&>(failure));
  io("error", failure.error);
  io("error_code", failure.error_code);
  io("error_text", failure.error_text);
  io("verdict", failure.diagnosis.verdict);
  io("out_of_memory", failure.diagnosis.out_of_memory);
  io("cause", failure.diagnosis.cause);
  io("next", failure.diagnosis.next);
  io("retries", failure.retries);
  io("outcome", failure.outcome);
  io("rss_bytes", failure.rss_bytes);
  io("memory", failure.memory);
  io("holders", failure.holders);
  io.optional("device", failure.device);
  io.optional("pins", failure.pins);
}

void fields(auto& io, Cache& cache) {
  io("sees_tensors", cache.sees_tensors);
  io("allocated_bytes", cache.allocated_bytes);
  io("reserved_bytes", cache.reserved_bytes);
  io("small_reserved_bytes", cache.small_reserved_bytes);
  io.derived("large_reserved_bytes", cache.large_reserved_bytes());
  io("peak_reserved_bytes", cache.peak_reserved_bytes);
  io("retries", cache.retries);
  io("out_of_memory", cache.out_of_memory);
}

void fields(auto& io, Device& device) {
  io("space", device.space);
  io("name", device.name);
  io("uuid", device.uuid);
  io("total_bytes", device.total_bytes);
  io.optional("torch", device.cache);
}

void fields(auto& io, Devices& devices) {
  io("watched", devices.watched);
  io("built_in", devices.built_in);
  io("devices", devices.used);
}

void fields(auto& io, PhaseUsage& usage) {
  io("peak_bytes", usage.peak_bytes);
  io("rise_bytes", usage.rise_bytes);
  io("kept_bytes", usage.kept_bytes);
}

void fields(auto& io, Phase& phase) {
  io("name", phase.name);
  io("count", phase.count);
  io.optional("last", phase.is_last);
  io("memory", phase.memory);
}

void fields(auto& io, ResidentParts& parts) {
  io("rss_bytes", parts.rss_bytes);
  io("heap_bytes", parts.heap_bytes);
  io("kept_by_malloc_bytes", parts.kept_by_malloc_bytes);
  io("mapped_bytes", parts.mapped_bytes);
  io("file_bytes", parts.file_bytes);
  io("shared_bytes", parts.shared_bytes);
  io("inherited_bytes", parts.inherited_bytes);
  io("memwatch_bytes", parts.memwatch_bytes);
  io("unexplained_bytes", parts.unexplained_bytes);
}

void fields(auto& io, Process& process) {
  io("pid", process.pid);
  io("parent_pid", process.parent_pid);
  io("name", process.name);
  io("end", process.end);
  io.optional("rank", process.rank);
  io.optional("peak_rss_bytes", process.peak_rss_bytes);
  io.optional("unwatched_program", process.unwatched_program);
  io.optional("inherited_bytes", process.inherited_bytes);
  io.optional("resident", process.resident);
  io("memory", process.memory);
  io("cuda", process.devices);
  io("failures", process.failures);
  io("large_allocations", process.large_allocations);
  io.optional("phases", process.phases.listed);
  io.optional("unlisted_phases", process.phases.unlisted);
  io("sites", process.sites);
}

void fields(auto& io, ProcessGroup& group) {
  io("name", group.name);
  io("count", group.count);
  io("failures", group.failures);
  io("memory", group.memory);
}

void fields(auto& io, Limit& limit) {
  io("kind", limit.kind);
  io("name", limit.name);
  io("bytes", limit.bytes);
  io("used_bytes", limit.used_bytes);
  io("space", limit.space);
  io.optional("pid", limit.pid);
}

void fields(auto& io, Share& share) {
  io("pid", share.pid);
  io("name", share.name);
  io("bytes", share.bytes);
  io("copied_bytes", share.copied_bytes);
}

void fields(auto& io, Holder& holder) {
  io("program", holder.program);
  io("weight_bytes", holder.weight);
  io("resident_bytes", holder.site.figures.resident_bytes);
  io("unchecked_bytes", holder.site.figures.unchecked_bytes);
  fields(io, holder.site);
}

void fields(auto& io, Alarm& alarm) {
  io("kind", alarm.kind);
  io("seconds", alarm.seconds);
  io.optional("pid", alarm.pid, alarm.kind == Alarm::kKill);
  io.optional("name", alarm.name, alarm.kind == Alarm::kKill);
  io.optional("end", alarm.end, alarm.kind == Alarm::kKill);
  io.optional("verdict", alarm.verdict);
  io("cause", alarm.cause);
  io("next", alarm.next);
  io.optional("limit", alarm.limit);
  io.optional("resident", alarm.resident);
  io("shares", alarm.shares);
  io("holders", alarm.holders);
  io.optional("memwatch_bytes", alarm.memwatch_bytes);
}

void fields(auto& io, Culprit& culprit) {
  io("space", culprit.space);
  io("value", culprit.value);
  io.optional("baseline", culprit.baseline);
  io("frames", culprit.frames);
}

void fields(auto& io, GateCheck& check) {
  io("measure", check.measure);
  io.optional("space", check.space, check.measure != GateCheck::kRss);
  io.derived("passed", check.passed());
  io("value", check.value);
  io("allowed", check.allowed);
  io.optional("baseline", check.baseline);
  io("sites", check.sites);
}

void fields(auto& io, Gate& gate) {
  io.derived("passed", gate.passed());
  io("unchecked", gate.unchecked);
  io("notes", gate.notes);
  io.optional("exit_code", gate.exit_code);
  io("checks", gate.checks);
}

void fields(auto& io, TimelinePoint& point) {
  io("seconds", point.seconds);
  for (const SpaceKind& kind : kSpaceKinds) {
    io.optional(fmt::format("{}_bytes", kind.timeline_series),
                point.live_bytes[kind_index(kind.first)], !kind.timeline_series.empty());
  }
  io("resident_bytes", point.resident_bytes);
}

void fields(auto& io, Report& report) {
  std::map<Space, std::uint64_t> peaks;
  for (const auto& [space, usage] : report.memory) peaks[space] = usage.all.peak_bytes;
  io.derived("schema", kSchemaVersion);
  io("complete", report.complete);
  io("started_at", report.started_at);
  io("duration_seconds", report.duration);
  io("host", report.host);
  io("rank", report.rank);
  io("command", report.command);
  io("end", report.end);
  io("process_count", report.process_count);
  io.derived("peak_bytes", peaks);
  io("peak_rss_bytes", report.peak_rss_bytes);
  io("memory", report.memory);
  io("notes", report.notes);
  io("other_processes", report.other_processes);
  io.optional("rank_count", report.rank_count);
  io("peak_rss_is_lower_bound", report.peak_rss_is_lower_bound);
  io.optional("sample_bytes", report.sample_bytes);
  io("saw_heap", report.saw_heap);
  io("unwatched_programs", report.unwatched_programs);
  io.optional("limit", report.limit);
  io.optional("gate", report.gate);
  io("oom_kills", report.oom_kills);
  io("other_kills", report.other_kills);
  io("alarms", report.alarms);
  io("timeline", report.timeline);
  io("processes", report.processes);
}

}  // namespace memwatch::report
