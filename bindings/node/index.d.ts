/** Errors from the profiler have a `code`, such as "SONDE_ALREADY_STARTED". A call that fails changes nothing. */

export type Event = "cpu" | "wall" | "alloc" | "heap" | "counters";

export interface Options {
  /** Microseconds of CPU time between samples, from 50 to 1,000,000. The default is 4,000. */
  interval?: number;
  /** The default is `["cpu"]`. `stop` returns only time, so memory and counters need a file. */
  events?: readonly Event[];
}

export interface FileOptions extends Options {
  /** "sonde", or one of `sonde export`'s. By default it follows from the file's extension. */
  format?: string;
}

/** `Profiler.Profile` in the Chrome DevTools protocol. Times are microseconds. */
export interface Profile {
  nodes: ProfileNode[];
  startTime: number;
  endTime: number;
  samples: number[];
  timeDeltas: number[];
}

export interface ProfileNode {
  id: number;
  callFrame: { functionName: string; scriptId: string; url: string; lineNumber: number; columnNumber: number };
  hitCount: number;
  children: number[];
}

/** Starts sampling every thread of the process. */
export function start(options?: Options): void;
export function stop(): Profile;

/** As `start`, after checking that the file can be written. */
export function startToFile(path: string, options?: FileOptions): void;
/** Writes to `path`, or else to the file of `startToFile`, and returns its path. If that fails, sampling goes on. */
export function stopToFile(path?: string): string;

/** Labels the samples of `work`, and of the callbacks and promises that it starts, in any recording. */
export function withLabels<Result>(labels: Record<string, string | number>, work: () => Result): Result;
