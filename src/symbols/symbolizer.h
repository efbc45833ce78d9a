// Ledger frames -> named frames. Reads local files only.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "model/site.h"
#include "snapshot/catalog.h"

namespace memwatch::report {

class ModuleSymbols;

enum class Detail : std::uint8_t { kSourceLines, kFunctions, kAddresses };

class Symbolizer {
 public:
  // In a list of a process's sites, those beyond `most_stacks` get no frames.
  explicit Symbolizer(Detail detail, std::size_t most_stacks = SIZE_MAX);
  ~Symbolizer();
  Symbolizer(const Symbolizer&) = delete;
  Symbolizer& operator=(const Symbolizer&) = delete;

  // One process's sites. Ask for the important ones first: source lines have a time limit.
  class ForProcess {
   public:
    ForProcess(Symbolizer& symbolizer, Catalog catalog);

    // Without memwatch's own frames. Empty for a long-tail site.
    Stack stack_of(SiteId site);
    Site resolve(const SiteTotal& total);
    std::vector<Site> resolve(const std::vector<SiteTotal>& totals);

   private:
    [[nodiscard]] bool is_late(SiteId site) const;
    const Stack& frames_of(ledger::Frame frame);

    Symbolizer& symbolizer_;
    Catalog catalog_;
    std::size_t listed_ = 0;
    std::unordered_map<std::uint64_t, const Stack*> known_;
    std::deque<Stack> python_frames_;
  };

  // The native frames named so far, with whole paths for their modules, and such frames from
  // another symbolizer, which then stand in where this one finds no source line.
  [[nodiscard]] Stack known_frames() const;
  void learn(const Stack& frames);

  // What the stacks so far lack, and why.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  struct File;

  const Stack& frames_at(const ModuleFile& module, std::uintptr_t return_address,
                         bool under_python);

  Detail detail_;
  std::size_t most_stacks_;
  bool left_stacks_out_ = false;
  std::chrono::steady_clock::time_point source_deadline_;
  bool ran_out_of_time_ = false;
  bool ran_out_of_descriptors_ = false;
  std::map<std::tuple<std::string, std::vector<std::uint8_t>, std::int64_t>, std::unique_ptr<File>>
      files_;
  // By path and offset.
  std::map<std::pair<std::string, std::uint64_t>, std::vector<Frame>> learnt_;
  std::set<std::string> unusable_;
  std::set<std::string> unread_pythons_;
};

}  // namespace memwatch::report
