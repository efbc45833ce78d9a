// Whether a program will load the library.
#pragma once

#include <string>

namespace memwatch::cli {

struct Obstacle {
  std::string reason;               // Completes "it ..."; empty when the program can be watched.
  bool preload_would_harm = false;  // Its loader would complain, or refuse to start it.
};

// For a script, looks at its interpreter.
Obstacle find_obstacle(const std::string& path);

}  // namespace memwatch::cli
