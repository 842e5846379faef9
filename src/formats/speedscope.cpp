// src/lib/file-format-spec.ts in jlfwong/speedscope. A sample repeats its whole stack, so equal ones are
// merged.

#include "formats/formats.h"
#include "formats/json.h"
#include "profile/shown_tree.h"
#include "terminal/summary.h"

namespace sonde {

std::string write_speedscope(const Profile& profile, const WriteOptions& options) {
  Numbering<Profile::Index> functions;
  std::vector<Profile::Index> example_frames;
  StackReader reader(profile, options.detail_or_full());
  Json json;
  json.field("$schema", "https://www.speedscope.app/file-format-schema.json")
      .field("exporter", "sonde")
      .field("name", subject(profile));
  json.objects("profiles", select(profile, options.selection), [&](const Group& group) {
    const Unit unit = profile.unit(group.event);
    json.field("type", "sampled")
        .field("name", group.name.empty() ? kEventNames[static_cast<size_t>(group.event)] : group.name);
    json.field("unit", unit == Unit::count ? "none" : kUnitNames[static_cast<size_t>(unit)])
        .field("startValue", 0)
        .field("endValue", group.weight);
    json.array("samples", [&] {
      for (const StackWeight& stack : group.stacks) {
        json.array([&] {
          for (const Profile::Index frame : reader.frames(stack)) {
            json.value(functions(profile.frames[frame].function));
            example_frames.resize(functions.keys().size(), frame);
          }
        });
      }
    });
    json.values("weights", group.stacks, &StackWeight::weight);
  });
  json.object("shared", [&] {
    json.objects("frames", example_frames, [&](Profile::Index frame) {
      json.field("name", profile.function_of(frame).name);
      if (const Profile::Index file = profile.frames[frame].file) json.field("file", profile.files[file]);
    });
  });
  return json.finish();
}

}  // namespace sonde
