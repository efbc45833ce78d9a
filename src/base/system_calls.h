// Every system call that the library can make. sys::call compiles for no other, and a program's
// seccomp filter is tried on all of them before the library loads into that program's children.
// Each exists on aarch64 too, which rules out open, stat, poll, dup2, readlink and their like.
#pragma once

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <csignal>

// Newer than the headers of Linux 4.18. Their numbers are the same on every processor.
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

namespace memwatch::sys {

using Arguments = std::array<long, 6>;

// A call has one entry for each operation that filters tell apart by an argument.
struct CallForm {
  long number;
  Arguments arguments{};
};

// What any process of a run may make.
inline constexpr auto kMemberCalls = std::to_array<CallForm>({
    // Memory.
    {SYS_ftruncate},
    {SYS_madvise, {0, 0, MADV_DONTDUMP}},
    {SYS_madvise, {0, 0, MADV_DONTNEED}},
    {SYS_madvise, {0, 0, MADV_NOHUGEPAGE}},
    {SYS_madvise, {0, 0, MADV_WIPEONFORK}},
    {SYS_memfd_create, {0, MFD_CLOEXEC | MFD_ALLOW_SEALING}},
    {SYS_mlock2},
    {SYS_mmap, {0, 0, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE}},
    {SYS_mmap, {0, 0, PROT_READ | PROT_WRITE, MAP_SHARED}},
    {SYS_mprotect, {0, 0, PROT_READ}},
    {SYS_mremap, {0, 0, 0, MREMAP_MAYMOVE}},
    {SYS_munlock},
    {SYS_munmap},
    // Waiting, and probing memory.
    {SYS_clock_gettime},
    {SYS_futex, {0, FUTEX_CMP_REQUEUE_PRIVATE}},
    {SYS_futex, {0, FUTEX_WAIT}},
    {SYS_futex, {0, FUTEX_WAKE}},
    {SYS_futex, {0, FUTEX_WAKE_OP_PRIVATE}},
    {SYS_nanosleep},
    {SYS_ppoll},
    {SYS_sched_yield},
    // Files.
    {SYS_close},
    {SYS_faccessat, {AT_FDCWD}},
    {SYS_fcntl, {0, F_ADD_SEALS}},
    {SYS_fcntl, {0, F_DUPFD_CLOEXEC}},
    {SYS_fstat},
    {SYS_getcwd},
    {SYS_getdents64},
    {SYS_newfstatat, {AT_FDCWD}},
    {SYS_openat, {AT_FDCWD, 0, O_RDONLY | O_CLOEXEC}},
    {SYS_pread64},
    {SYS_read},
    {SYS_readlinkat, {AT_FDCWD}},
    {SYS_write},
    // The process and its signals. rt_sigreturn is made by glibc, when the one handler returns.
    {SYS_getpid},
    {SYS_getppid},
    {SYS_getrusage},
    {SYS_gettid},
    {SYS_prlimit64},
    {SYS_rt_sigaction},
    {SYS_rt_sigpending},
    {SYS_rt_sigprocmask},
    {SYS_rt_sigreturn},
    {SYS_rt_sigtimedwait},
    {SYS_tgkill},
    {SYS_uname},
    // Joining a run.
    {SYS_connect},
    {SYS_getsockopt},
    {SYS_recvmsg},
    {SYS_sendmsg},
    {SYS_setsockopt},
    {SYS_socket, {AF_UNIX, SOCK_SEQPACKET | int{SOCK_CLOEXEC}}},
});

// For starting a watcher, as a child does that has its own gate or outlives its run, and for
// continuing a stopped one. A process can join without them. clone and exit are made by glibc's
// clone.
inline constexpr auto kWatcherControlCalls = std::to_array<CallForm>({
    {SYS_bind},
    {SYS_clone, {CLONE_UNTRACED | CLONE_VM | CLONE_VFORK}},
    {SYS_clone, {CLONE_VM | CLONE_VFORK | SIGCHLD}},
    {SYS_close_range},
    {SYS_dup3},
    {SYS_execve},
    {SYS_exit},
    {SYS_fcntl, {0, F_DUPFD}},
    {SYS_getrandom},
    {SYS_kill},
    {SYS_listen},
    {SYS_pidfd_open},
    {SYS_prctl, {PR_GET_CHILD_SUBREAPER}},
    {SYS_setsid},
    {SYS_wait4},
});

void add_this_call_to_a_table();  // Never defined: the compiler's message names it.

// The number of a call in the tables. Implicit, and a compile error for any other.
struct CallNumber {
  consteval CallNumber(long number) : value(number) {  // NOLINT(google-explicit-constructor)
    if (std::ranges::count(kMemberCalls, number, &CallForm::number) == 0 &&
        std::ranges::count(kWatcherControlCalls, number, &CallForm::number) == 0)
      add_this_call_to_a_table();
  }
  long value;
};

}  // namespace memwatch::sys
