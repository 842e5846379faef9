// Decodes an OTLP request with protoc and the published schema, and checks the rules that the schema only states.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";

const schemas = [
  "common/v1/common",
  "resource/v1/resource",
  "profiles/v1development/profiles",
  "collector/profiles/v1development/profiles_service",
];

// The Python package holds each .proto file as a descriptor, in a bytes literal.
function descriptorSet() {
  const script = `import ast, re, sys
for path in sys.argv[1:]:
    data = ast.literal_eval(re.search(r"AddSerializedFile\\((b'.*')\\)", open(path).read())[1])
    sys.stdout.buffer.write(bytes([10, len(data) & 127 | 128, len(data) >> 7]) + data)`;
  const paths = schemas.map((name) => `${process.env.OTLP_PACKAGE}/opentelemetry/proto/${name}_pb2.py`);
  return execFileSync("python3", ["-c", script, ...paths]);
}

// protoc's text format, with every field as a list.
function parse(text) {
  const open = [{}];
  for (const line of text.trim().split("\n")) {
    const [, name, value] = /^\s*(\w*)(?:: (.*)| \{|\})$/.exec(line);
    assert.doesNotMatch(name, /^\d/, "a field is not in the schema");
    if (name === "") open.pop();
    else (open.at(-1)[name] ??= []).push(value ?? open[open.push({}) - 1]);
  }
  return open[0];
}

const unquote = (text) =>
  Buffer.from(
    text
      .slice(1, -1)
      .replace(/\\([0-7]{3}|.)/g, (_, code) => (code.length === 3 ? String.fromCharCode(parseInt(code, 8)) : code)),
    "latin1",
  ).toString();

/** Each sample, with its resource's attributes, its type, its frames leaf first, and its total. */
export function* samplesOf(file) {
  writeFileSync(`${file}.schema`, descriptorSet());
  const type = "opentelemetry.proto.collector.profiles.v1development.ExportProfilesServiceRequest";
  const options = { input: readFileSync(file), encoding: "utf8", maxBuffer: 1 << 30 };
  const request = parse(execFileSync("protoc", [`--descriptor_set_in=${file}.schema`, `--decode=${type}`], options));
  const [dictionary] = request.dictionary;
  const entry = (table, [index] = [0]) =>
    dictionary[`${table}_table`][index] ?? assert.fail(`${table} ${index} is missing`);
  for (const table of ["mapping", "location", "function", "attribute", "stack"]) assert.deepEqual(entry(table), {});
  assert.equal(entry("string"), '""');
  assert.equal(unquote(entry("link").trace_id[0]), "\0".repeat(16));
  const text = (index) => unquote(entry("string", index));
  for (const { resource, scope_profiles } of request.resource_profiles) {
    const attributes = resource[0].attributes.map(
      ({ key, value }) => `${unquote(key[0])}=${Object.values(value[0])[0]}`,
    );
    for (const profile of scope_profiles[0].profiles) {
      const start = BigInt(profile.time_unix_nano[0]);
      for (const sample of profile.samples) {
        assert.equal(sample.values.length, sample.timestamps_unix_nano.length);
        for (const time of sample.timestamps_unix_nano)
          assert(BigInt(time) >= start && BigInt(time) < start + BigInt(profile.duration_nano[0]));
        for (const index of sample.attribute_indices ?? []) text(entry("attribute", [index]).key_strindex);
        const locations = entry("stack", sample.stack_index).location_indices.map((index) =>
          entry("location", [index]),
        );
        for (const location of locations) entry("mapping", location.mapping_index);
        yield {
          attributes,
          unit: text(profile.sample_type[0].unit_strindex),
          frames: locations.flatMap(({ lines }) =>
            lines.map((line) => text(entry("function", line.function_index).name_strindex)),
          ),
          total: sample.values.reduce((sum, value) => sum + Number(value), 0),
        };
      }
    }
  }
}
