// Function names.
#include <random>
#include <string>

#include "catch.h"
#include "symbols/function_name.h"

namespace memwatch::report {
namespace {

constexpr auto kSymbols = std::to_array<std::pair<const char*, const char*>>({
    {"main", "main"},
    {"", ""},
    {"_Znot_mangled", "_Znot_mangled"},
    {"grow.constprop.0.isra.0", "grow"},
    {"fopen@@GLIBC_2.2.5", "fopen"},
    {"_ZN3c109alloc_cpuEm", "c10::alloc_cpu"},
    {"_ZN3c109alloc_cpuEm.cold", "c10::alloc_cpu"},
    {"_ZNK5Model7forwardERKSt6vectorIfSaIfEE", "Model::forward"},
    {"_ZN5ModelC2Ev", "Model::Model"},
    {"_ZN5ModelD1Ev", "Model::~Model"},
    {"_ZN12_GLOBAL__N_14loadEv", "load"},
    {"_Z4nameB5cxx11v", "name"},
    {"_ZNSt6vectorIiSaIiEE17_M_realloc_insertIJRKiEEEvN9__gnu_cxx17__normal_iteratorIPiS1_EEDpOT_",
     "std::vector::_M_realloc_insert"},
    {"_Z4makeIiESt6vectorIT_SaIS1_EEm", "make"},
    {"_Z4makeIiEPKcT_", "make"},
    {"_Znam", "operator new[]"},
    {"_ZN6MatrixclEii", "Matrix::operator()"},
    {"_ZN6MatrixixEi", "Matrix::operator[]"},
    {"_ZlsIiER3LogS1_T_", "operator<<"},
    {"_ZNK6MatrixcvbEv", "Matrix::operator bool"},
    {"_ZNKR6Matrix4copyEv", "Matrix::copy"},
    {"_ZZ4mainENKUliE_clEi", "main::{lambda#1}::operator()"},
    {"_ZThn8_N5Model4stepEv", "Model::step"},
    {"push_back<std::pair<int, int> >", "push_back"},
});

TEST_CASE("functions are named as a person would say them") {
  for (const auto& [symbol, name] : kSymbols) CHECK(function_name(symbol) == name);
}

TEST_CASE("a damaged symbol still gets a name") {
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string symbol = kSymbols[random() % kSymbols.size()].first + std::string("x>");
    symbol[random() % symbol.size()] = "<>()[] &_Z"[random() % 10];
    REQUIRE_NOTHROW(function_name(symbol.c_str()));
  }
}

}  // namespace
}  // namespace memwatch::report
