// A cgroup's limits, and which death an OOM kill was.
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <memory>
#include <string>

#include "catch.h"
#include "kernel/cgroup.h"
#include "kernel/oom_counters.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

namespace fs = std::filesystem;

// Stands in for a mounted cgroup tree, and for /proc.
class Tree {
 public:
  Tree() = default;
  ~Tree() {
    std::error_code ignored;
    fs::remove_all(root_, ignored);
  }
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;

  void write(const std::string& name, const std::string& text) const {
    fs::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text;
  }

  [[nodiscard]] Cgroup locate(const std::string& membership, const std::string& mounted_part,
                              const std::string& type) const {
    const std::string mounts = "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n36 22 0:31 " + mounted_part +
                               " " + root_.string() + " rw shared:9 - " + type + "\n";
    return Cgroup::locate(membership, mounts).value_or(Cgroup());
  }

  [[nodiscard]] std::string path(const std::string& name) const { return root_ / name; }

 private:
  fs::path root_ = fs::temp_directory_path() / ("memwatch-cgroups-" + std::to_string(getpid()));
};

std::string mebibytes(std::uint64_t count) { return std::to_string(count * kMiB) + "\n"; }

TEST_CASE("an ancestor's limit counts, and cache does not") {
  const Tree tree;
  tree.write("pod/job/memory.max", "max\n");
  tree.write("pod/job/memory.events", "oom 0\noom_kill 2\noom_group_kill 0\n");
  tree.write("pod/memory.max", mebibytes(100));
  tree.write("pod/memory.current", mebibytes(99));
  tree.write("pod/memory.events", "oom 1\noom_kill 3\n");
  tree.write("pod/memory.stat", "anon " + mebibytes(30) + "shmem " + mebibytes(9) +
                                    "inactive_file " + mebibytes(50) + "active_file " +
                                    mebibytes(10));
  const Cgroup cgroup = tree.locate("0::/pod/job\n", "/", "cgroup2 cgroup2 rw");

  const std::vector limits = cgroup.limits({kGiB});
  REQUIRE(limits.size() == 1);
  CHECK(limits[0].limit.name == "the limit of cgroup /pod");
  CHECK(limits[0].limit.bytes == 100 * kMiB);
  CHECK(limits[0].limit.used_bytes == 39 * kMiB);
  CHECK(cgroup.oom_kills() == 2U);
  CHECK(cgroup.limits({50 * kMiB}).empty());
}

TEST_CASE("a version 1 container has only its own cgroup mounted") {
  const Tree tree;
  tree.write("memory.limit_in_bytes", mebibytes(64));
  tree.write("memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 1\n");
  const std::string type = "cgroup cgroup rw,memory";
  const Cgroup cgroup =
      tree.locate("5:cpu:/\n4:memory:/docker/a\\x2db\n0::/\n", "/docker/a\\134x2db", type);
  CHECK(cgroup.limits({kGiB}).size() == 1);
  CHECK(cgroup.oom_kills() == 1U);
  CHECK(tree.locate("4:memory:/docker/ab\n", "/docker/a", type).limits({kGiB}).empty());
}

TEST_CASE("a limit includes the swap that the cgroup can get") {
  const Tree tree;
  tree.write("pod/job/memory.max", mebibytes(100));
  tree.write("pod/job/memory.current", mebibytes(90));
  tree.write("pod/job/memory.swap.current", mebibytes(10));
  tree.write("pod/job/memory.stat", "anon " + mebibytes(90) + "swapcached " + mebibytes(4));
  const Cgroup cgroup = tree.locate("0::/pod/job\n", "/", "cgroup2 cgroup2 rw");
  MachineMemory machine{4 * kGiB, kGiB, 500 * kMiB, true};
  const auto limit = [&] { return cgroup.limits(machine).at(0).limit; };
  CHECK(limit().bytes == 610 * kMiB);
  CHECK(limit().used_bytes == 96 * kMiB);
  CHECK(limit().name == "the limit of cgroup /pod/job with swap");
  tree.write("pod/job/memory.swap.max", mebibytes(50));
  CHECK(limit().bytes == 150 * kMiB);
  tree.write("pod/memory.swap.max", mebibytes(60));
  tree.write("pod/memory.swap.current", mebibytes(55));
  CHECK(limit().bytes == 115 * kMiB);
  machine.swaps = false;
  CHECK(limit().bytes == 110 * kMiB);
}

