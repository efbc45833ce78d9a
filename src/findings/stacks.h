// What the formats that show whole stacks have in common.
#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/report.h"

namespace memwatch::report {

enum class Frames : std::uint8_t {
  kShown,          // Those of a diagnosis's "at" line.
  kNoPassThrough,  // Without operator new, std:: and the like, or the insides of a PyTorch
                   // operator.
  kAll,
};

// Innermost first, and never empty. Of merged stacks, only the frames that they have in common.
std::vector<const Frame*> frames_of(const Site& site, Frames which);

// As frame_text, but "import torch" where an import begins.
std::string frame_name(const Frame& frame);

// For each of the report's processes, its name, with its pid if others have that name.
std::vector<std::string> process_labels(const Report& report);

// One sentence, for a report with sampled stacks.
std::string sampling_text(const Report& report);

// Numbers distinct keys from 0, in the order in which they come.
template <class Key>
class Numbering {
 public:
  // The key's number, and whether it is new.
  std::pair<std::size_t, bool> add(const Key& key) {
    const auto [entry, is_new] = numbers_.try_emplace(key, numbers_.size());
    return {entry->second, is_new};
  }

 private:
  std::unordered_map<Key, std::size_t> numbers_;
};

}  // namespace memwatch::report
