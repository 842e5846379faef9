#pragma once

#include <unistd.h>

#include "agent/thread_table.h"
#include "binary/thread_id.h"
#include "runtimes/mono/api.h"

namespace sonde::mono {

// Mono announces a thread, a name or a domain only once, so they are kept for a session that begins later.
// `table` is that of the session under way, or null.
class KnownThreads {
 public:
  // On the thread itself.
  void started(uint64_t id, Domain* domain, ThreadTable* table) {
    const std::lock_guard lock(mutex_);
    Thread& thread = threads_[id];
    thread.os_id = own_thread_id();
    thread.domain = domain;
    if (table != nullptr) table->enroll_self(id), tell(id, thread, *table);
  }
  void named(uint64_t id, const std::string& name, ThreadTable* table) {
    const std::lock_guard lock(mutex_);
    Thread& thread = threads_[id];
    thread.name = name;
    if (table != nullptr) tell(id, thread, *table);
  }
  void stopped(uint64_t id, ThreadTable* table) {
    const std::lock_guard lock(mutex_);
    threads_.erase(id);
    if (table != nullptr) table->retire(id);
  }
  void name_domain(Domain* domain, const std::string& name, ThreadTable* table) {
    std::unique_lock lock(mutex_);
    domains_[domain] = name;
    lock.unlock();
    if (table != nullptr) introduce(*table);
  }
  // Returns its name.
  std::string remove_domain(Domain* domain) {
    const std::lock_guard lock(mutex_);
    const auto gone = domains_.extract(domain);
    return gone ? gone.mapped() : "";
  }

  void introduce(ThreadTable& table) {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, thread] : threads_) tell(id, thread, table);
  }

 private:
  struct Thread {
    pid_t os_id = 0;
    Domain* domain = nullptr;  // in which it started
    std::string name;
  };

  void tell(uint64_t id, const Thread& thread, ThreadTable& table) const {
    if (thread.os_id == 0) return;
    table.set_runtime_id(thread.os_id, id);
    if (!thread.name.empty()) table.set_name(id, thread.os_id, thread.name);
    if (const auto domain = domains_.find(thread.domain); domain != domains_.end())
      table.set_domain(thread.os_id, domain->second);
  }

  std::mutex mutex_;
  std::map<uint64_t, Thread> threads_;
  std::map<Domain*, std::string> domains_;
};

}  // namespace sonde::mono
