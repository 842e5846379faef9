#pragma once

#include <map>
#include <mutex>
#include <thread>

#include "binary/descriptor.h"
#include "recording/destination.h"

namespace sonde {

// Serves the latest counters of the running processes to Prometheus, and passes every record on.
class MetricsServer : public Destination {
 public:
  // `address` is a port, or a host and a port. With no host, it is loopback. Throws Error.
  MetricsServer(const std::string& address, Destination& next);
  MetricsServer(const MetricsServer&) = delete;
  MetricsServer& operator=(const MetricsServer&) = delete;
  ~MetricsServer() override;

  const std::string& url() const { return url_; }
  void add(uint32_t stream, const record::Record& record) override;
  void end(uint32_t stream) override;
  void flush() override { next_.flush(); }

 private:
  void serve();
  std::string answer(const std::string& request);

  Destination& next_;
  Descriptor listener_;
  std::string url_;
  std::mutex mutex_;
  // By stream, record type and counter, which is the order in which they are needed.
  std::map<std::tuple<uint32_t, size_t, record::Id>, record::Record> latest_;
  std::thread thread_;
};

}  // namespace sonde
