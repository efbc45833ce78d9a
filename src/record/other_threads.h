// Holds the program's other threads, and its signals, while the root waits for its summary.
//
// Without memwatch they would be gone within microseconds. Left running after the destructors,
// they could print more, crash on destroyed objects, or exit with another status.
#pragma once

namespace memwatch::record {

void note_thread_started();

class OtherThreadsHeld {
 public:
  OtherThreadsHeld();
  // They go on a moment later, in case what remains of exit needs a lock that one of them holds.
  ~OtherThreadsHeld();
  OtherThreadsHeld(const OtherThreadsHeld&) = delete;
  OtherThreadsHeld& operator=(const OtherThreadsHeld&) = delete;
};

}  // namespace memwatch::record
