#include "python/interpreter.h"

#include <algorithm>
#include <charconv>

#include "base/system.h"
#include "unwind/loaded_objects.h"

namespace memwatch::python {

constinit std::atomic<const Interpreter*> found_interpreter{};

namespace {

// Only picks the thread that examines a module, so the first look at it is relaxed.
constinit std::array<std::atomic<bool>, ledger::kModuleLimit> examined{};

// A host may unload one interpreter and load another. Entries are never reused, since another
// thread may be reading one.
constinit std::array<Interpreter, 64> interpreters{};
constinit std::atomic<std::size_t> interpreter_count{};

// Enough of the loader's entry to look symbols up, made without touching the loader's list.
link_map object_of(const unwind::Module& module) {
  link_map object{};
  object.l_addr = module.bias;
  for (const ElfW(Phdr) & segment : module.segments) {
    if (segment.p_type != PT_DYNAMIC) continue;
    object.l_ld = reinterpret_cast<ElfW(Dyn)*>(module.bias + segment.p_vaddr);
  }
  return object;
}

// A program that names a library's variable holds the copy that everyone uses.
Address find_variable(const link_map& object, std::string_view name) {
  const unwind::Definition copy = unwind::find_in(*unwind::first_object(), name);
  return reinterpret_cast<Address>(copy ? copy.address : unwind::find_in(object, name).address);
}

// 0 for anything but a release of Python 3. Layouts still change between alphas and betas.
int minor_version(std::string_view version) {
  if (!version.starts_with("3.") || version.find_first_of("ab") != std::string_view::npos) return 0;
  int minor = 0;
  std::from_chars(version.data() + 2, version.data() + version.size(), minor);
  return minor;
}

// The sizes of the types tell apart the builds of one version, and rule out altered ones.
const Layout* find_layout(const link_map& object, int minor) {
  for (const Layout& layout : known_layouts()) {
    const auto has_size = [&](std::string_view name, std::size_t size) {
      const Address type = find_variable(object, name);
      // After the header come ob_size, tp_name and tp_basicsize.
      return type != 0 && load(type + layout.header + 2 * arch::kWord) == size;
    };
    if (layout.minor == minor && has_size("PyCode_Type", layout.code.type_size) &&
        has_size("PyFrame_Type", layout.frame.type_size) &&
        has_size("PyUnicode_Type", layout.string.other_data + arch::kWord)) {
      return &layout;
    }
  }
  return nullptr;
}

void describe(const link_map& object, std::string_view version, Interpreter& interpreter) {
  version = version.substr(0, version.find(' '));
  TextWriter(interpreter.version) << version;
  const int minor = minor_version(version);
  const unwind::Definition evaluator = unwind::find_in(object, "_PyEval_EvalFrameDefault");
  interpreter.evaluator = reinterpret_cast<Address>(evaluator.address);
  interpreter.evaluator_bytes = evaluator.size;
  interpreter.code_type = find_variable(object, "PyCode_Type");
  interpreter.thread_state = unwind::find_in(object, "PyGILState_GetThisThreadState").as<void*()>();
  interpreter.is_finalizing =
      unwind::find_in(object, minor < 13 ? "_Py_IsFinalizing" : "Py_IsFinalizing").as<int()>();
  if (interpreter.thread_state != nullptr && interpreter.is_finalizing != nullptr) {
    interpreter.layout = find_layout(object, minor);
  }
}

}  // namespace

// Finalising frees the states of daemon threads, which may be here meanwhile, but leaves their
// frames. So what was read from a state counts only if finalising has still not begun afterwards.
Interpreter::Thread Interpreter::this_thread() const {
  if (is_finalizing() != 0) return {};
  const auto state = reinterpret_cast<Address>(thread_state());
  if (state == 0) return {};
  const Layout::Thread& at = layout->thread;
  Thread thread{at.top_frame == 0 ? 0 : load(state + at.top_frame),
                at.activation == 0 ? 0 : load(state + at.activation)};
  if (is_finalizing() != 0) return {};
  if (at.top_frame == 0 && thread.activation != 0) {
    thread.top_frame = load(thread.activation + at.its_frame);
  }
  return thread;
}

void look_for_interpreter(const unwind::Modules& modules, ledger::ModuleId module) {
  if (module == ledger::kNoModule) return;
  if (examined[module].load(std::memory_order_relaxed) || examined[module].exchange(true)) return;
  const Interpreter* known = found_interpreter.load(std::memory_order_acquire);
  if (known != nullptr && modules.is_loaded(known->module)) return;

  const link_map object = object_of(modules.get(module));
  auto* version = unwind::find_in(object, "Py_GetVersion").as<const char*()>();
  if (version == nullptr) return;
  const std::size_t index = interpreter_count.fetch_add(1);
  if (index >= interpreters.size()) return;
  const sys::ErrnoKept errno_kept;
  interpreters[index].module = module;
  describe(object, version(), interpreters[index]);
  found_interpreter.store(&interpreters[index], std::memory_order_release);
  // It is looked at again if it comes back after another has taken its place.
  if (known != nullptr) examined[known->module].store(false);
}

}  // namespace memwatch::python
