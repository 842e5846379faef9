"use strict";

const path = require("node:path");

/**
 * src/runtimes/v8/addon.cpp has these.
 * @typedef {object} Agent
 * @property {() => void} preload
 * @property {(events: number, interval: number) => void} start
 * @property {() => string} stop
 * @property {(path: string, format: string) => void} stopToFile
 * @property {(base: number, key: string, value: string) => number} makeLabels
 * @property {(labels: number) => number} setLabels
 */

// A process must have one agent, whichever copy of the package loads it first.
const kAgent = Symbol.for("sonde.agent");

/** @returns {Agent} */
function loadAgent() {
  if (!Object.hasOwn(process, kAgent)) {
    const loaded = { exports: {} };
    process.dlopen(loaded, path.join(__dirname, "libsonde.so"));
    Object.defineProperty(process, kAgent, { value: loaded.exports });
  }
  return Reflect.get(process, kAgent);
}

exports.loadAgent = loadAgent;
