#pragma once

#include <functional>
#include <string>
#include <vector>

namespace sonde {

// Where and how to post. Only `origin` may be shown: the rest can hold secrets.
struct Endpoint {
  std::string url;
  std::string origin;
  std::vector<std::string> headers;
  long timeout_milliseconds = 10'000;
  // Paths of PEM files. Without the first, the system's authorities are trusted.
  std::string authorities, certificate, key;
};

struct Response {
  long status = 0;  // 0 when there was none
  std::string failure;
  std::string body;
  int64_t retry_after = 0;  // seconds
};

// Loads libcurl, which with all that it needs would double the start-up of every other verb. Throws Error.
void load_http_client();

// Follows no redirect, so that the headers go nowhere else. Gives up within a second once `cancelled`.
Response post(const Endpoint& endpoint, const std::string& body, const std::function<bool()>& cancelled);

}  // namespace sonde
