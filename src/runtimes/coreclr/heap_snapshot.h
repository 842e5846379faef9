#pragma once

#include <thread>

#include "agent/session.h"
#include "recording/heap_graph.h"
#include "runtimes/coreclr/function_names.h"

namespace sonde::clr {

// Has the runtime collect and walk its heap, and streams the graph out as it comes, keeping none of it.
class HeapSnapshot {
 public:
  explicit HeapSnapshot(Info info) : info_(info) {}

  // The snapshot is taken on a thread of its own, which then stops the session.
  void start(Session& session);
  void finish(bool process_exiting);

  // On the collecting thread. Throws Malformed.
  void on_event(uint32_t id, Bytes payload);
  void on_pause_end();

  // On the writer thread: names the types so far, and at the end the static fields.
  void write_names(FunctionNames& names, Modules& modules, Definitions& definitions);

 private:
  struct Static {
    uint64_t object;
    ClassId type;
    std::string field;
  };

  void take();
  void add_objects(Bytes records);
  void add_roots(Bytes records);
  void add_statics(Bytes payload);
  uint64_t type_index(ClassId type);
  void send();

  Info info_;
  Session* session_ = nullptr;
  std::mutex mutex_;
  record::HeapGraphCoder coder_;
  record::HeapGraph part_;
  NumberMap<uint64_t> type_indexes_;
  std::vector<ClassId> unnamed_types_;
  std::vector<Static> statics_;
  bool walked_ = false;  // a second collection may walk the heap again, and is ignored
  bool closed_ = false;
  bool stalled_ = false;
  bool taken_ = false;
  std::thread thread_;
};

}  // namespace sonde::clr
