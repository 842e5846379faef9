#include "runtimes/coreclr/heap_snapshot.h"

#include "agent/signals.h"
#include "runtimes/coreclr/runtime_events.h"
#include "runtimes/coreclr/static_fields.h"

namespace sonde::clr {
namespace {
enum SnapshotEventId : uint32_t {
  kRoots = 16,
  kDependentHandles = 17,
  kObjects = 18,
  kReferences = 19,
  kStatics = 38
};
}

void HeapSnapshot::start(Session& session) {
  const std::lock_guard lock(mutex_);
  session_ = &session;
  thread_ = start_agent_thread([this, alive = session.shared_from_this()] { take(); }, RunsManagedCode::yes);
}

void HeapSnapshot::finish(bool process_exiting) {
  if (thread_.joinable()) process_exiting ? thread_.detach() : thread_.join();
}

// The collection and all of its events happen within the call that starts the session.
void HeapSnapshot::take() {
  constexpr uint64_t kCollectAndDump = 0x900000;
  const uint64_t events = info_.start_events({{kRuntimeProvider, kCollectAndDump, Info::Provider::kVerbose}});
  std::unique_lock lock(mutex_);
  closed_ = true;
  lock.unlock();
  if (events != 0) info_.stop_events(events);
  lock.lock();
  taken_ = true;
  session_->stop();
}

uint64_t HeapSnapshot::type_index(ClassId type) {
  const auto [entry, added] = type_indexes_.try_emplace(type, type_indexes_.size());
  if (added) unnamed_types_.push_back(type);
  return entry->second;
}

void HeapSnapshot::add_objects(Bytes records) {
  struct Node {
    uint64_t address, size, type, reference_count;
  };
  walked_ = true;
  for (ByteReader in(records); !in.done();) {
    const auto node = in.read<Node>();
    coder_.put({node.address, node.size, type_index(node.type), node.reference_count}, part_.objects);
  }
}

void HeapSnapshot::add_roots(Bytes records) {
  constexpr uint32_t kWeak = 2;
  constexpr const char* kKinds[] = {"[stack]", "[finalizer queue]", "[GC handle]", "[runtime]"};
  for (ByteReader in(records); !in.done(); in.skip(8)) {
    const uint64_t object = in.u64();
    const char* kind = kKinds[std::min<size_t>(in.u8(), std::size(kKinds) - 1)];
    if ((in.u32() & kWeak) == 0 && object != 0) part_.roots.push_back({object, kind});
  }
}

void HeapSnapshot::add_statics(Bytes payload) {
  ByteReader in(payload, 14);
  for (auto count = read_at<uint32_t>(payload, 0); count > 0; --count) {
    in.skip(8);
    Static& field = statics_.emplace_back(Static{in.u64(), in.u64(), {}});
    in.skip(4);
    std::u16string name;
    while (const char16_t unit = in.u16()) name += unit;
    field.field = to_utf8(name);
  }
}

// The program is stopped meanwhile, so a reader that stalls is given up on.
void HeapSnapshot::send() {
  stalled_ = !session_->write_and_wait(part_);
  closed_ |= stalled_;
  part_.objects.clear();
  part_.references.clear();
  part_.roots.clear();
}

void HeapSnapshot::on_event(uint32_t id, Bytes payload) {
  constexpr size_t kPartSize = 96 << 10;
  const std::lock_guard lock(mutex_);
  if (closed_ || session_ == nullptr) return;
  if (id == kObjects) add_objects(bulk_records(payload, 32));
  if (id == kRoots) add_roots(bulk_records(payload, 21));
  if (id == kStatics) add_statics(payload);
  if (id == kReferences) {
    for (ByteReader in(bulk_records(payload, 12)); !in.done(); in.skip(4))
      coder_.put_reference(in.u64(), part_.references);
  }
  if (id == kDependentHandles) {
    for (ByteReader in(bulk_records(payload, 24)); !in.done(); in.skip(8)) {
      const uint64_t key = in.u64();
      if (const uint64_t value = in.u64(); key != 0 && value != 0) part_.roots.push_back({value, {}, key});
    }
  }
  if (part_.objects.size() + part_.references.size() + 16 * part_.roots.size() > kPartSize) send();
}

void HeapSnapshot::on_pause_end() {
  const std::lock_guard lock(mutex_);
  closed_ |= walked_;
}

void HeapSnapshot::write_names(FunctionNames& names, Modules& modules, Definitions& definitions) {
  std::unique_lock lock(mutex_);
  const std::vector<ClassId> types = std::exchange(unnamed_types_, {});
  const std::vector<Static> statics = closed_ ? std::exchange(statics_, {}) : std::vector<Static>();
  const bool complete = std::exchange(taken_, false) && walked_ && !stalled_;
  const record::HeapGraph rest = complete ? std::move(part_) : record::HeapGraph();
  lock.unlock();

  record::in_parts(types, [&](size_t, const std::vector<ClassId>& part) {
    record::HeapGraph named;
    for (const ClassId type : part) named.type_names.push_back(names.type_name(type));
    definitions.write(named);
  });
  record::in_parts(statics, [&](size_t, const std::vector<Static>& part) {
    std::vector<StaticField> fields;
    fields.reserve(part.size());
    for (const Static& field : part)
      fields.push_back({field.field, names.type_name(field.type, Qualify::no)});
    const std::vector<std::string> qualified =
        qualify_static_fields(fields, modules.all_metadata(definitions));
    record::HeapGraph named;
    for (size_t i = 0; i < part.size(); ++i) named.roots.push_back({part[i].object, qualified[i]});
    definitions.write(named);
  });
  if (!complete) return;
  definitions.write(rest);
  definitions.write(record::HeapGraph{.complete = true});
}

}  // namespace sonde::clr
