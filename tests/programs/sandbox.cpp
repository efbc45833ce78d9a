// Programs whose seccomp filter kills them for any call that they do not make themselves.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <string>
#include <vector>

#include "scenario.h"

namespace {

constexpr unsigned kKill = SECCOMP_RET_KILL_PROCESS;

// The number goes through every kind of instruction on its way to the comparisons.
void install(std::initializer_list<unsigned> calls, unsigned listed, unsigned others,
             bool by_prctl = false) {
  std::vector<sock_filter> code = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_STMT(BPF_ALU | BPF_LSH | BPF_K, 2),
      BPF_STMT(BPF_ST, 3),
      BPF_STMT(BPF_LD | BPF_IMM, 4),
      BPF_STMT(BPF_MISC | BPF_TAX, 0),
      BPF_STMT(BPF_LD | BPF_MEM, 3),
      BPF_STMT(BPF_JMP | BPF_JA, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_ALU | BPF_DIV | BPF_X, 0),
  };
  for (const unsigned call : calls) {
    code.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
    code.push_back(BPF_STMT(BPF_RET | BPF_K, listed));
  }
  code.push_back(BPF_STMT(BPF_RET | BPF_K, others));
  const sock_fprog program{static_cast<unsigned short>(code.size()), code.data()};
  EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  EXPECT((by_prctl ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)
                   : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program)) == 0);
}

OPAQUE void* inside(std::size_t bytes) { return keep(malloc(bytes)); }

void work() {
  for (std::size_t bytes = 1; bytes < 64 * kMiB; bytes *= 2) EXPECT(inside(bytes) != nullptr);
  for (int round = 0; round < 200'000; ++round) EXPECT(inside(100) != nullptr);
  EXPECT(inside(kImpossible) == nullptr);
  EXPECT(write(STDOUT_FILENO, "done\n", 5) == 5);
}

void allow_only_its_own(bool by_prctl) {
  install({SYS_brk, SYS_mmap, SYS_munmap, SYS_mprotect, SYS_write, SYS_openat, SYS_read, SYS_close,
           SYS_exit_group},
          SECCOMP_RET_ALLOW, kKill, by_prctl);
  work();
}
SCENARIO(tight_by_prctl) { allow_only_its_own(true); }
SCENARIO(tight_by_seccomp) { allow_only_its_own(false); }

SCENARIO(strict_mode) {
  free(inside(100));
  EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT, 0, 0, 0) == 0);
  free(inside(200));
  EXPECT(write(STDOUT_FILENO, "done\n", 5) == 5);
  syscall(SYS_exit, 0);
}

// As libseccomp's tests for features are.
SCENARIO(refused_by_the_kernel) {
  EXPECT(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, nullptr) < 0 && errno == EINVAL);
  EXPECT(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, nullptr) < 0 && errno == EFAULT);
  work();
}

SCENARIO(no_ptrace) {
  install({SYS_ptrace}, kKill, SECCOMP_RET_ALLOW);
  work();
}

SCENARIO(no_sockets_for_children) {
  install({SYS_socket}, kKill, SECCOMP_RET_ALLOW);
  for (const bool execs : {false, true}) {
    if (fork() == 0) {
      if (execs) execlp("echo", "echo", "done", nullptr);
      _exit(inside(100) == nullptr ? 1 : 0);
    }
    int status = -1;
    EXPECT(wait(&status) > 0 && status == 0);
  }
}

void exec_in_new_environment(unsigned forbidden) {
  const char* library = std::getenv("LD_PRELOAD");
  const std::string preload = std::string("LD_PRELOAD=") + (library == nullptr ? "" : library);
  const std::array<const char*, 3> environment = {preload.c_str(), "MEMWATCH_TOP=1", nullptr};
  install({forbidden}, kKill, SECCOMP_RET_ALLOW);
  EXPECT(execle("/bin/echo", "echo", "done", nullptr, environment.data()) == 0);
}
SCENARIO(no_sockets_in_new_environment) { exec_in_new_environment(SYS_socket); }
SCENARIO(no_bind_in_new_environment) { exec_in_new_environment(SYS_bind); }

}  // namespace

int main(int count, char** arguments) { return run_scenario(count, arguments); }
