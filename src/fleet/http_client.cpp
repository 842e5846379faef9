#include "fleet/http_client.h"

#include <curl/curl.h>

#include <memory>

#include "binary/error.h"
#include "binary/optional_library.h"

namespace sonde {
namespace {

void* libcurl = nullptr;

#define SONDE_CURL(name) SONDE_FROM(libcurl, curl_##name)

size_t keep_body(const char* data, size_t /*one*/, size_t size, std::string* body) {
  constexpr size_t kMaxBody = 64 << 10;
  if (body->size() < kMaxBody) body->append(data, size);
  return size;
}

int ask_if_cancelled(const std::function<bool()>* cancelled, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return (*cancelled)() ? 1 : 0;
}

}  // namespace

void load_http_client() {
  libcurl = dlopen("libcurl.so.4", RTLD_LAZY);
  if (libcurl == nullptr || SONDE_CURL(global_init)(CURL_GLOBAL_DEFAULT) != CURLE_OK)
    throw Error("--push needs libcurl.so.4; install the package libcurl4.");
}

Response post(const Endpoint& endpoint, const std::string& body, const std::function<bool()>& cancelled) {
  Response response;
  curl_slist* list = SONDE_CURL(slist_append)(nullptr, "Expect:");
  for (const std::string& header : endpoint.headers) SONDE_CURL(slist_append)(list, header.c_str());
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(list, SONDE_CURL(slist_free_all));
  const std::unique_ptr<CURL, void (*)(CURL*)> request(SONDE_CURL(easy_init)(), SONDE_CURL(easy_cleanup));
  const auto set = [&](CURLoption option, auto value) {
    SONDE_CURL(easy_setopt)(request.get(), option, value);
  };
  set(CURLOPT_URL, endpoint.url.c_str());
  set(CURLOPT_USERAGENT, "sonde/" SONDE_VERSION);
  set(CURLOPT_HTTPHEADER, list);
  set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  set(CURLOPT_POSTFIELDS, body.data());
  set(CURLOPT_TIMEOUT_MS, endpoint.timeout_milliseconds);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_WRITEFUNCTION, keep_body);
  set(CURLOPT_WRITEDATA, &response.body);
  set(CURLOPT_NOPROGRESS, 0L);
  set(CURLOPT_XFERINFOFUNCTION, ask_if_cancelled);
  set(CURLOPT_XFERINFODATA, &cancelled);
  if (!endpoint.authorities.empty()) set(CURLOPT_CAINFO, endpoint.authorities.c_str());
  if (!endpoint.certificate.empty()) set(CURLOPT_SSLCERT, endpoint.certificate.c_str());
  if (!endpoint.key.empty()) set(CURLOPT_SSLKEY, endpoint.key.c_str());
  if (const CURLcode code = SONDE_CURL(easy_perform)(request.get()); code != CURLE_OK)
    return {.failure = SONDE_CURL(easy_strerror)(code)};
  SONDE_CURL(easy_getinfo)(request.get(), CURLINFO_RESPONSE_CODE, &response.status);
  SONDE_CURL(easy_getinfo)(request.get(), CURLINFO_RETRY_AFTER, &response.retry_after);
  return response;
}

}  // namespace sonde
