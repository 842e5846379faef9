#pragma once

#include <sonde.h>

#include <deque>
#include <mutex>

#include "profile/builder.h"
#include "symbols/symbolizer.h"

namespace sonde::api {

// Writes samples into segments that the caller reads in place, and remembers what they refer to. The writer
// thread never waits for a reader's segment, only for a look-up.
class Stream {
 public:
  explicit Stream(size_t segment_count);

  void add(Bytes records);
  void complete_segment();
  // Its id is 0 if none is waiting.
  sonde_segment take_segment();
  // False if this stream has not lent that one out.
  bool hand_back(uint64_t id);
  bool has_lent() const;

  // These throw Failure.
  void get_thread(uint32_t id, sonde_thread& thread, char* name, size_t* size);
  void get_domain(uint32_t id, uint32_t& process_id, char* name, size_t* size);
  void get_frame(sonde_frame frame, sonde_frame_part part, uint32_t* line, char* text, size_t* size);
  void get_label(uint32_t labels, std::string_view key, char* value, size_t* size);

 private:
  struct Segment {
    std::vector<uint64_t> words;  // never past its first capacity, so that it stays in place
    size_t sample_count = 0;
  };

  void write_sample(Event event, const Profile::Sample& sample);
  sonde_frame frame_of(Profile::Index frame);
  void complete();

  mutable std::mutex mutex_;
  SymbolCache symbols_;
  ProfileBuilder builder_;
  Symbolizer symbolizer_;
  std::vector<std::string> domains_{""};

  size_t unmade_;
  std::optional<Segment> writing_;
  std::vector<Segment> free_;
  std::deque<Segment> completed_;
  std::map<uint64_t, Segment> lent_;
  uint64_t dropped_ = 0;
};

}  // namespace sonde::api
