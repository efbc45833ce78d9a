// The seccomp filters that the program has put on itself. One may kill it for a call that only
// memwatch makes, so each of those is first run through them here.
//
// A filter binds one thread, or all; every thread is taken to be bound by every filter.
#pragma once

#include <linux/filter.h>

#include <algorithm>
#include <span>

#include "base/system_calls.h"

namespace memwatch::sys {

struct Filter;

// Call before the kernel gets the filter, since it may bind other threads at once.
Filter* note_filter(std::span<const sock_filter> code);
// The kernel has refused it.
void forget_filter(Filter* filter);

enum class FilterResult { kAllowed, kRefused, kFatal };
FilterResult filter_result(long number, const Arguments& arguments);
inline bool allows(CallNumber number) {
  return filter_result(number.value, {}) == FilterResult::kAllowed;
}

// A filter outlives exec and the library's copy of it does not, so a new program's library could
// not tell which calls to avoid.
inline bool would_kill_for(std::span<const CallForm> calls) {
  return std::ranges::any_of(calls, [](const CallForm& call) {
    return filter_result(call.number, call.arguments) == FilterResult::kFatal;
  });
}

}  // namespace memwatch::sys