TEST_CASE("version 1 limits memory and swap together") {
  const Tree tree;
  tree.write("memory.limit_in_bytes", mebibytes(100));
  tree.write("memory.swappiness", "60\n");
  const Cgroup cgroup = tree.locate("4:memory:/\n", "/", "cgroup cgroup rw,memory");
  const auto bytes = [&] {
    return cgroup.limits({4 * kGiB, kGiB, 500 * kMiB, true}).at(0).limit.bytes;
  };
  CHECK(bytes() == 600 * kMiB);
  tree.write("memory.memsw.limit_in_bytes", mebibytes(200));
  CHECK(bytes() == 200 * kMiB);
  tree.write("memory.swappiness", "0\n");
  CHECK(bytes() == 100 * kMiB);
}

// Cgroup /job has a limit of 100 MiB, and has run out before. The machine has 1 GiB.
class Job {
 public:
  static constexpr int kSmall = 10;
  static constexpr int kLarge = 11;

  explicit Job(bool version_1 = false) : version_1_(version_1) {
    tree.write("proc/self/cgroup", version_1 ? "4:memory:/job\n" : "0::/job\n");
    tree.write("proc/self/mountinfo", "36 22 0:31 / " + tree.path("sys") + " rw shared:9 - " +
                                          (version_1 ? "cgroup x rw,memory" : "cgroup2 x rw"));
    tree.write(version_1 ? "sys/job/memory.limit_in_bytes" : "sys/job/memory.max", mebibytes(100));
    tree.write("sys/job/memory.max_usage_in_bytes", mebibytes(100));
    tree.write("sys/job/cgroup.procs", "10\n11\n");
    leave_available(900);
    count(3, 3);
    use(10);
    live(kSmall, 3);
    counters_ = std::make_unique<OomCounters>(tree.path("proc"));
  }

  void leave_available(int mebibytes) const {
    tree.write("proc/meminfo",
               fmt::format("MemTotal: 1048576 kB\nMemAvailable: {} kB\n", mebibytes * 1024));
  }
  void count(int hits, int kills) const {
    tree.write("sys/job/memory.failcnt", std::to_string(hits));
    tree.write(version_1_ ? "sys/job/memory.oom_control" : "sys/job/memory.events",
               fmt::format("oom {}\noom_kill {}\n", hits, kills));
  }
  void use(int size) const {
    tree.write(version_1_ ? "sys/job/memory.usage_in_bytes" : "sys/job/memory.current",
               mebibytes(size));
    tree.write("sys/job/memory.stat",
               "anon " + mebibytes(size) + "total_active_anon " + mebibytes(size));
  }
  void live(int pid, int size, int adjustment = 0, std::string_view pending = "0") const {
    tree.write(fmt::format("proc/{}/status", pid),
               fmt::format("VmRSS:\t{} kB\nSigPnd:\t0\nShdPnd:\t{}\n", size * 1024, pending));
    tree.write(fmt::format("proc/{}/oom_score_adj", pid), std::to_string(adjustment));
  }
  void end(int pid) const { tree.write(fmt::format("proc/{}/status", pid), ""); }
  std::vector<Limit> look() { return counters_->sample(); }
  KillEvidence judge(int pid, int peak, std::uint64_t helper_kills = 0) {
    end(pid);
    return counters_->attribute_kill({pid, "", {}, peak * kMiB}, helper_kills);
  }

  Tree tree;

 private:
  bool version_1_;
  std::unique_ptr<OomCounters> counters_;
};

