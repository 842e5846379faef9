#include "fleet/back_end.h"

#include <unistd.h>

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "binary/error.h"
#include "binary/files.h"
#include "binary/text.h"
#include "formats/formats.h"
#include "formats/gzip.h"
#include "formats/value_types.h"

namespace sonde {
namespace {

constexpr const char* kOtlpPath = "/v1development/profiles";
constexpr const char* kPyroscopePath = "/push.v1.PusherService/Push";
constexpr const char* kHeadersVariable = "SONDE_PUSH_HEADERS";

// The setting for profiles, or else that for every signal.
std::string otlp_setting(const std::string& name) {
  const std::string own = trimmed(variable("OTEL_EXPORTER_OTLP_PROFILES_" + name));
  return own.empty() ? trimmed(variable("OTEL_EXPORTER_OTLP_" + name)) : own;
}

// "key=value,key=value", percent-encoded. An error never repeats the text.
std::vector<record::Label> pairs_in(const std::string& text, const std::string& source) {
  std::vector<record::Label> pairs;
  for (const std::string& pair : split(text, ',')) {
    const size_t equals = pair.find('=');
    pairs.push_back({trimmed(pair.substr(0, equals)), percent_decoded(trimmed(pair.substr(equals + 1)))});
    const std::string both = pairs.back().key + pairs.back().value;
    if (equals == std::string::npos || equals == 0 || printable(both) != both)
      throw Error("item {} of {} is not KEY=VALUE on one line; separate the items with commas.", pairs.size(),
                  source)
          .with_status(2);
  }
  return pairs;
}

std::string with_path(const std::string& url, std::string_view path) {
  const size_t query = std::min(url.find('?'), url.size());
  std::string base = url.substr(0, query);
  while (base.ends_with('/')) base.pop_back();
  return base + std::string(base.ends_with(path) ? "" : path) + url.substr(query);
}

// Pyroscope's PushRequest, with a series for each event.
std::string pyroscope_request(const Profile& profile) {
  enum Field : uint32_t { kSeries = 1, kLabels = 1, kSamples = 2, kName = 1, kValue = 2, kRawProfile = 1 };
  constexpr const char* kProfileNames[kEventCount] = {"process_cpu", "wall",  "memory",   "memory",
                                                      "memory",      "mutex", "exception"};
  // A launcher, such as npm, comes before the program that it starts.
  const record::Process& process =
      std::ranges::max_element(profile.processes, {}, [](const Profile::Process& one) {
        return std::pair(one.facts.pid != 0, one.progress.process_cpu);
      })->facts;
  std::map<std::string, std::string> labels;
  for (const auto& [key, value] : process.attributes) labels[plain_label_name(key)] = value;
  labels["service_name"] = service_of(process);
  labels["__delta__"] = "false";  // or it would take allocations for running totals
  std::string bytes;
  protozero::pbf_writer request(bytes);
  for (const Event event : recorded_events(profile)) {
    if (profile.samples(event).empty()) continue;
    labels["__name__"] = kProfileNames[static_cast<size_t>(event)];
    protozero::pbf_writer series(request, kSeries);
    for (const auto& [name, value] : labels) {
      protozero::pbf_writer pair(series, kLabels);
      pair.add_string(kName, name);
      pair.add_string(kValue, value);
    }
    protozero::pbf_writer(series, kSamples)
        .add_bytes(kRawProfile,
                   write_pprof(profile, {.selection = {.event = event}, .labels_make_series = true}));
  }
  return bytes;
}

}  // namespace

BackEnd BackEnd::configure(const std::string& typed, std::optional<Protocol> protocol) {
  std::string url = trimmed(typed);
  if (url.find('@') < url.find('/', url.find("//") + 2) || url.find('?') != std::string::npos)
    throw Error("any user could read a secret in that URL from the list of processes; put it in {} instead.",
                kHeadersVariable)
        .with_status(2);
  const bool from_environment = folded(url) == "otlp";
  const std::string whole_url =
      from_environment ? trimmed(variable("OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT")) : "";
  if (from_environment) url = otlp_setting("ENDPOINT");
  if (from_environment && url.empty()) url = "http://localhost:4318";
  if (from_environment && folded(otlp_setting("PROTOCOL")) == "grpc")
    throw Error(
        "Sonde sends OTLP over HTTP, and not gRPC; give --push the collector's HTTP address, usually on port "
        "4318.")
        .with_status(2);
  const size_t host = url.find("://") + 3;
  const std::string scheme = folded(url.substr(0, host));
  if ((scheme != "http://" && scheme != "https://") || host == url.size() ||
      url.find(' ') != std::string::npos)
    throw Error("--push takes a URL that begins with http:// or https://, or the word otlp.").with_status(2);
  const std::string authority = url.substr(host, url.find_first_of("/?", host) - host);

  BackEnd back_end{.endpoint = {.origin = scheme + authority.substr(authority.rfind('@') + 1)}};
  const bool looks_like_otlp =
      from_environment || authority.ends_with(":4318") || url.find(kOtlpPath) != std::string::npos;
  back_end.protocol = protocol.value_or(looks_like_otlp ? Protocol::otlp : Protocol::pyroscope);
  Endpoint& endpoint = back_end.endpoint;
  std::vector<record::Label> headers = pairs_in(variable(kHeadersVariable), kHeadersVariable);
  unsetenv(kHeadersVariable);
  endpoint.authorities = variable("SSL_CERT_FILE");
  if (back_end.protocol == Protocol::pyroscope) {
    endpoint.url = with_path(url, kPyroscopePath);
    endpoint.headers = {"Content-Type: application/proto", "Connect-Protocol-Version: 1"};
  } else {
    endpoint.url = whole_url.empty() ? with_path(url, kOtlpPath) : whole_url;
    endpoint.headers = {"Content-Type: application/x-protobuf"};
    if (headers.empty()) headers = pairs_in(otlp_setting("HEADERS"), "OTEL_EXPORTER_OTLP_HEADERS");
    if (const long timeout = std::strtol(otlp_setting("TIMEOUT").c_str(), nullptr, 10); timeout > 0)
      endpoint.timeout_milliseconds = timeout;
    if (std::string path = otlp_setting("CERTIFICATE"); !path.empty()) endpoint.authorities = std::move(path);
    endpoint.certificate = otlp_setting("CLIENT_CERTIFICATE");
    endpoint.key = otlp_setting("CLIENT_KEY");
    back_end.compressed = folded(otlp_setting("COMPRESSION")) == "gzip";
    if (back_end.compressed) endpoint.headers.emplace_back("Content-Encoding: gzip");
  }
  for (const auto& [name, value] : headers) endpoint.headers.push_back(fmt::format("{}: {}", name, value));
  load_http_client();
  return back_end;
}

std::string BackEnd::request_for(const Profile& profile) const {
  if (std::ranges::all_of(profile.samples_by_event, &Profile::Samples::empty)) return {};
  if (protocol == Protocol::pyroscope) return pyroscope_request(profile);
  return compressed ? gzip(write_otlp(profile, {})) : write_otlp(profile, {});
}

bool BackEnd::may_retry(long status) const {
  if (status == 0 || status == 429 || (status >= 502 && status <= 504)) return true;
  return protocol == Protocol::pyroscope && (status == 408 || status == 500);
}

int64_t BackEnd::rejected(const std::string& body) const try {
  constexpr auto kMessage = protozero::pbf_wire_type::length_delimited;
  protozero::pbf_reader response(body);
  if (protocol != Protocol::otlp || !response.next(1, kMessage)) return 0;
  protozero::pbf_reader partial_success = response.get_message();
  return partial_success.next(1, protozero::pbf_wire_type::varint) ? partial_success.get_int64() : 0;
} catch (const protozero::exception&) {
  return 0;
}

std::vector<record::Label> service_attributes(const std::string& service,
                                              const std::vector<std::string>& labels) {
  char host[256]{};
  gethostname(host, sizeof host - 1);
  std::map<std::string, std::string> values{{"host.name", host}};
  for (const auto& [key, value] : pairs_in(variable("OTEL_RESOURCE_ATTRIBUTES"), "OTEL_RESOURCE_ATTRIBUTES"))
    values[key] = value;
  for (const std::string& name : {trimmed(variable("OTEL_SERVICE_NAME")), trimmed(service)}) {
    if (!name.empty()) values[record::kServiceAttribute] = name;
  }
  for (const std::string& label : labels) {
    for (const auto& [key, value] : pairs_in(label, "--label")) values[key] = value;
  }
  std::vector<record::Label> attributes;
  for (const auto& [key, value] : values) {
    if (!value.empty()) attributes.push_back({key, value});
  }
  return attributes;
}

}  // namespace sonde
