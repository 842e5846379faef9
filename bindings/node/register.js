"use strict";

// For `node --require`. It starts the recording that the environment asks for, or else waits for an attach.

try {
  require("./agent.js").loadAgent().preload();
} catch (error) {
  // As with --no-addons. The program runs on.
  process.stderr.write(`sonde: process ${process.pid} is not profiled: ${String(error)}\n`);
}
