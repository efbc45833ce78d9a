#include "symbols/symbolizer.h"

#include <utility>

#include "base/system.h"
#include "model/text.h"
#include "naming/pass_through.h"
#include "symbols/module_symbols.h"

namespace memwatch::report {
namespace {

constexpr std::chrono::seconds kTimeForSourceLines(3);

}  // namespace

struct Symbolizer::File {
  std::optional<ModuleSymbols> symbols;
  // By offset, and apart for processes with Python frames, which hide the interpreter's.
  std::array<std::unordered_map<std::uint64_t, Stack>, 2> frames;
};

Symbolizer::Symbolizer(Detail detail, std::size_t most_stacks)
    : detail_(detail),
      most_stacks_(most_stacks),
      source_deadline_(std::chrono::steady_clock::now() + kTimeForSourceLines) {}

Symbolizer::~Symbolizer() = default;

const Stack& Symbolizer::frames_at(const ModuleFile& module, std::uintptr_t return_address,
                                   bool under_python) {
  const std::string name(base_name(module.path));
  auto& file = files_[{module.path, module.build_id, module.file_version}];
  if (file == nullptr) {
    file = std::make_unique<File>();
    const bool is_file = !name.empty() && !name.starts_with("linux-vdso");
    if (detail_ != Detail::kAddresses && is_file && !module.is_memwatch &&
        !file->symbols.emplace(module).is_usable()) {
      unusable_.insert(name);
      ran_out_of_descriptors_ |=
          sys::Descriptor(sys::call(SYS_openat, AT_FDCWD, "/", O_PATH)).get() == -EMFILE;
    }
  }
  // A return address may already belong to the next line, or the next function.
  const std::uint64_t offset = return_address - module.bias - 1;
  Stack& stack = file->frames[under_python ? 1 : 0][offset];
  if (!stack.empty() || module.is_memwatch) return stack;

  // No row leads with the runtime, and unpacking libc's debug file costs more than all the rest.
  const bool python_runtime = under_python && is_python_runtime(module.path);
  bool with_source = detail_ == Detail::kSourceLines && !is_runtime_module(name) && !python_runtime;
  if (with_source && std::chrono::steady_clock::now() > source_deadline_) {
    with_source = false;
    ran_out_of_time_ = true;
  }
  std::optional<ModuleSymbols>& symbols = file->symbols;
  std::vector<Frame> found(1);
  if (symbols) found = symbols->frames_at(offset, with_source);
  if (const auto learnt = learnt_.find({module.path, offset});
      learnt != learnt_.end() && found[0].line == 0)
    found = learnt->second;
  for (Frame& frame : found) {
    frame.module = name;
    frame.offset = offset;
    frame.interpreter = python_runtime || (module.is_interpreter && is_interpreter_code(frame));
    classify(frame);
    stack.push_back(std::make_shared<const Frame>(std::move(frame)));
  }
  return stack;
}

Stack Symbolizer::known_frames() const {
  Stack known;
  for (const auto& [key, file] : files_) {
    for (const auto& by_offset : file->frames) {
      for (const auto& [offset, stack] : by_offset) {
        for (const auto& frame : stack) {
          auto copy = std::make_shared<Frame>(*frame);
          copy->module = get<0>(key);
          known.push_back(std::move(copy));
        }
      }
    }
  }
  return known;
}

void Symbolizer::learn(const Stack& frames) {
  std::vector<Frame> calls;
  for (const auto& frame : frames) {
    calls.push_back(*frame);
    if (!frame->inlined) learnt_[{frame->module, frame->offset}] = std::exchange(calls, {});
  }
}

Symbolizer::ForProcess::ForProcess(Symbolizer& symbolizer, Catalog catalog)
    : symbolizer_(symbolizer), catalog_(std::move(catalog)) {
  if (!catalog_.unread_python.empty()) symbolizer_.unread_pythons_.insert(catalog_.unread_python);
}

const Stack& Symbolizer::ForProcess::frames_of(ledger::Frame frame) {
  if (!ledger::is_python(frame)) {
    return symbolizer_.frames_at(catalog_.modules[frame.module()], frame.address(),
                                 catalog_.has_python_frames);
  }
  const PythonFunction& function = catalog_.functions[ledger::function_of(frame)];
  auto named = std::make_shared<Frame>();
  named->function = function.name;
  named->path = function.path;
  named->line = ledger::line_of(frame);
  named->language = Language::kPython;
  named->imports = function.imports;
  classify(*named);
  return python_frames_.emplace_back(1, std::move(named));
}

Stack Symbolizer::ForProcess::stack_of(SiteId site) {
  Stack stack;
  const auto entry = catalog_.sites.find(site);
  if (entry == catalog_.sites.end()) return stack;
  stack.reserve(entry->second.stack.size());
  for (const ledger::Frame frame : entry->second.stack) {
    const Stack*& known = known_[frame.bits()];
    if (known == nullptr) known = &frames_of(frame);
    stack.insert(stack.end(), known->begin(), known->end());
  }
  return stack;
}

Site Symbolizer::ForProcess::resolve(const SiteTotal& total) {
  return {total.space, total.figures, stack_of(total.id), 1, is_late(total.id)};
}

std::vector<Site> Symbolizer::ForProcess::resolve(const std::vector<SiteTotal>& totals) {
  std::vector<Site> resolved;
  resolved.reserve(totals.size());
  for (const SiteTotal& total : totals) {
    const bool is_left_out = ++listed_ > symbolizer_.most_stacks_;
    symbolizer_.left_stacks_out_ |= is_left_out;
    resolved.push_back(is_left_out ? Site{total.space, total.figures, {}} : resolve(total));
  }
  return resolved;
}

bool Symbolizer::ForProcess::is_late(SiteId site) const {
  const auto entry = catalog_.sites.find(site);
  return entry != catalog_.sites.end() && entry->second.late;
}

std::vector<std::string> Symbolizer::notes() const {
  std::vector<std::string> notes;
  if (detail_ != Detail::kSourceLines) {
    notes.push_back(
        fmt::format("no {}: reading them failed, or needed more memory or time than there was",
                    detail_ == Detail::kFunctions ? "source lines" : "symbols"));
  } else if (ran_out_of_time_) {
    notes.emplace_back("light sites have no source lines: the time for reading them ran out");
  }
  if (left_stacks_out_)
    notes.push_back(fmt::format(
        "memory ran short, so only the heaviest {} stacks of a process were named", most_stacks_));
  if (!unusable_.empty()) {
    notes.push_back(
        fmt::format("no symbols for {}{}: {}", printable(*unusable_.begin()),
                    unusable_.size() == 1 ? "" : fmt::format(" and {} more", unusable_.size() - 1),
                    ran_out_of_descriptors_ ? "too many open files (ulimit -n)"
                                            : "removed, rebuilt or too big to map"));
  }
  for (const std::string& version : unread_pythons_) {
    notes.push_back(fmt::format(
        "no Python frames: the layout of this build of Python {} is unknown; releases of CPython "
        "3.9 to 3.14 are supported",
        printable(version)));
  }
  return notes;
}

}  // namespace memwatch::report