TEST_CASE("a process that was alive after an OOM kill was not its victim") {
  Job job(GENERATE(false, true));
  job.count(4, 4);
  job.look();
  SECTION("and is not blamed") {
    const KillEvidence evidence = job.judge(Job::kSmall, 3);
    CHECK(!evidence.by_oom_killer);
    CHECK(evidence.alibi == KillEvidence::kOutlivedIt);
  }
  SECTION("but may be the next one's") {
    job.count(5, 5);
    CHECK(job.judge(Job::kSmall, 3).by_oom_killer);
  }
}

TEST_CASE("a victim that is slow to die is still one, and a kill has one victim") {
  Job job;
  job.live(Job::kSmall, 3, 0, "0000000000000100");
  job.count(4, 4);
  job.look();
  CHECK(job.judge(Job::kSmall, 3).limit.value_or(Limit()).bytes == 100 * kMiB);
  CHECK(!job.judge(Job::kLarge, 90).by_oom_killer);
}

TEST_CASE("of two deaths between two looks, the OOM kill was the kernel's first choice") {
  Job job;
  int peak = 3;
  int kills = 4;
  bool is_victim = true;
  job.live(Job::kLarge, 90);
  SECTION("the larger") { is_victim = false; }
  SECTION("unless the smaller has volunteered") { job.live(Job::kSmall, 3, 1000); }
  SECTION("or the larger is protected") { job.live(Job::kLarge, 90, -1000); }
  SECTION("or the smaller has grown since") { peak = 90; }
  SECTION("or both were killed") { kills = 5; }
  SECTION("or the group dies together") { job.tree.write("sys/job/memory.oom.group", "1\n"); }
  job.use(95);
  job.look();
  job.end(Job::kLarge);
  job.count(4, kills);
  const KillEvidence evidence = job.judge(Job::kSmall, peak);
  CHECK(evidence.by_oom_killer == is_victim);
  CHECK((evidence.alibi == KillEvidence::kTooSmall) == !is_victim);
}

TEST_CASE("a process that filled the cgroup between two looks is a victim") {
  Job job(GENERATE(false, true));
  job.live(Job::kLarge, 50);
  job.use(55);
  job.look();
  job.count(4, 4);
  CHECK(job.judge(Job::kSmall, 3).limit.value_or(Limit()).kind == Limit::kCgroup);
}

TEST_CASE("the watcher's own lost helper explains a kill") {
  Job job;
  job.count(4, 4);
  CHECK(!job.judge(Job::kSmall, 3, 1).by_oom_killer);
}

TEST_CASE("a limit that was hit before the run, or by page cache, is not the cause") {
  const bool version_1 = GENERATE(false, true);
  Job job(version_1);
  const int hits = version_1 ? 500 : 3;
  job.count(hits, 3);
  job.look();
  const bool machine_is_full = GENERATE(false, true);
  job.leave_available(machine_is_full ? 10 : 900);
  job.look();
  job.count(hits, 4);
  const KillEvidence evidence = job.judge(Job::kSmall, 3);
  CHECK(evidence.by_oom_killer);
  CHECK(evidence.limit.value_or(Limit{Limit::kData, ""}).kind ==
        (machine_is_full ? Limit::kRam : Limit::kData));
}

TEST_CASE("memory.high is a limit that does not kill") {
  Job job;
  job.tree.write("sys/job/memory.high", mebibytes(60));
  job.use(61);
  const std::vector limits = job.look();
  REQUIRE(limits.size() == 3);
  CHECK(limits[1].bytes == 100 * kMiB);
  CHECK(limits[2].kind == Limit::kThrottle);
  CHECK(limits[2].used_bytes == 61 * kMiB);
  const KillEvidence evidence = job.judge(Job::kSmall, 61);
  CHECK(!evidence.by_oom_killer);
  CHECK(evidence.throttle.value_or(Limit()).bytes == 60 * kMiB);
}

}  // namespace
}  // namespace memwatch::report
