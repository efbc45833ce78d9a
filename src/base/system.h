// Thin system calls that never touch errno, so that they are usable inside a hook.
#pragma once

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "arch/machine.h"
#include "base/system_calls.h"

namespace memwatch::sys {

template <class Argument>
long as_word(Argument argument) {
  if constexpr (std::is_pointer_v<Argument> || std::is_null_pointer_v<Argument>) {
    return reinterpret_cast<long>(argument);
  } else {
    return static_cast<long>(argument);
  }
}

long call_with(CallNumber number, const Arguments& arguments);

// Returns the result, or minus the error number: EPERM for a call that the program has forbidden.
template <class... Values>
long call(CallNumber number, Values... arguments) {
  return call_with(number, {as_word(arguments)...});
}

template <class... Values>
long call_uninterrupted(CallNumber number, Values... arguments) {
  long result = -EINTR;
  while (result == -EINTR) result = call(number, arguments...);
  return result;
}

inline int process_id() { return static_cast<int>(call(SYS_getpid)); }

// Each returns null when the kernel refuses.
std::byte* map_private(std::size_t bytes);
std::byte* map_shared(int descriptor, std::size_t bytes);
// Maps `bytes` of the shared file behind `page`, starting at that page. Needs no descriptor.
std::byte* map_shared_from(std::byte* page, std::size_t bytes);
void unmap(void* address, std::size_t bytes);

// Bytes that the functions above hold at present: memwatch's share of the address space.
std::size_t mapped_bytes();

struct AddressRange {
  std::uintptr_t start;
  std::uintptr_t end;
};
// The lowest of those mappings that ends above `address`. It knows 4,096 at a time.
std::optional<AddressRange> own_mapping_above(std::uintptr_t address);

// Call before the program has the kernel lock its future mappings. memwatch's then stay unlocked.
void expect_locked_mappings();

// A memory file that cannot shrink, of `bytes` or as many as `ulimit -f` allows.
// Returns -1 when that is fewer than `least_bytes`; otherwise sets `bytes` to the size.
int create_memory_file(const char* name, std::size_t least_bytes, std::size_t& bytes);

// Closes this descriptor and every higher one.
void close_from(int first);

// Whether reading the aligned word that holds `address` would succeed.
bool is_readable(std::uintptr_t address);

// Has the kernel back the page that holds `address`, without changing its contents. Under strict
// overcommit a plain first write to a memory file raises SIGBUS where this returns false.
bool commit_page(const void* address);

std::chrono::nanoseconds monotonic_time();

// Waits for the descriptor to have one of poll's `events`. True only if the time ran out.
bool poll_times_out(int descriptor, short events, std::chrono::nanoseconds longest);

// The word may be shared between processes.
void wait_while_equal(const std::atomic<std::uint32_t>& word, std::uint32_t value,
                      std::chrono::nanoseconds longest);
void wake_all(const std::atomic<std::uint32_t>& word);

// Holds back every signal from the calling thread.
class SignalsBlocked {
 public:
  SignalsBlocked();
  ~SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  std::uint64_t previous_ = 0;
};

// For the few paths that call into libc or another library.
class ErrnoKept {
 public:
  ErrnoKept() = default;
  ~ErrnoKept() { errno = saved_; }
  ErrnoKept(const ErrnoKept&) = delete;
  ErrnoKept& operator=(const ErrnoKept&) = delete;

 private:
  int saved_ = errno;
};

// Owns a descriptor. Negative values stand for none.
class Descriptor {
 public:
  explicit Descriptor(long number = -1) : number_(static_cast<int>(number)) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    const Descriptor previous(number_);
    number_ = other.release();
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) call(SYS_close, number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  [[nodiscard]] int get() const { return number_; }
  int release() {
    const int number = number_;
    number_ = -1;
    return number;
  }

 private:
  int number_;
};

}  // namespace memwatch::sys
