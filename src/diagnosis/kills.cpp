#include "diagnosis/diagnosis.h"

#include <csignal>

#include "model/text.h"

namespace memwatch::report {
namespace {

void explain_oom_kill(Alarm& alarm) {
  alarm.end = {End::kOomKill, SIGKILL};
  if (!alarm.limit) {
    alarm.verdict = Verdict::kUnknown;
    alarm.cause = {
        "out of memory: the kernel's count of OOM kills rose, but the limit that was reached "
        "cannot be seen from here"};
    alarm.next = "check the memory limit of the pod or job that this container is in";
    return;
  }
  alarm.verdict = alarm.limit->kind == Limit::kCgroup ? Verdict::kCgroupLimit : Verdict::kHostFull;
  alarm.cause = {fmt::format("out of memory: {} is {}, and the kernel's count of OOM kills rose",
                             alarm.limit->name, size_text(alarm.limit->bytes))};
}

std::string_view lack_of_evidence(const KillEvidence& evidence) {
  if (evidence.alibi == KillEvidence::kOutlivedIt)
    return "the kernel's count of them rose earlier, but this process was alive after that";
  if (evidence.alibi == KillEvidence::kTooSmall)
    return "the kernel's count of them rose, but a much larger process was its first choice";
  return evidence.has_counter ? "the kernel's count of them did not rise"
                              : "the kernel's count of them cannot be read here";
}

void explain_other_kill(Alarm& alarm, const KillEvidence& evidence) {
  alarm.cause = {fmt::format("no evidence of an OOM kill: {}", lack_of_evidence(evidence))};
  alarm.next = "look for a timeout, a cancelled job, kill -9, or a daemon such as systemd-oomd";
  if (!evidence.throttle) return;
  alarm.cause.push_back(fmt::format("use was at {} ({}), where the kernel slows a job down",
                                    evidence.throttle->name, size_text(evidence.throttle->bytes)));
  alarm.next = "raise memory.high if a timeout or a daemon such as systemd-oomd ended the slow job";
}

void explain_bus_error(Alarm& alarm, SharedMemoryUse use) {
  const std::string figures =
      fmt::format("{} free of {}", size_text(use.free_bytes), size_text(use.total_bytes));
  if (use.is_full()) {
    alarm.verdict = Verdict::kShmFull;
    alarm.cause = {fmt::format(
        "/dev/shm is full ({}), and a write to shared memory there gives SIGBUS", figures)};
    alarm.next = "enlarge /dev/shm (docker run --shm-size), or use fewer data-loader workers";
  } else {
    alarm.cause = {use.total_bytes == 0 ? "there is no /dev/shm to be full"
                                        : fmt::format("/dev/shm was not seen full: {}", figures)};
    alarm.next = "look for a mapped file that was cut short, or whose file system is full";
  }
}

}  // namespace

Alarm explain_kill(End end, const KillEvidence& evidence, SharedMemoryUse shared_memory) {
  Alarm alarm;
  alarm.kind = Alarm::kKill;
  alarm.end = end;
  alarm.limit = evidence.limit;
  if (evidence.by_oom_killer) {
    explain_oom_kill(alarm);
  } else if (end.number == SIGKILL) {
    explain_other_kill(alarm, evidence);
  } else if (end.number == SIGBUS) {
    explain_bus_error(alarm, shared_memory);
  } else {
    alarm.cause = {"not the OOM killer, which sends SIGKILL"};
  }
  return alarm;
}

}  // namespace memwatch::report
