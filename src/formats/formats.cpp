#include "formats/formats.h"

#include <fmt/format.h>
#include <utf8.h>

#include "binary/error.h"
#include "binary/files.h"
#include "binary/text.h"
#include "formats/collapsed.h"
#include "formats/gzip.h"
#include "formats/html.h"

namespace sonde {
namespace {

std::string write_collapsed(const Profile& profile, const WriteOptions& options) {
  return to_collapsed(profile, select(profile, options.selection), options.detail_or_full());
}

const std::vector<Format> kFormats = {
    {"collapsed", {".collapsed", ".folded", ".txt"}, true, write_collapsed},
    {"pprof", {".pprof", ".pb.gz", ".prof", ".pprof.gz"}, false, write_pprof},
    {"speedscope", {".speedscope.json", ".speedscope"}, true, write_speedscope},
    {"ark", {".ark.cpuprofile"}, false, write_ark},
    {"cpuprofile", {".cpuprofile"}, false, write_cpuprofile},
    {"firefox", {".firefox.json", ".firefox"}, false, write_firefox},
    {"otlp", {".otlp", ".otlp.pb"}, false, write_otlp},
    {"html", {".html", ".htm"}, false, write_html},
};

bool looks_like_json(Bytes text) {
  constexpr Bytes kSpace = " \t\r\n";
  const auto first = [&](size_t from) { return std::min(text.find_first_not_of(kSpace, from), text.size()); };
  const size_t brace = text.substr(first(0)).starts_with('[') ? first(first(0) + 1) : first(0);
  return text.substr(brace).starts_with('{') &&
         (first(brace + 1) == text.size() || Bytes("\"}").find(text[first(brace + 1)]) != Bytes::npos);
}

bool looks_binary(Bytes bytes) {
  return std::ranges::any_of(bytes.substr(0, 4096), [](unsigned char byte) { return byte < '\t'; });
}

}  // namespace

std::string format_names() {
  std::vector<std::string_view> names;
  names.reserve(kFormats.size());
  for (const Format& format : kFormats) names.push_back(format.name);
  return fmt::format("{}", fmt::join(names, ", "));
}

const Format& find_format(const std::string& name, const std::string& path) {
  const auto fits = [&](std::string_view extension) { return folded(path).ends_with(extension); };
  for (const Format& format : kFormats) {
    if (name.empty() ? std::ranges::any_of(format.extensions, fits) : folded(name) == format.name)
      return format;
  }
  if (name.empty())
    throw Error("the name {} does not tell the format; add --format with one of {}.", path, format_names())
        .with_status(2);
  throw Error("there is no format \"{}\"; choose one of {}.", name, format_names()).with_status(2);
}

void import_profile(std::string bytes, const std::string& path, ProfileBuilder& builder) {
  constexpr size_t kMaxExpanded = size_t{2} << 30;
  const char* reading = "gzip";
  try {
    if (bytes.starts_with(kGzipMagic)) bytes = gunzip(bytes, kMaxExpanded);
    if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
      throw Error("{} is in UTF-16; save it as UTF-8.", path);
    if (bytes.empty())
      throw Error("{} is empty, and so is not a Sonde recording; make one with `sonde record`.", path);
    const Bytes text = Bytes(bytes).substr(utf8::starts_with_bom(bytes) ? 3 : 0);
    Importer importer(builder, base_name(path), bytes.size());
    const bool json = looks_like_json(text);
    reading = json ? "cpuprofile" : looks_binary(text) ? "pprof" : "collapsed stacks";
    json                 ? read_cpuprofile(text, importer)
    : looks_binary(text) ? read_pprof(bytes, importer)
                         : read_collapsed(text, importer);
  } catch (const Malformed& cause) {
    throw Error("{} is not a Sonde recording, and cannot be read as {}: {}; export it again.", path, reading,
                cause.what());
  }
}

}  // namespace sonde
