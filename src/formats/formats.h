#pragma once

// Other tools' formats, in both directions. Each has a file of its own.

#include "formats/importer.h"
#include "profile/stack_reader.h"

namespace sonde {

struct WriteOptions {
  Selection selection;
  std::optional<Detail> detail;  // by default, folded in HTML and full in the rest
  std::string source_root = ".";
  bool no_source = false;
  // For Pyroscope, which makes a series of each set of labels: threads and traces are left out.
  bool labels_make_series = false;

  Detail detail_or_full() const { return detail.value_or(Detail::full); }
};

struct Format {
  std::string_view name;
  std::vector<std::string_view> extensions;
  bool can_split;
  std::string (*write)(const Profile& profile, const WriteOptions& options);
};

// By its name or, if that is empty, by the path's extension. Throws Error.
const Format& find_format(const std::string& name, const std::string& path);
std::string format_names();

// Tells the format from the contents. Throws Error, with the position of what is wrong.
void import_profile(std::string bytes, const std::string& path, ProfileBuilder& builder);

std::string write_pprof(const Profile& profile, const WriteOptions& options);
std::string write_speedscope(const Profile& profile, const WriteOptions& options);
std::string write_cpuprofile(const Profile& profile, const WriteOptions& options);
std::string write_ark(const Profile& profile, const WriteOptions& options);
// Every event, unless one is selected.
std::string write_otlp(const Profile& profile, const WriteOptions& options);
std::string write_firefox(const Profile& profile, const WriteOptions& options);

// These throw Malformed.
void read_pprof(Bytes bytes, Importer& importer);
void read_cpuprofile(Bytes text, Importer& importer);

}  // namespace sonde
