// forbid_call kill|errno NUMBER PROGRAM [ARGUMENT]: execs PROGRAM under a filter on one call.
// forbid_call plain|threaded: what such a program does.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static int forbid(unsigned action, unsigned number) {
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, action),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog program = {sizeof code / sizeof *code, code};
  const struct rlimit no_core = {0, 0};
  return setrlimit(RLIMIT_CORE, &no_core) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

// Makes no system call, which might come before the process's end or after it.
static void* spin(void* running) {
  for (;;) __atomic_store_n((int*)running, 1, __ATOMIC_RELAXED);
  return NULL;
}

int main(int count, char** arguments) {
  if (count > 3) {
    const int kills = strcmp(arguments[1], "kill") == 0;
    if (!forbid(kills ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM, atoi(arguments[2])))
      return 99;
    execv(arguments[3], arguments + 3);
    return 2;
  }
  const int threaded = strcmp(arguments[1], "threaded") == 0;
  static int running;
  pthread_t thread;
  if (threaded && pthread_create(&thread, NULL, spin, &running) != 0) return 3;
  // It yields at least once, so that it makes the same calls whichever thread is quicker.
  for (int waits = threaded; waits; waits = !__atomic_load_n(&running, __ATOMIC_RELAXED))
    sched_yield();
  void* volatile block = malloc(100);
  free(block);
  if (write(STDOUT_FILENO, "done\n", 5) != 5) return 4;
  if (threaded) return 0;
  _exit(0);
}
