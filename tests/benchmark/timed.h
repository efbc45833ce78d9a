#pragma once

#include <chrono>
#include <cstdio>

// Does the work, and prints the nanoseconds for each of its `count` parts.
void print_time_each(std::size_t count, const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
  std::printf("%.1f\n", took.count() / static_cast<double>(count));
}

void print_time_of_repeats(std::size_t count, const auto& step) {
  print_time_each(count, [&] {
    for (std::size_t index = 0; index < count; ++index) step(index);
  });
}
