"use strict";

const asyncHooks = require("node:async_hooks");
const fs = require("node:fs");
const paths = require("node:path");

const agent = require("./agent.js").loadAgent();

/** @type {Record<string, number | undefined>} */
const eventBits = { cpu: 1, wall: 2, alloc: 4, heap: 8, survivors: 16, lock: 32, exception: 64, counters: 1 << 16 };

/** @type {{ path: string, format: string } | undefined} */
let destination;

/** @type {typeof import("./index").start} */
function start({ interval = 4000, events = ["cpu"] } = {}) {
  let bits = 0;
  for (const event of events) {
    const bit = eventBits[event.trim().toLowerCase()];
    if (typeof bit !== "number")
      throw new TypeError(`there is no event "${event}"; choose from cpu, wall, alloc, heap and counters.`);
    bits |= bit;
  }
  agent.start(bits, interval);
  destination = undefined;
}

/** @type {typeof import("./index").stop} */
function stop() {
  return JSON.parse(agent.stop());
}

/** @type {typeof import("./index").startToFile} */
function startToFile(path, options = {}) {
  const whole = paths.resolve(path);
  fs.accessSync(fs.existsSync(whole) ? whole : paths.dirname(whole), fs.constants.W_OK);
  start(options);
  destination = { path: whole, format: options.format ?? "" };
}

/** @type {typeof import("./index").stopToFile} */
function stopToFile(path = destination?.path) {
  if (path === undefined) throw new TypeError("there is no file to write; give a path, or use startToFile.");
  agent.stopToFile(path, path === destination?.path ? destination.format : "");
  destination = undefined;
  return path;
}

// Labels follow a task through its callbacks and promises. The hook costs time, so it waits for the first use.
const kLabels = Symbol("sonde.labels");
let current = 0;
/** @type {number[]} */
const outer = [];
const hook = asyncHooks.createHook({
  init(_id, _type, _trigger, resource) {
    if (current !== 0 || kLabels in resource) Reflect.set(resource, kLabels, current);
  },
  before() {
    outer.push(current);
    switchTo(Reflect.get(asyncHooks.executionAsyncResource(), kLabels) ?? 0);
  },
  after() {
    switchTo(outer.pop() ?? 0);
  },
});

/** @param {number} labels */
function switchTo(labels) {
  if (labels !== current) agent.setLabels((current = labels));
}

/** @type {typeof import("./index").withLabels} */
function withLabels(labels, work) {
  const previous = current;
  let set = current;
  for (const [key, value] of Object.entries(labels)) set = agent.makeLabels(set, key, String(value));
  hook.enable();
  switchTo(set);
  try {
    return work();
  } finally {
    switchTo(previous);
  }
}

module.exports = { start, stop, startToFile, stopToFile, withLabels };
