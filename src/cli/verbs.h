#pragma once

// A function per verb. Each returns the exit status, or throws Error.

#include <sys/types.h>

#include "profile/stack_reader.h"

namespace sonde::cli {

struct RecordOptions {
  std::string output;
  std::string events = "cpu";
  uint32_t rate = 250;
  std::string duration;
  pid_t pid = 0;
  std::vector<std::string> command;
};
int record(const RecordOptions& options);

struct ReportOptions {
  std::string recording;
  Selection selection;
  bool full = false;
  bool tree = false;
  bool lines = false;
  std::string callers;
  std::string source;
  std::string source_root = ".";
  size_t limit = 30;
};
std::string report_text(const Profile& profile, const ReportOptions& options);
int report(const ReportOptions& options);

struct ExportOptions {
  std::string recording;
  Selection selection;
  bool fold = false;
  std::string format;
  std::string output;
};
int export_recording(const ExportOptions& options);

int info(const std::string& recording);
int ps();
int doctor(pid_t pid);

// Writes to standard output. Throws Error.
void print(std::string_view text);
// Sonde's own words go to standard error, where a failure to write them changes nothing.
void tell(std::string_view text);

}  // namespace sonde::cli
