// The pure parts of a report: function names, masked command lines and the diagnosis on the host.
#include <cerrno>
#include <random>
#include <string>
#include <vector>

#include "builders/secrets.h"
#include "catch.h"
#include "diagnosis/diagnosis.h"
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

using Words = std::vector<std::string>;

TEST_CASE("secrets in a command line are masked") {
  const Words command = GENERATE(
      Words{"train", "--password", "hunter2"}, Words{"train", "--api-key=hunter2"},
      Words{"train", "--hf_token", "hunter2"},
      Words{"env", "AWS_SECRET_ACCESS_KEY=hunter2", "train"},
      Words{"train", "wandb.api_key=hunter2"}, Words{"psql", "postgres://me:hunter2@db/x"},
      Words{"train", "--db=mysql://me:hunter2@db"},
      Words{"curl", "-H", "Authorization: Bearer hunter2"},
      Words{"sh", "-c", "HF_TOKEN=hunter2 train --secret  hunter2\ntrue"},
      Words{"curl", "https://example.com/data?page=2&token=hunter2"},
      Words{"train", "--hub=https://example.com/data?token=hunter2"},
      Words{"curl", "--header=Authorization: Basic hunter2"},
      Words{"curl", "-H", "X-Api-Key:hunter2"}, Words{"docker", "run", "--env=API_KEY=a hunter2"},
      Words{"env", "PASSWORD=a hunter2"},
      Words{"train", R"(--config={"lr": 1, "password": "a\" hunter2"})"},
      Words{"train", "--db", "Server=a;Password=hunter2;Port=1"},
      Words{"git", "clone", "https://hunter2@example.com/a.git"},
      Words{"train", "redis://a:b@one,redis://me:a@hunter2@two"},
      Words{"sh", "-ec", "train --password 'a hunter2' --token\thunter2 X_TOKEN=a\\ hunter2"},
      Words{"sh", "-c", "curl -H 'Authorization: token hunter2' example.com"},
      Words{"train", "--private-key", "hunter2"}, Words{"train", "--pass=hunter2"},
      Words{"login", "hf_AAAAAAAAAAAAAAAAhunter2"});
  CAPTURE(command);
  const Words masked = without_secrets(command);
  CHECK(masked.size() == command.size());
  CHECK(masked[0] == command[0]);
  for (const std::string& word : masked) CHECK(word.find("hunter2") == std::string::npos);
}

TEST_CASE("a script keeps what follows its secret") {
  CHECK(without_secrets({"sh", "-c", "A_TOKEN='a b' train --token c --lr 1"})[2] ==
        "A_TOKEN=*** train --token *** --lr 1");
  CHECK(without_secrets({"https://me:a@host/?sig=b&page=2"})[0] ==
        "https://me:***@host/?sig=***&page=2");
}

TEST_CASE("the rest of a command line is left alone") {
  const Words command = {"train",
                         "--max-tokens",
                         "512",
                         "--tokenizer=gpt2",
                         "token",
                         "x",
                         "",
                         "https://example.com:8080/a@b",
                         "a  b ",
                         "test_token::test_secret",
                         "--first-pass",
                         "ssh://git@host/a",
                         "hf_models_for_the_second_run",
                         "--password"};
  CHECK(without_secrets(command) == command);
}

// A failed 64 MiB malloc, on a roomy machine with no limits.
FailureFacts roomy_machine() {
  FailureFacts facts;
  facts.space = Space::kHeap;
  facts.request = {64 * kMiB};
  facts.error_code = ENOMEM;
  SystemFacts& system = facts.system;
  system.ram_bytes = 16 * kGiB;
  system.swap_bytes = 4 * kGiB;
  system.committed_bytes = 3 * kGiB;
  system.commit_limit_bytes = 12 * kGiB;
  system.max_map_count = 65'530;
  system.map_count = 100;
  system.virtual_bytes = 2 * kGiB;
  system.data_bytes = kGiB;
  return facts;
}

void check_diagnosis(const FailureFacts& facts, const std::string& verdict, bool out_of_memory,
                     const Words& evidence = {}) {
  const Diagnosis diagnosis = diagnose(facts);
  std::string text;
  for (const std::string& sentence : diagnosis.cause) text += sentence + ' ';
  CAPTURE(text);
  CHECK(std::string(name_of(diagnosis.verdict)) == verdict);
  CHECK(diagnosis.out_of_memory == out_of_memory);
  CHECK(!diagnosis.next.empty());
  for (const std::string& part : evidence) CHECK(text.find(part) != std::string::npos);
}

TEST_CASE("with no limit in sight, the verdict is unknown rather than a guess") {
  FailureFacts facts = roomy_machine();
  check_diagnosis(facts, "unknown", false, {"ulimit -v", "65,530"});
  facts.system.address_space_limit = 4 * kGiB;
  facts.system.data_limit = 2 * kGiB;
  check_diagnosis(facts, "unknown", false, {"4.00 GiB"});
  facts.system = {};
  check_diagnosis(facts, "unknown", false, {"/proc"});
}

