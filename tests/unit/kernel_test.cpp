// Finding a cgroup's limits.
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "catch.h"
#include "kernel/cgroup.h"

namespace memwatch::report {
namespace {

namespace fs = std::filesystem;

// Stands in for a mounted cgroup tree.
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

  const std::vector limits = cgroup.limits(kGiB);
  REQUIRE(limits.size() == 1);
  CHECK(limits[0].name == "the limit of cgroup /pod");
  CHECK(limits[0].bytes == 100 * kMiB);
  CHECK(limits[0].used_bytes == 39 * kMiB);
  CHECK(cgroup.oom_kills() == 2U);
  CHECK(cgroup.limit_reached(kGiB).value_or(Limit()).bytes == 100 * kMiB);
  CHECK(cgroup.limits(50 * kMiB).empty());
}

TEST_CASE("a version 1 container has only its own cgroup mounted") {
  const Tree tree;
  tree.write("memory.limit_in_bytes", mebibytes(64));
  tree.write("memory.max_usage_in_bytes", mebibytes(20));
  tree.write("memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 1\n");
  const std::string type = "cgroup cgroup rw,memory";
  const Cgroup cgroup =
      tree.locate("5:cpu:/\n4:memory:/docker/a\\x2db\n0::/\n", "/docker/a\\134x2db", type);
  CHECK(cgroup.limits(kGiB).size() == 1);
  CHECK(cgroup.oom_kills() == 1U);
  CHECK(!cgroup.limit_reached(kGiB));
  CHECK(tree.locate("4:memory:/docker/ab\n", "/docker/a", type).limits(kGiB).empty());
}

}  // namespace
}  // namespace memwatch::report
