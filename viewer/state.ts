// All that the reader has chosen. It lives in the URL, so that a link or a reload shows the same view.

export const kViews = ["summary", "flame", "methods", "memory"] as const;
export const kSorts = ["self", "total", "change", "name"] as const;

export interface State {
  view: (typeof kViews)[number];
  event: string;
  range: [from: number, to: number] | null;
  threads: number[];
  label: string;
  idle: boolean;
  search: string;
  inverted: boolean;
  /** The functions from the root to the frame that fills the flame graph. */
  zoom: number[];
  method: number | null;
  sort: (typeof kSorts)[number];
  ascending: boolean;
  theme: "" | "light" | "dark";
}

export type Change = (change: Partial<State>) => void;

export function readState(hash: string): State {
  const fields = new URLSearchParams(hash.slice(1));
  const text = (name: string): string => fields.get(name) ?? "";
  const numbers = (name: string): number[] => (text(name).match(/\d+/g) ?? []).map(Number);
  const choice = <Choice extends string>(name: string, choices: readonly Choice[]): Choice =>
    choices.find((one) => one === text(name)) ?? choices[0];
  const range = numbers("range");
  return {
    view: choice("view", kViews),
    event: text("event"),
    range: range.length === 2 && range[0] < range[1] ? [range[0], range[1]] : null,
    threads: numbers("threads"),
    label: text("label"),
    idle: fields.has("idle"),
    search: text("search"),
    inverted: fields.has("inverted"),
    zoom: numbers("zoom"),
    method: numbers("method").at(0) ?? null,
    sort: choice("sort", kSorts),
    ascending: fields.has("ascending"),
    theme: choice("theme", ["", "light", "dark"]),
  };
}

export function writeState(state: State): string {
  const usual = readState("");
  const fields = new URLSearchParams();
  for (const name of Object.keys(state) as (keyof State)[]) {
    const value = state[name];
    if (String(value) !== String(usual[name])) fields.set(name, Array.isArray(value) ? value.join("-") : String(value));
  }
  return `#${fields.toString()}`;
}
