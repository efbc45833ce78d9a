// Without optimisation, string_view's range checks stay in, and refer to this in libstdc++.
namespace std {
// NOLINTNEXTLINE(bugprone-std-namespace-modification)
[[noreturn]] void __throw_out_of_range_fmt(const char* /*format*/, ...) { __builtin_trap(); }
}  // namespace std
