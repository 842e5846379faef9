#pragma once

#include <sonde.h>

#include <mutex>
#include <optional>

#include "profile/profile.h"

// What sonde_stop gives. It holds the agent's records, and does nothing with them until it is asked, which is
// what makes a stop quick.
struct sonde_profile {
 public:
  sonde_profile(std::string records, uint64_t start_time, uint64_t stop_time)
      : records_(std::move(records)), start_time_(start_time), stop_time_(stop_time) {}

  // These throw api::Failure.
  const sonde_tree& tree(uint32_t event);
  std::string_view exported(const std::string& format, uint32_t event);
  void save(const std::string& path, const std::string& format, uint32_t event);

 private:
  struct Tree {
    sonde_tree shown{};
    std::vector<sonde_node> nodes;
    std::vector<uint32_t> samples;
    std::vector<uint64_t> time_deltas;
    std::vector<uint32_t> thread_ids;
    std::vector<uint64_t> weights;
  };

  const std::string& recording();
  const sonde::Profile& model();
  sonde::Event chosen(uint32_t event);
  std::string written(const std::string& format, const std::string& path, uint32_t event);

  std::mutex mutex_;
  std::string records_;
  const uint64_t start_time_;
  const uint64_t stop_time_;
  std::string recording_;
  std::optional<sonde::Profile> model_;
  std::map<sonde::Event, Tree> trees_;
  std::string exported_;
};
