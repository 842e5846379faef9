// `other_readers.mjs FORMAT FILE` opens the file with that format's own reader, and prints what it finds as
// collapsed stacks of one frame: each function with its own weight, in microseconds or bytes.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { withPage } from "./chromium.mjs";
import { samplesOf } from "./otlp.mjs";

const modules = new URL("../../node_modules/", import.meta.url);
const print = (name, weight) => weight > 0 && console.log(`${name} ${weight}`);

async function devToolsNodes(file) {
  const { CPUProfileDataModel } = await import(
    new URL("@paulirish/trace_engine/models/cpu_profile/CPUProfileDataModel.js", modules)
  );
  return new CPUProfileDataModel(JSON.parse(readFileSync(file, "utf8"))).nodes();
}

const readers = {
  async cpuprofile(file) {
    for (const node of await devToolsNodes(file)) print(node.functionName, node.self * 1000);
  },

  // Ark's own viewer cannot be installed. Its format extends that of DevTools, with a state after each name.
  async ark(file) {
    for (const node of await devToolsNodes(file)) {
      const { functionName } = node.functionName === "(GC)" ? node.parent : node;
      if (functionName !== "(program)")
        print(functionName.replace(/\((JIT|AOT|NAPI|RUNTIME)\)$/, ""), node.self * 1000);
    }
  },

  otlp(file) {
    for (const { frames, unit, total } of samplesOf(file))
      print(frames[0], unit === "nanoseconds" ? total / 1000 : total);
  },
  otlp_resources: (file) => console.log(samplesOf(file).next().value.attributes.join("\n")),

  firefox(file) {
    const env = { ...process.env, PROFILER_CLI_SESSION_DIR: dirname(file), PROFILER_CLI_NO_SYMBOLICATE: "1" };
    const tool = fileURLToPath(new URL(".bin/profiler-cli", modules));
    const ask = (...words) => execFileSync(process.execPath, [tool, ...words], { env, encoding: "utf8" });
    ask("load", file);
    try {
      for (const { threadHandle } of JSON.parse(ask("thread", "list", "--json")).threads) {
        const { functions, weightType } = JSON.parse(ask("thread", "functions", "--thread", threadHandle, "--json"));
        for (const { name, selfSamples } of functions)
          print(name, selfSamples * (weightType === "tracing-ms" ? 1000 : 1));
      }
    } finally {
      ask("stop");
    }
  },

  // The application imports the file into its own model, and is asked to save that.
  speedscope: (file) =>
    withPage(async (page) => {
      await page.goto(new URL("speedscope/dist/release/index.html", modules).href);
      await page.setInputFiles("input[type=file]", file);
      await page.getByText("Left Heavy").waitFor();
      const [saved] = await Promise.all([page.waitForEvent("download"), page.getByText("Export").click()]);
      const { shared, profiles } = JSON.parse(readFileSync(await saved.path(), "utf8"));
      for (const { events } of profiles) {
        const open = [];
        events.forEach(({ type, frame, at }, i) => {
          if (open.length > 0) print(shared.frames[open.at(-1)].name, at - events[i - 1].at);
          if (type === "O") open.push(frame);
          else open.pop();
        });
      }
    }),
};

await readers[process.argv[2]](process.argv[3]);
