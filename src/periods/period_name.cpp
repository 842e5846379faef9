#include "periods/period_name.h"

#include <dirent.h>

#include <algorithm>
#include <ctime>
#include <memory>

namespace sonde {
namespace {
constexpr const char* kTimeFormat = "%Y%m%dT%H%M%SZ-";
}

std::string PeriodName::text() const {
  char name[64];
  tm parts{};
  const size_t size = strftime(name, sizeof name, kTimeFormat, gmtime_r(&start, &parts));
  std::snprintf(name + size, sizeof name - size, "%us-%08x.sonde", length, writer);
  return name;
}

std::optional<PeriodName> PeriodName::parse(const std::string& text) {
  tm parts{};
  char* rest = strptime(text.c_str(), kTimeFormat, &parts);
  if (rest == nullptr) return std::nullopt;
  PeriodName name{timegm(&parts), static_cast<uint32_t>(std::strtoul(rest, &rest, 10))};
  if (std::string_view(rest).starts_with("s-")) name.writer = std::strtoul(rest + 2, nullptr, 16);
  return name.text() == text ? std::optional(name) : std::nullopt;
}

std::vector<PeriodName> periods_in(const std::string& folder) {
  std::vector<PeriodName> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    if (const auto name = PeriodName::parse(entry->d_name)) names.push_back(*name);
  }
  std::ranges::sort(names, {}, &PeriodName::start);
  return names;
}

}  // namespace sonde
