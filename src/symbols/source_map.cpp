#include "symbols/source_map.h"

#include <rapidjson/document.h>
#include <resolv.h>

#include <algorithm>
#include <filesystem>

#include "binary/files.h"
#include "binary/text.h"

namespace sonde {
namespace {

int64_t read_vlq(Bytes& text) {
  constexpr Bytes kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  int64_t value = 0;
  for (int shift = 0; shift < 35 && !text.empty(); shift += 5) {
    const size_t digit = kDigits.find(text[0]);
    if (digit == Bytes::npos) break;
    text.remove_prefix(1);
    value |= static_cast<int64_t>(digit & 31) << shift;
    if (digit < 32) return (value & 1) != 0 ? -(value >> 1) : value >> 1;
  }
  throw Malformed("its mappings are damaged");
}

const rapidjson::Value& member(const rapidjson::Value& object, const char* name) {
  static const rapidjson::Value none;
  return object.IsObject() && object.HasMember(name) ? object[name] : none;
}

std::string text_of(const rapidjson::Value& value) {
  return value.IsString() ? std::string(value.GetString(), value.GetStringLength()) : "";
}

std::string resolved(const std::string& folder, std::string_view url) {
  if (url.starts_with("file://")) url.remove_prefix(7);
  if (url.find("://") != url.npos) return std::string(url);
  return (std::filesystem::path(folder) / percent_decoded(url)).lexically_normal();
}

}  // namespace

SourceMap::SourceMap(std::string json, const std::string& folder) {
  rapidjson::Document document;
  // This steps over a BOM, and the line with which a server may guard a map.
  if (document
          .ParseInsitu<rapidjson::kParseIterativeFlag>(json.data() + std::min(json.find('{'), json.size()))
          .HasParseError())
    throw Malformed("it is not JSON");
  const auto add = [&](const rapidjson::Value& map, const rapidjson::Value& offset) {
    if (!member(map, "mappings").IsString() || !member(map, "sources").IsArray())
      throw Malformed("it has no mappings");
    const auto number = [&](const char* name) {
      return member(offset, name).IsUint() ? offset[name].GetUint() : 0;
    };
    add_mappings({map["mappings"].GetString(), map["mappings"].GetStringLength()}, number("line"),
                 number("column"));
    std::string root = text_of(member(map, "sourceRoot"));
    if (!root.empty() && !root.ends_with('/')) root += '/';
    for (const auto& source : map["sources"].GetArray())
      sources_.push_back(resolved(folder, root + text_of(source)));
    if (!member(map, "names").IsArray()) return;
    for (const auto& name : map["names"].GetArray()) names_.push_back(text_of(name));
  };
  if (const rapidjson::Value& sections = member(document, "sections"); sections.IsArray()) {
    for (const auto& section : sections.GetArray()) add(member(section, "map"), member(section, "offset"));
  } else {
    add(document, member(document, "offset"));
  }
  if (!std::ranges::is_sorted(mappings_, {}, &Mapping::place))
    std::ranges::stable_sort(mappings_, {}, &Mapping::place);
}

void SourceMap::add_mappings(Bytes text, uint64_t line, int64_t column) {
  int64_t source = std::ssize(sources_);
  int64_t name = std::ssize(names_);
  int64_t source_line = 0;
  const auto goes_on = [&] { return !text.empty() && text[0] != ',' && text[0] != ';'; };
  while (!text.empty()) {
    if (!goes_on()) {
      if (text[0] == ';') ++line, column = 0;
      text.remove_prefix(1);
      continue;
    }
    Mapping mapping{line << 32 | static_cast<uint32_t>(column += read_vlq(text)), -1, 0, -1};
    if (goes_on()) {
      mapping.source = static_cast<int32_t>(source += read_vlq(text));
      mapping.line = static_cast<int32_t>(source_line += read_vlq(text));
      read_vlq(text);
    }
    if (goes_on()) mapping.name = static_cast<int32_t>(name += read_vlq(text));
    mappings_.push_back(mapping);
  }
}

std::optional<SourceMap> SourceMap::load(const std::string& script, std::string_view url,
                                         const FileSystem& files) {
  const std::string folder = std::filesystem::path(script).parent_path();
  if (!url.starts_with("data:")) {
    const std::string path = resolved(folder, url.substr(0, url.find('?')));
    auto json = read_all(files.open(path).get());
    return json ? std::optional(SourceMap(std::move(*json), std::filesystem::path(path).parent_path()))
                : std::nullopt;
  }
  const size_t comma = url.find(',');
  const std::string data(url.substr(comma + 1));
  if (!url.substr(0, comma).ends_with(";base64")) return SourceMap(percent_decoded(data), folder);
  std::string json(data.size(), '\0');
  json.resize(
      std::max(b64_pton(data.c_str(), reinterpret_cast<unsigned char*>(json.data()), json.size()), 0));
  return SourceMap(std::move(json), folder);
}

std::optional<SourceMap::Origin> SourceMap::at(uint32_t line, uint32_t column) const {
  if (line == 0 || column == 0) return std::nullopt;
  const uint64_t place = uint64_t{line - 1} << 32 | (column - 1);
  auto found = std::ranges::upper_bound(mappings_, place, {}, &Mapping::place);
  // Ahead of a line's first mapping, that one is the nearest.
  if (found != mappings_.begin() && found[-1].place >> 32 == line - 1) --found;
  if (found == mappings_.end() || found->place >> 32 != line - 1 || found->line < 0 ||
      static_cast<size_t>(found->source) >= sources_.size())
    return std::nullopt;
  return Origin{sources_[found->source], static_cast<uint32_t>(found->line) + 1,
                static_cast<size_t>(found->name) < names_.size() ? std::string_view(names_[found->name]) : "",
                found->place == place};
}

}  // namespace sonde
