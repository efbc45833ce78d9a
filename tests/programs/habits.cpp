// Unusual things that programs do with the loader, their stacks and their children.
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <string>
#include <thread>

#include "scenario.h"

namespace {

char** first_environment;

OPAQUE void* allocate() { return keep(malloc(1000)); }

void expect_child_to_succeed() {
  int status = -1;
  EXPECT(wait(&status) > 0 && status == 0);
}

SCENARIO(holds_the_loaders_lock) {
  dl_iterate_phdr(
      [](dl_phdr_info* /*info*/, std::size_t /*size*/, void* /*argument*/) {
        std::jthread([] {
          free(allocate());
          EXPECT(keep(malloc(kImpossible)) == nullptr);
          if (fork() == 0) _exit(allocate() == nullptr ? 1 : 0);
          expect_child_to_succeed();
        }).join();
        return 1;
      },
      nullptr);
}

// By its bare name, which only this program's RUNPATH can find.
SCENARIO(trades_with_a_deep_bound_plugin) {
  void* plugin = dlopen("callback.so", RTLD_NOW | RTLD_DEEPBIND);
  EXPECT(plugin != nullptr);
  auto* trade = reinterpret_cast<void* (*)(void*)>(dlsym(plugin, "trade"));
  for (int round = 0; round < 100; ++round) free(keep(realloc(trade(allocate()), 200)));
}

SCENARIO(loads_cuda_by_hand) {
  void* plugin = dlopen("cuda_loader_user.so", RTLD_NOW);
  EXPECT(plugin != nullptr);
  for (const char* name : {"through_table", "through_variable"}) {
    std::printf("%d\n", reinterpret_cast<int (*)()>(dlsym(plugin, name))());
  }
  std::printf("%d\n", (*static_cast<int (**)(unsigned)>(dlsym(plugin, "cuInit")))(3));
}

SCENARIO(calls_from_generated_code) {
  // push %rbp; mov $0x12345, %ebp; call *%rdi; pop %rbp; ret
  constexpr auto kCode =
      std::to_array<unsigned char>({0x55, 0xbd, 0x45, 0x23, 0x01, 0x00, 0xff, 0xd7, 0x5d, 0xc3});
  void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memcpy(page, kCode.data(), kCode.size());
  EXPECT(mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0);
  for (int round = 0; round < 1000; ++round) {
    free(reinterpret_cast<void* (*)(void* (*)())>(page)(allocate));
  }
}

SCENARIO(waits_for_its_own_signal) {
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGUSR1);
  sigaddset(&wanted, SIGCHLD);
  sigprocmask(SIG_BLOCK, &wanted, nullptr);
  EXPECT(keep(malloc(kImpossible)) == nullptr);
  kill(getpid(), SIGUSR1);
  EXPECT(sigwaitinfo(&wanted, nullptr) == SIGUSR1);
  const timespec now{};
  EXPECT(sigtimedwait(&wanted, nullptr, &now) < 0);
}

// Then runs again under the library in `argument`, as init systems and test runners do.
SCENARIO(adopts_orphans) {
  if (*argument == '\0') {
    waits_for_its_own_signal();
    EXPECT(wait(nullptr) < 0 && errno == ECHILD);
    return;
  }
  EXPECT(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 && setenv("LD_PRELOAD", argument, 1) == 0);
  execl("/proc/self/exe", "habits", "adopts_orphans", nullptr);
}

SCENARIO(reads_the_auxiliary_vector) {
  for (char** entry : {environ, first_environment}) {
    while (*entry != nullptr) ++entry;
    int found = 0;
    for (auto* item = reinterpret_cast<Elf64_auxv_t*>(entry + 1); item->a_type != AT_NULL; ++item) {
      if (item->a_type != AT_PAGESZ && item->a_type != AT_SYSINFO_EHDR) continue;
      found += item->a_un.a_val == getauxval(item->a_type) ? 1 : 0;
    }
    std::printf("%d\n", found);
  }
}

// As Go does.
SCENARIO(passes_on_the_first_environment) {
  if (fork() == 0) execle("/bin/echo", "echo", "child", nullptr, first_environment);
  expect_child_to_succeed();
}

SCENARIO(searches_a_long_path) {
  for (int round = 0; round < 20'000; ++round) execl("/nonexistent/tool", "tool", nullptr);
}

SCENARIO(forks_with_no_descriptors_left) {
  const rlimit few{3, 3};
  EXPECT(setrlimit(RLIMIT_NOFILE, &few) == 0);
  if (fork() == 0) _exit(allocate() == nullptr ? 1 : 0);
  expect_child_to_succeed();
}

SCENARIO(kills_a_fork_at_once) {
  const pid_t child = fork();
  if (child == 0) raise(SIGSTOP);
  EXPECT(waitpid(child, nullptr, WUNTRACED) == child && kill(child, SIGKILL) == 0);
  EXPECT(waitpid(child, nullptr, 0) == child);
}

// Leaves no room in stderr, a pipe. The argument says whether that then stays non-blocking.
SCENARIO(fills_its_stderr) {
  fcntl(STDERR_FILENO, F_SETFL, O_NONBLOCK);
  const std::string filler(4096, '\n');
  while (write(STDERR_FILENO, filler.data(), filler.size()) > 0) {
  }
  if (number_argument() == 0) fcntl(STDERR_FILENO, F_SETFL, 0);
  EXPECT(write(STDOUT_FILENO, "full\n", 5) == 5);
}

OPAQUE void in_alarm(int /*signal*/) {
  free(allocate());
  keep(0);
}

// Most of the alarms come while the clock is being read.
SCENARIO(allocates_above_the_vdso) {
  signal(SIGALRM, in_alarm);
  ualarm(5000, 5000);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (std::chrono::steady_clock::now() < deadline) {
  }
  ualarm(0, 0);
}

}  // namespace

int main(int count, char** arguments) {
  first_environment = arguments + count + 1;
  return run_scenario(count, arguments);
}
