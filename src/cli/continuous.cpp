#include "cli/continuous.h"

#include <filesystem>

#include "binary/error.h"
#include "binary/files.h"
#include "binary/text.h"
#include "recording/file.h"
#include "terminal/units.h"

namespace sonde::cli {
namespace {

void warn(const std::string& text) { tell("sonde: " + printable(text) + "\n"); }

// A period is written a second at a time, and is much smaller once it is compressed as a whole.
void compact(const std::string& path) {
  const auto bytes = read_file(path);
  const auto smaller = bytes ? record::compacted(*bytes) : std::nullopt;
  const std::string rewritten = path + kRewriteSuffix;
  if (smaller &&
      !(write_file(rewritten, *smaller, Durable::yes) && rename(rewritten.c_str(), path.c_str()) == 0))
    unlink(rewritten.c_str());
}

}  // namespace

Rotation ContinuousOptions::rotation() const try {
  return Rotation::read(std::filesystem::absolute(folder), rotate, keep, max_size);
} catch (const std::invalid_argument& cause) {
  throw Error("{}", cause.what()).with_status(2);
}

ContinuousOutput::ContinuousOutput(const ContinuousOptions& options) : rotation_(options.rotation()) {
  std::optional<BackEnd> back_end;
  if (!options.push.empty()) back_end = BackEnd::configure(options.push, options.push_format);
  folder_.emplace(rotation_,
                  PeriodFolder::Options{.attributes = service_attributes(options.service, options.labels),
                                        .pack = record::append_stored_chunk,
                                        .opened = back_end ? Pusher::mark_unsent : nullptr,
                                        .closed =
                                            [this](const std::string& path) {
                                              ++periods_;
                                              compact(path);
                                              if (pusher_)
                                                access(path.c_str(), F_OK) == 0
                                                    ? pusher_->send(path)
                                                    : void(unlink((path + kUnsentSuffix).c_str()));
                                            },
                                        .warn = warn});
  if (back_end) pusher_.emplace(std::move(*back_end), rotation_.folder, warn);
}

std::string ContinuousOutput::finish() {
  folder_->close_file();
  pusher_.reset();
  return fmt::format("Saved {} in {}. Read them with `sonde report`.\n", format_count(periods_, "period"),
                     printable(rotation_.folder));
}

}  // namespace sonde::cli
