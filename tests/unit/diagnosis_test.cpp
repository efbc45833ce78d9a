// The verdicts for failures and kills, and who is blamed.
#include <cerrno>
#include <csignal>
#include <random>
#include <string>
#include <vector>

#include "catch.h"
#include "diagnosis/diagnosis.h"

namespace memwatch::report {
namespace {

// A failed 64 MiB malloc, on a roomy machine with no limits.
FailureFacts roomy_machine() {
  FailureFacts facts;
  facts.space = Space::kHeap;
  facts.request = {64 * kMiB};
  facts.error_code = ENOMEM;
  SystemFacts& system = facts.system;
  system.ram_bytes = 16 * kGiB;
  system.swap_bytes = 4 * kGiB;
  system.committed_bytes = 3 * kGiB;
  system.commit_limit_bytes = 12 * kGiB;
  system.max_map_count = 65'530;
  system.map_count = 100;
  system.virtual_bytes = 2 * kGiB;
  system.data_bytes = kGiB;
  return facts;
}

void check_diagnosis(const FailureFacts& facts, const std::string& verdict, bool out_of_memory,
                     const std::vector<std::string>& evidence = {}) {
  const Diagnosis diagnosis = diagnose(facts);
  std::string text;
  for (const std::string& sentence : diagnosis.cause) text += sentence + ' ';
  CAPTURE(text);
  CHECK(std::string(name_of(diagnosis.verdict)) == verdict);
  CHECK(diagnosis.out_of_memory == out_of_memory);
  CHECK(!diagnosis.next.empty());
  for (const std::string& part : evidence) CHECK(text.find(part) != std::string::npos);
}

TEST_CASE("with no limit in sight, the verdict is unknown rather than a guess") {
  FailureFacts facts = roomy_machine();
  check_diagnosis(facts, "unknown", false, {"ulimit -v", "65,530"});
  facts.system.address_space_limit = 4 * kGiB;
  facts.system.data_limit = 2 * kGiB;
  check_diagnosis(facts, "unknown", false, {"4.00 GiB"});
  facts.system = {};
  check_diagnosis(facts, "unknown", false, {"/proc"});
}

TEST_CASE("too_large starts above RAM plus swap, whatever other limits there are") {
  FailureFacts facts = roomy_machine();
  facts.request = {20 * kGiB};
  check_diagnosis(facts, "unknown", false);
  facts.system.address_space_limit = 4 * kGiB;
  facts.request = {20 * kGiB + 1};
  check_diagnosis(facts, "too_large", true, {"20.0 GiB"});
  facts.request = {4, 15 * kGiB};
  check_diagnosis(facts, "too_large", true, {"3.0 times"});
  CHECK(!diagnose(facts).holders_matter);
}

TEST_CASE("size_bug gives the signed value and the likely intention") {
  FailureFacts facts = roomy_machine();
  const auto wrapped = static_cast<std::uint64_t>(-1'794'967'296);
  facts.request = {wrapped};
  check_diagnosis(facts, "size_bug", false, {"-1794967296", "2500000000 bytes"});
  facts.request = {wrapped * 4};
  check_diagnosis(facts, "size_bug", false, {"-1794967296", "10000000000 bytes"});
  facts.request = {8, wrapped};
  check_diagnosis(facts, "size_bug", false, {"-1794967296", "20000000000 bytes"});
  facts.request = {static_cast<std::uint64_t>(INT32_MIN)};
  check_diagnosis(facts, "size_bug", false, {"-2147483648", "2147483648 bytes"});
  facts.request = {SIZE_MAX};
  check_diagnosis(facts, "size_bug", false, {"-1 ", "error code"});
  facts.request = {8 * kGiB, 8 * kGiB};
  check_diagnosis(facts, "size_bug", false, {"8589934592 times 8589934592"});
}

TEST_CASE("EINVAL is not about memory, even at a limit") {
  FailureFacts facts = roomy_machine();
  facts.system.address_space_limit = facts.system.virtual_bytes;
  facts.error_code = EINVAL;
  facts.request.alignment = 24;
  check_diagnosis(facts, "not_memory", false, {"24"});
}

TEST_CASE("the limit that the request crosses is the one named") {
  FailureFacts facts = roomy_machine();
  facts.system.address_space_limit = 2 * kGiB + 32 * kMiB;
  check_diagnosis(facts, "address_space_limit", true, {"ulimit -v", "2.03 GiB", "2.00 GiB"});
  CHECK(diagnose(facts).holders_matter);
  facts.system.address_space_limit = 2 * kGiB + 65 * kMiB;
  facts.system.data_limit = kGiB + 32 * kMiB;
  check_diagnosis(facts, "data_limit", true, {"ulimit -d", "1.03 GiB", "1.00 GiB"});
}

TEST_CASE("holders are not blamed for a request that alone is over the limit") {
  FailureFacts facts = roomy_machine();
  facts.system.address_space_limit = 3 * kGiB;
  facts.request = {4 * kGiB};
  check_diagnosis(facts, "address_space_limit", true);
  CHECK(!diagnose(facts).holders_matter);
}

TEST_CASE("commit_limit needs strict overcommit") {
  FailureFacts facts = roomy_machine();
  facts.system.committed_bytes = 12 * kGiB - 32 * kMiB;
  check_diagnosis(facts, "unknown", false);
  facts.system.overcommit_mode = 2;
  check_diagnosis(facts, "commit_limit", true, {"12.0 GiB", "vm.overcommit_memory"});
  facts.system.committed_bytes = 12 * kGiB - 128 * kMiB;
  check_diagnosis(facts, "unknown", false);
  facts.system.commit_reserve_bytes = 100 * kMiB;
  check_diagnosis(facts, "commit_limit", true, {"100 MiB"});
}

TEST_CASE("map_count_limit gives both figures") {
  FailureFacts facts = roomy_machine();
  facts.system.map_count = 65'531;
  check_diagnosis(facts, "map_count_limit", true, {"65,531", "65,530"});
}

TEST_CASE("any facts give a cause, with no nan or inf") {
  std::mt19937_64 random(1);
  const auto any = [&] { return random() % 4 == 0 ? 0 : random() >> random() % 64; };
  for (int round = 0; round < 5000; ++round) {
    FailureFacts facts = roomy_machine();
    facts.request = {any(), any(), any()};
    facts.system.ram_bytes = any();
    facts.system.swap_bytes = 0;
    facts.system.address_space_limit = any();
    facts.system.virtual_bytes = any();
    const Diagnosis diagnosis = diagnose(facts);
    REQUIRE(!diagnosis.cause.empty());
    for (const std::string& sentence : diagnosis.cause) {
      REQUIRE(sentence.find("nan") == std::string::npos);
      REQUIRE(sentence.find("inf ") == std::string::npos);
    }
  }
}

Holder holder(const char* function, std::uint64_t resident, std::uint64_t unchecked) {
  Frame frame;
  frame.function = function;
  frame.path = "job.cpp";
  frame.line = 1;
  Holder made{"job", {}, resident + unchecked};
  made.site.frames = {std::make_shared<const Frame>(frame)};
  made.site.figures.resident_bytes = resident;
  made.site.figures.unchecked_bytes = unchecked;
  return made;
}

TEST_CASE("a site is blamed only when its bytes must be in memory") {
  Alarm alarm;
  alarm.kind = Alarm::kKill;
  alarm.limit = Limit{Limit::kCgroup, "the limit", 100 * kMiB, 100 * kMiB};
  alarm.shares = {{1, "job", 100 * kMiB, 0}};
  const auto blames_first = [&](std::vector<Holder> holders) {
    alarm.holders = std::move(holders);
    return advise(alarm).find("blocks from first") != std::string::npos;
  };
  CHECK(blames_first({holder("first", 60 * kMiB, 0), holder("second", 0, 50 * kMiB)}));
  CHECK(blames_first({holder("first", 0, 90 * kMiB), holder("second", 5 * kMiB, 0)}));
  CHECK(!blames_first({holder("first", 0, 90 * kMiB), holder("second", 0, 80 * kMiB)}));
  CHECK(!blames_first({holder("first", 20 * kMiB, 0), holder("second", 10 * kMiB, 0)}));
}

TEST_CASE("no line is blamed for a kill in which memwatch's own share mattered") {
  Alarm alarm;
  alarm.kind = Alarm::kKill;
  alarm.limit = Limit{Limit::kCgroup, "the limit", 100 * kMiB, 100 * kMiB};
  alarm.memwatch_bytes = 5 * kMiB;
  CHECK(advise(alarm).find("memwatch") == std::string::npos);
  alarm.memwatch_bytes = 15 * kMiB;
  CHECK(advise(alarm).starts_with("memwatch's own 15.0 MiB may have made the difference"));
}

TEST_CASE("a kill has a verdict only with evidence") {
  const auto verdict = [](int signal, const KillEvidence& evidence, SharedMemoryUse shared = {}) {
    const Alarm alarm = explain_kill({End::kSignal, signal}, evidence, shared);
    CHECK((alarm.end.kind == End::kOomKill) == evidence.by_oom_killer);
    return std::string(alarm.verdict ? name_of(*alarm.verdict) : "none");
  };
  CHECK(verdict(SIGKILL, {true, true, Limit{Limit::kCgroup, "the limit", kGiB, kGiB}}) ==
        "cgroup_limit");
  CHECK(verdict(SIGKILL, {true, true, Limit{Limit::kRam, "RAM", kGiB, kGiB}}) == "host_full");
  CHECK(verdict(SIGKILL, {true, true, {}}) == "unknown");
  CHECK(verdict(SIGKILL, {true, false, {}}) == "none");
  CHECK(verdict(SIGBUS, {}, {64 * kMiB, kMiB}) == "shm_full");
  CHECK(verdict(SIGBUS, {}, {64 * kMiB, 32 * kMiB}) == "none");
  CHECK(verdict(SIGSEGV, {}, {64 * kMiB, 0}) == "none");
}

}  // namespace
}  // namespace memwatch::report
