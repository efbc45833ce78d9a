#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <map>
#include <new>
#include <protozero/pbf_builder.hpp>

#include "findings/sections.h"
#include "findings/stacks.h"
#include "formats/formats.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

using protozero::pbf_builder;

// The field numbers of profile.proto.
namespace proto {
using Field = protozero::pbf_tag_type;
enum class Profile : Field {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kStringTable = 6,
  kTimeNanos = 9,
  kComment = 13,
  kDefaultSampleType = 14,
};
enum class ValueType : Field { kType = 1, kUnit = 2 };
enum class Sample : Field { kLocationId = 1, kValue = 2, kLabel = 3 };
enum class Label : Field { kKey = 1, kStr = 2 };
enum class Mapping : Field {
  kId = 1,
  kFilename = 5,
  kHasFunctions = 7,
  kHasFilenames = 8,
  kHasLineNumbers = 9,
  kHasInlineFrames = 10,
};
enum class Location : Field { kId = 1, kMappingId = 2, kLine = 4 };
enum class Line : Field { kFunctionId = 1, kLine = 2 };
enum class Function : Field { kId = 1, kName = 2, kFilename = 4 };
}  // namespace proto

struct Measure {
  std::string_view name;
  std::string_view unit;
  std::uint64_t (*of)(const SiteFigures& figures);
};

// The first four are those of Go's heap profiles, for which pprof has flags.
constexpr std::string_view kPeak = "peak_space";
constexpr auto kMeasures = std::to_array<Measure>({
    {"alloc_objects", "count", [](const SiteFigures& site) { return site.allocations; }},
    {"alloc_space", "bytes", [](const SiteFigures& site) { return site.allocated_bytes; }},
    {"inuse_objects", "count", [](const SiteFigures& site) { return site.live_blocks(); }},
    {"inuse_space", "bytes", [](const SiteFigures& site) { return site.live_bytes; }},
    {kPeak, "bytes", [](const SiteFigures& site) { return site.bytes_at_peak; }},
});

std::string type_name(Space space, std::string_view measure) {
  return space == Space::kHeap ? std::string(measure)
                               : fmt::format("{}_{}", to_text(space), measure);
}

std::string function_name(const Frame& frame) {
  if (frame.function.empty() || !frame.imports.empty()) return frame_name(frame);
  // pprof's views merge functions by name, and many Python files have a `forward`.
  if (frame.is_python()) return fmt::format("{}:{}", base_name(frame.path), frame.function);
  return frame.operation.empty() ? frame.function : frame.operation;
}

std::string gzipped(std::string_view bytes) {
  constexpr int kGzipWindow = MAX_WBITS + 16;
  constexpr int kMemoryLevel = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindow, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, deflateEnd);
  std::string out(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = out.size();
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END)
    throw std::length_error("the profile is too large");
  out.resize(stream.total_out);
  return out;
}

// Strings, functions and locations are written when first used. A message's own are therefore
// looked up before it is opened.
class ProfileWriter {
 public:
  explicit ProfileWriter(const Report& report) {
    string_id("");
    add_mapping(report.processes[0].name);
    for (const auto& [space, usage] : report.memory) add_sample_types(space);
    profile_.add_int64(proto::Profile::kDefaultSampleType,
                       string_id(type_name(leading_space(report), kPeak)));
    profile_.add_int64(proto::Profile::kTimeNanos,
                       std::chrono::nanoseconds(report.started_at.time_since_epoch()).count());
    add_comment(fmt::format("memwatch: {}: {}", command_text(report), outcome_text(report)));
    if (report.sample_bytes != 0) add_comment(sampling_text(report));
    for (const std::string& note : report.notes) add_comment(note);

    const std::vector<std::string> labels = process_labels(report);
    for (std::size_t index = 0; index < labels.size(); ++index) {
      for (const Site& site : report.processes[index].sites) add_sample(site, labels[index]);
    }
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }

 private:
  // One that claims to be symbolized, so that pprof looks for no binaries.
  static constexpr std::uint64_t kMappingId = 1;

