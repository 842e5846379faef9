#include "profile/time_range.h"

#include <fmt/chrono.h>

#include <optional>

#include "binary/error.h"
#include "binary/text.h"
#include "terminal/units.h"

namespace sonde {
namespace {

constexpr Profile::Time kMicroseconds = 1'000'000;

std::string on_clock(Profile::Time time) {
  return fmt::format(
      "{:%F %T}", fmt::localtime(static_cast<time_t>(std::min<uint64_t>(time / kMicroseconds, UINT32_MAX))));
}

// The minute or the second that the text names. With no date, it is the last such up to `near`, or the first
// after it.
std::optional<TimeRange> read_clock_time(const std::string& typed, Profile::Time near, bool after) {
  std::string text = folded(typed);
  const bool utc = text.ends_with('z') || text.ends_with("utc");
  if (utc) text = trimmed(text.substr(0, text.size() - (text.ends_with('z') ? 1 : 3)));
  std::ranges::replace(text, 't', ' ');
  const auto reference = static_cast<time_t>(near / kMicroseconds);
  for (const std::string_view format : {"%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%H:%M:%S", "%H:%M"}) {
    tm parts{};
    utc ? gmtime_r(&reference, &parts) : localtime_r(&reference, &parts);
    parts.tm_sec = 0;
    const char* rest = strptime(text.c_str(), format.data(), &parts);
    if (rest == nullptr || *rest != '\0') continue;
    const auto days_later = [&](int days) {
      tm moved = parts;
      moved.tm_mday += days;
      moved.tm_isdst = -1;
      return std::max<time_t>(utc ? timegm(&moved) : mktime(&moved), 0);
    };
    time_t time = days_later(0);
    if (format.starts_with("%H") && (after ? time < reference : time > reference))
      time = days_later(after ? 1 : -1);
    return TimeRange{time * kMicroseconds, (time + (format.ends_with("%S") ? 1 : 60)) * kMicroseconds};
  }
  if (text.find(':') == std::string::npos) return std::nullopt;
  throw Error("\"{}\" is not a time; write one such as 03:12, 03:12:30 or 2027-01-02T03:12Z.", typed)
      .with_status(2);
}

Profile::Time read_moment(const std::string& text, TimeRange whole, std::optional<Profile::Time> after) {
  if (const auto clock = read_clock_time(text, after.value_or(whole.end), after.has_value()))
    return clock->start;
  const std::string plain = trimmed(text);
  if (plain.starts_with('-')) return whole.end - std::min(parse_duration(plain.substr(1), 0), whole.end);
  return whole.start + parse_duration(text, 0);
}

}  // namespace

TimeRange TypedRange::within(TimeRange whole) const {
  TimeRange range = whole;
  if (!from.empty()) range.start = read_moment(from, whole, std::nullopt);
  if (!to.empty())
    range.end = read_moment(
        to, whole,
        std::max(range.start,
                 whole.end - std::min(whole.end, from.empty() ? 86400 * kMicroseconds : whole.end)));
  if (!at.empty()) {
    const auto clock = read_clock_time(at, whole.end, false);
    if (!clock)
      throw Error("--at takes a time on the clock, such as 03:12; for others, use --from and --to.")
          .with_status(2);
    range = *clock;
  }
  if (range.start > whole.end && from.find(':') == std::string::npos && at.empty())
    throw Error("--from {} is past the end; the recording lasts {}.", from,
                format_time(whole.end - whole.start));
  if (range.end < range.start && range.start <= whole.end)
    throw Error("--to {} is before --from {}; swap them.", to, from);
  if (range.start > whole.end || range.end < whole.start)
    throw Error("nothing was recorded then; the recording runs from {} to {}, local time.",
                on_clock(whole.start), on_clock(whole.end));
  return {std::max(range.start, whole.start), std::min(range.end, whole.end)};
}

}  // namespace sonde