TEST_CASE("too_large starts above RAM plus swap, whatever other limits there are") {
  FailureFacts facts = roomy_machine();
  facts.request = {20 * kGiB};
  check_diagnosis(facts, "unknown", false);
  facts.system.address_space_limit = 4 * kGiB;
  facts.request = {20 * kGiB + 1};
  check_diagnosis(facts, "too_large", true, {"20.0 GiB"});
  facts.request = {4, 15 * kGiB};
  check_diagnosis(facts, "too_large", true, {"3.0 times"});
  CHECK(!diagnose(facts).holders_matter);
}

TEST_CASE("size_bug gives the signed value and the likely intention") {
  FailureFacts facts = roomy_machine();
  const auto wrapped = static_cast<std::uint64_t>(-1'794'967'296);
  facts.request = {wrapped};
  check_diagnosis(facts, "size_bug", false, {"-1794967296", "2500000000 bytes"});
  facts.request = {wrapped * 4};
  check_diagnosis(facts, "size_bug", false, {"-1794967296", "10000000000 bytes"});
  facts.request = {8, wrapped};
  check_diagnosis(facts, "size_bug", false, {"-1794967296", "20000000000 bytes"});
  facts.request = {static_cast<std::uint64_t>(INT32_MIN)};
  check_diagnosis(facts, "size_bug", false, {"-2147483648", "2147483648 bytes"});
  facts.request = {SIZE_MAX};
  check_diagnosis(facts, "size_bug", false, {"-1 ", "error code"});
  facts.request = {8 * kGiB, 8 * kGiB};
  check_diagnosis(facts, "size_bug", false, {"8589934592 times 8589934592"});
}

TEST_CASE("EINVAL is not about memory, even at a limit") {
  FailureFacts facts = roomy_machine();
  facts.system.address_space_limit = facts.system.virtual_bytes;
  facts.error_code = EINVAL;
  facts.request.alignment = 24;
  check_diagnosis(facts, "not_memory", false, {"24"});
}

TEST_CASE("the limit that the request crosses is the one named") {
  FailureFacts facts = roomy_machine();
  facts.system.address_space_limit = 2 * kGiB + 32 * kMiB;
  check_diagnosis(facts, "address_space_limit", true, {"ulimit -v", "2.03 GiB", "2.00 GiB"});
  CHECK(diagnose(facts).holders_matter);
  facts.system.address_space_limit = 2 * kGiB + 65 * kMiB;
  facts.system.data_limit = kGiB + 32 * kMiB;
  check_diagnosis(facts, "data_limit", true, {"ulimit -d", "1.03 GiB", "1.00 GiB"});
}

TEST_CASE("holders are not blamed for a request that alone is over the limit") {
  FailureFacts facts = roomy_machine();
  facts.system.address_space_limit = 3 * kGiB;
  facts.request = {4 * kGiB};
  check_diagnosis(facts, "address_space_limit", true);
  CHECK(!diagnose(facts).holders_matter);
}

TEST_CASE("commit_limit needs strict overcommit") {
  FailureFacts facts = roomy_machine();
  facts.system.committed_bytes = 12 * kGiB - 32 * kMiB;
  check_diagnosis(facts, "unknown", false);
  facts.system.overcommit_mode = 2;
  check_diagnosis(facts, "commit_limit", true, {"12.0 GiB", "vm.overcommit_memory"});
  facts.system.committed_bytes = 12 * kGiB - 128 * kMiB;
  check_diagnosis(facts, "unknown", false);
  facts.system.commit_reserve_bytes = 100 * kMiB;
  check_diagnosis(facts, "commit_limit", true, {"100 MiB"});
}

TEST_CASE("map_count_limit gives both figures") {
  FailureFacts facts = roomy_machine();
  facts.system.map_count = 65'531;
  check_diagnosis(facts, "map_count_limit", true, {"65,531", "65,530"});
}

TEST_CASE("any facts give a cause, with no nan or inf") {
  std::mt19937_64 random(1);
  const auto any = [&] { return random() % 4 == 0 ? 0 : random() >> random() % 64; };
  for (int round = 0; round < 5000; ++round) {
    FailureFacts facts = roomy_machine();
    facts.request = {any(), any(), any()};
    facts.system.ram_bytes = any();
    facts.system.swap_bytes = 0;
    facts.system.address_space_limit = any();
    facts.system.virtual_bytes = any();
    const Diagnosis diagnosis = diagnose(facts);
    REQUIRE(!diagnosis.cause.empty());
    for (const std::string& sentence : diagnosis.cause) {
      REQUIRE(sentence.find("nan") == std::string::npos);
      REQUIRE(sentence.find("inf ") == std::string::npos);
    }
  }
}

}  // namespace
}  // namespace memwatch::report