  std::int64_t string_id(const std::string& text) {
    const auto [id, is_new] = strings_.add(text);
    if (is_new) profile_.add_string(proto::Profile::kStringTable, printable(text));
    return static_cast<std::int64_t>(id);
  }

  void add_comment(const std::string& text) {
    profile_.add_int64(proto::Profile::kComment, string_id(text));
  }

  void add_mapping(const std::string& program) {
    using enum proto::Mapping;
    const std::int64_t name = string_id(program);
    pbf_builder<proto::Mapping> mapping(profile_, proto::Profile::kMapping);
    mapping.add_uint64(kId, kMappingId);
    mapping.add_int64(kFilename, name);
    for (const auto field : {kHasFunctions, kHasFilenames, kHasLineNumbers, kHasInlineFrames})
      mapping.add_bool(field, true);
  }

  void add_sample_types(Space space) {
    first_columns_.try_emplace(space, first_columns_.size() * kMeasures.size());
    for (const Measure& measure : kMeasures) {
      const std::int64_t name = string_id(type_name(space, measure.name));
      const std::int64_t unit = string_id(std::string(measure.unit));
      pbf_builder<proto::ValueType> type(profile_, proto::Profile::kSampleType);
      type.add_int64(proto::ValueType::kType, name);
      type.add_int64(proto::ValueType::kUnit, unit);
    }
  }

  std::uint64_t function_id(const Frame& frame) {
    const std::int64_t name_id = string_id(function_name(frame));
    const std::int64_t file_id = string_id(frame.path.empty() ? frame.module : frame.path);
    const auto [number, is_new] = functions_.add(name_id << 32 | file_id);
    if (is_new) {
      pbf_builder<proto::Function> function(profile_, proto::Profile::kFunction);
      function.add_uint64(proto::Function::kId, number + 1);
      function.add_int64(proto::Function::kName, name_id);
      function.add_int64(proto::Function::kFilename, file_id);
    }
    return number + 1;
  }

  std::uint64_t location_id(const Frame* frame) {
    const auto [number, is_new] = locations_.add(frame);
    if (is_new) {
      const std::uint64_t function = function_id(*frame);
      pbf_builder<proto::Location> location(profile_, proto::Profile::kLocation);
      location.add_uint64(proto::Location::kId, number + 1);
      location.add_uint64(proto::Location::kMappingId, kMappingId);
      pbf_builder<proto::Line> line(location, proto::Location::kLine);
      line.add_uint64(proto::Line::kFunctionId, function);
      line.add_int64(proto::Line::kLine, frame->line);
    }
    return number + 1;
  }

  void add_sample(const Site& site, const std::string& process) {
    const auto first_column = first_columns_.find(site.space);
    if (first_column == first_columns_.end()) return;
    std::vector<std::int64_t> values(first_columns_.size() * kMeasures.size());
    std::ranges::transform(kMeasures, &values[first_column->second], [&](const Measure& measure) {
      return std::min<std::uint64_t>(measure.of(site.figures), INT64_MAX);
    });
    std::vector<std::uint64_t> locations;
    for (const Frame* frame : frames_of(site, Frames::kNoPassThrough))
      locations.push_back(location_id(frame));
    const std::int64_t key = string_id("process");
    const std::int64_t name = string_id(process);

    pbf_builder<proto::Sample> sample(profile_, proto::Profile::kSample);
    sample.add_packed_uint64(proto::Sample::kLocationId, locations.begin(), locations.end());
    sample.add_packed_int64(proto::Sample::kValue, values.begin(), values.end());
    pbf_builder<proto::Label> label(sample, proto::Sample::kLabel);
    label.add_int64(proto::Label::kKey, key);
    label.add_int64(proto::Label::kStr, name);
  }

  std::string bytes_;
  pbf_builder<proto::Profile> profile_{bytes_};
  Numbering<std::string> strings_;
  Numbering<std::int64_t> functions_;
  Numbering<const Frame*> locations_;
  std::map<Space, std::size_t> first_columns_;
};

}  // namespace

std::string pprof_profile(const Report& report) { return gzipped(ProfileWriter(report).bytes()); }

}  // namespace memwatch::report
