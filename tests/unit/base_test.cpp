// Units, sizes as people type them, options and output paths.
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "base/options.h"
#include "base/output_path.h"
#include "base/process_stat.h"
#include "base/units.h"
#include "catch.h"

namespace memwatch {
namespace {

template <class Value>
using Cases = std::initializer_list<std::pair<const char*, Value>>;

std::string text(auto value) {
  TextBuffer<64> out;
  return std::string((out << value).view());
}

TEST_CASE("sizes are right on both sides of every unit boundary") {
  const std::vector<std::string> units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  const std::size_t power = GENERATE(range(1, 7));
  const std::uint64_t one = std::uint64_t{1} << (10 * power);
  CHECK(text(Bytes{one - one / 1024}) == "1023 " + units[power - 1]);
  CHECK(text(Bytes{one - 1}) == (power == 1 ? "1023 B" : "1.00 " + units[power]));
  CHECK(text(Bytes{one}) == "1.00 " + units[power]);
  CHECK(text(Bytes{one + 1}) == "1.00 " + units[power]);
  CHECK(text(Bytes{10 * one - 1}) == "10.0 " + units[power]);
  if (power < 6) {
    CHECK(text(Bytes{100 * one - 1}) == "100 " + units[power]);
    CHECK(text(Bytes{1000 * one}) == "1000 " + units[power]);
  }
}

TEST_CASE("well-known sizes and counts") {
  CHECK(text(Bytes{0}) == "0 B");
  CHECK(text(Bytes{2'500'000'000}) == "2.33 GiB");
  CHECK(text(Bytes{4'000'000'000'000'000}) == "3.55 PiB");
  CHECK(text(Bytes{SIZE_MAX}) == "16.0 EiB");
  CHECK(text(Count{0}) == "0");
  CHECK(text(Count{999}) == "999");
  CHECK(text(Count{1000}) == "1,000");
  CHECK(text(Count{SIZE_MAX}) == "18,446,744,073,709,551,615");
}

TEST_CASE("any printed size reads back within its last digit, and any count exactly") {
  std::mt19937_64 random(1);
  for (int round = 0; round < 20'000; ++round) {
    const std::uint64_t bytes = random() >> (1 + round % 63);
    CAPTURE(bytes);
    const std::string printed = text(Bytes{bytes});
    const long double read = parse_size(printed).value_or(SIZE_MAX);
    REQUIRE(std::abs(read - bytes) <= 0.005L * bytes + 1);
    REQUIRE(printed.size() <= 8);
    REQUIRE(parse_count(text(Count{bytes})) == bytes);
  }
}

TEST_CASE("sizes read as people type them") {
  for (const auto& [typed, bytes] : Cases<std::uint64_t>{{"0", 0},
                                                         {"1048576", kMiB},
                                                         {"1,048,576", kMiB},
                                                         {"1_000", 1000},
                                                         {"512MiB", 512 * kMiB},
                                                         {"512mib", 512 * kMiB},
                                                         {"512Mi", 512 * kMiB},
                                                         {"512M", 512 * kMiB},
                                                         {"1.5 GiB", 1536 * kMiB},
                                                         {".5k", 512},
                                                         {"2g", 2 * kGiB},
                                                         {"1KB", 1000},
                                                         {"1kb", 1000},
                                                         {"1.5Gb", 1'500'000'000},
                                                         {"1EB", 1'000'000'000'000'000'000},
                                                         {"15EiB", 15 * kGiB * kGiB},
                                                         {"100 bytes", 100},
                                                         {"7B", 7},
                                                         {" \t4 KiB \r", 4096},
                                                         {"010", 10},
                                                         {"18446744073709551615", SIZE_MAX}}) {
    CAPTURE(typed);
    CHECK(parse_size(typed) == bytes);
  }
}

TEST_CASE("what is not a size is refused rather than guessed") {
  const auto typed = GENERATE(as<std::string>(), "", " ", "MiB", "-1", "1,5MiB", "0,500", "1 000",
                              "1.2.3", "1e6", "0x10", "1ZiB", "1MiBs", "5%", ".", "16EiB",
                              "18446744073709551616", "99999999999999999999999999999999999999999");
  CAPTURE(typed);
  CHECK(!parse_size(typed));
  CHECK(!parse_count(typed));
}

struct Parsed {
  explicit Parsed(std::vector<const char*> environment) {
    environment.push_back(nullptr);
    TextBuffer<4096> out;
    options = read_options(environment.data(), &out);
    complaints = out.view();
  }
  Options options;
  std::string complaints;
};

TEST_CASE("the defaults are the documented ones, and an empty value is unset") {
  const Parsed parsed({"PATH=/bin", "MEMWATCH_TOP=", "MEMWATCH_LOG= \r", "MEMWATCH_RUN=x"});
  CHECK(parsed.complaints.empty());
  CHECK(parsed.options.top == 10);
  CHECK(parsed.options.min_bytes == 0);
  CHECK(parsed.options.min_peak == 0);
  CHECK(parsed.options.large == kNever);
  CHECK(parsed.options.max_reports == 3);
  CHECK(parsed.options.depth == 64);
  CHECK(parsed.options.summary == Summary::kRun);
  CHECK(parsed.options.path_of(Format::kText).empty());
  CHECK(parsed.options.path_of(Format::kJson).empty());
}

TEST_CASE("every option accepts its own default") {
  for (const OptionSpec& option : option_table()) {
    const std::string entry = std::string(option.name) + '=' + std::string(option.default_value);
    CAPTURE(entry);
    CHECK(Parsed({entry.c_str()}).complaints.empty());
  }
}

TEST_CASE("options read as they come from env files") {
  const Parsed parsed({"MEMWATCH_TOP=25\r", "MEMWATCH_LARGE=\"1.5 GiB\"", "MEMWATCH_SUMMARY=OFF",
                       "MEMWATCH_MIN_PEAK='2g'\r", "MEMWATCH_JSON=my dir/a=b.json\r"});
  CHECK(parsed.complaints.empty());
  CHECK(parsed.options.top == 25);
  CHECK(parsed.options.large == 1536 * kMiB);
  CHECK(parsed.options.summary == Summary::kOff);
  CHECK(parsed.options.min_peak == 2 * kGiB);
  CHECK(std::string(parsed.options.path_of(Format::kJson)) == "my dir/a=b.json");
}

TEST_CASE("a mistake gets one line that says what would be right, and changes nothing else") {
  for (const auto& [entry, advice] : Cases<const char*>{{"MEMWATCH_TOP=ten", "whole number"},
                                                        {"MEMWATCH_TOP=1\n2\x1b", "whole number"},
                                                        {"MEMWATCH_DEPTH=257", "1 to 256"},
                                                        {"MEMWATCH_LARGE=1 Gig", "512MiB"},
                                                        {"MEMWATCH_DEPHT=3", "DEPTH"}}) {
    const Parsed parsed({entry, "MEMWATCH_MAX_REPORTS=7"});
    CAPTURE(parsed.complaints);
    CHECK(parsed.complaints.find(advice) != std::string::npos);
    CHECK(parsed.complaints.find_first_of("\n\x1b") == parsed.complaints.size() - 1);
    CHECK(parsed.options.top == 10);
    CHECK(parsed.options.depth == 64);
    CHECK(parsed.options.max_reports == 7);
  }
}

TEST_CASE("placeholders in paths") {
  const std::array<const char*, 4> environment = {"SLURM_PROCID=9", "RANK=2", "HOME=/home/a"};
  for (const auto& [pattern, path] : Cases<const char*>{{"/a/%p-%r.json", "/a/42-2.json"},
                                                        {"/100%%p", "/100%p"},
                                                        {"/a%x%", "/a%x%"},
                                                        {"~/out", "/home/a/out"}}) {
    TextBuffer<256> out;
    expand_output_path(pattern, 42, environment.data(), out);
    CHECK(std::string(out.view()) == path);
  }
}

TEST_CASE("a process's stat line is read whatever its name, and however short it is") {
  std::string line = "7 (a) Z 1\n(b) T -1";
  for (int field = 5; field <= ProcessStat::kExitStatus; ++field)
    line += " " + std::to_string(field);
  line += '\n';
  const ProcessStat stat(line);
  CHECK(stat.state() == 'T');
  for (const int field : {5, ProcessStat::kThreadCount, ProcessStat::kExitStatus})
    CHECK(stat.number(field) == std::uint64_t(field));
  for (const int field : {1, 2, 3, 4, ProcessStat::kExitStatus + 1}) CHECK(!stat.number(field));
  for (const char* cut : {"", "7 (a", "7 (a)", "7 (a) "}) {
    CHECK(ProcessStat(cut).state() == '\0');
    CHECK(!ProcessStat(cut).number(ProcessStat::kStartTime));
  }
}

TEST_CASE("a full text buffer drops the rest and says so") {
  TextBuffer<8> out;
  out << "abc" << 1234;
  CHECK(!out.truncated());
  out << 'x';
  CHECK(out.truncated());
  CHECK(std::string(out.c_str()) == "abc1234");
}

}  // namespace
}  // namespace memwatch
