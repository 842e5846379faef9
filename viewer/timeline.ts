// Markers, counters and threads over time. Dragging across it chooses a range.

import { button, colour, element, formatWeight, hideTip, paper, showTip } from "./dom";
import { Filter, type Scene } from "./model";
import type { Header } from "./payload";
import type { Change } from "./state";

const kLane = 22;
const kBin = 2; // pixels
const kMaxThreadLanes = 200;

interface Lane {
  label: HTMLElement;
  paint(pen: CanvasRenderingContext2D, top: number, width: number): void;
  describe?(time: number, slack: number): string | undefined;
}

function laneLabel(name: string): HTMLElement {
  return element("div.lane", { title: name }, name);
}

function markerLanes(header: Header): Lane[] {
  return Array.from(new Set(header.markers.map(([name]) => name)), (name) => {
    const markers = header.markers.filter((marker) => marker[0] === name);
    return {
      label: laneLabel(name),
      paint(pen, top, width): void {
        pen.fillStyle = colour(name === "GC pause" ? "pause" : "accent");
        const scale = width / header.duration;
        for (const [, start, duration] of markers)
          pen.fillRect(start * scale, top + 5, Math.max(duration * scale, 0.6), kLane - 10);
      },
      describe(time, slack): string | undefined {
        const marker = markers.find(([, start, duration]) => time > start - slack && time < start + duration + slack);
        return marker && [`${name} ${formatWeight("microseconds", marker[2])}`, ...header.labels[marker[3]]].join(", ");
      },
    };
  });
}

type Counter = Header["counters"][number];

function rateOf(counter: Counter): Counter {
  const { times, values } = counter;
  const rate = (i: number): number =>
    (1e6 * Math.max(values[i] - values[i - 1], 0)) / Math.max(times[i] - times[i - 1], 1);
  return { ...counter, unit: `${counter.unit}/s`, values: values.map((_, i) => rate(Math.max(i, 1))) };
}

function counterLanes(header: Header): Lane[] {
  return header.counters
    .filter(({ values }) => values.some((value) => value !== values[0]))
    .map((counter) => (counter.monotonic ? rateOf(counter) : counter))
    .map(({ name, unit, times, values }) => ({
      label: laneLabel(name),
      paint(pen, top, width): void {
        const [least, most] = [values.reduce((a, b) => Math.min(a, b), 0), values.reduce((a, b) => Math.max(a, b))];
        Object.assign(pen, { strokeStyle: colour("accent"), lineWidth: 1.25 }).beginPath();
        times.forEach((time, i) => {
          pen.lineTo(
            (time / header.duration) * width,
            top + kLane - 3 - ((values[i] - least) / (most - least || 1)) * (kLane - 6),
          );
        });
        pen.stroke();
      },
      describe: (time) =>
        `${name}: ${values[
          Math.max(
            0,
            times.findLastIndex((at) => at <= time),
          )
        ].toLocaleString("en")} ${unit}`,
    }));
}

/** By thread, bin and category. Time is spread over the bins that it took. */
function binSamples({ tree, samples, state }: Scene, threads: number[], bins: number): Map<number, Float32Array> {
  const kinds = tree.header.categories.length;
  const binned = new Map(threads.map((thread) => [thread, new Float32Array(bins * kinds)]));
  const byThread = tree.header.threads.map((_, thread) => binned.get(thread));
  const filter = new Filter(tree, { ...state, threads: [] });
  const scale = bins / tree.header.duration;
  for (let i = 0; i < samples.rows; i++) {
    const lane = byThread[samples.thread[i]];
    if (!lane || !filter.passes(samples, i)) continue;
    const end = Math.min(samples.time[i] * scale, bins - 1e-6);
    if (samples.unit !== "microseconds") lane[Math.floor(end) * kinds + samples.category[i]] += samples.weight[i];
    const start = samples.unit === "microseconds" ? Math.max(0, end - samples.weight[i] * scale) : end;
    for (let bin = Math.floor(start); start < end && bin < end; bin++)
      lane[bin * kinds + samples.category[i]] += Math.min(end, bin + 1) - Math.max(start, bin);
  }
  return binned;
}

export class Timeline {
  private readonly axis = element("canvas") as HTMLCanvasElement;
  private readonly canvas = element("canvas") as HTMLCanvasElement;
  private readonly labels = element("div.lanes");
  private readonly chosen = element("div.chosen");
  private readonly track = element(
    "div.track",
    { tabindex: "0", role: "group", "aria-label": "Timeline. Arrow keys move the range, and with Shift resize it." },
    this.canvas,
    this.chosen,
  );
  readonly root = element(
    "div.timeline",
    {},
    element("div.axis", {}, this.axis),
    element("div.tracks", {}, this.labels, this.track),
  );
  private lanes: Lane[] = [];
  private drawn = "";
  private scene!: Scene;

  constructor(private readonly change: Change) {
    let anchor: number | null = null;
    this.track.addEventListener("pointerdown", (event) => {
      this.track.setPointerCapture(event.pointerId);
      anchor = this.timeAt(event);
      change({ range: null });
    });
    this.track.addEventListener("pointerup", () => (anchor = null));
    this.track.addEventListener("pointerleave", hideTip);
    this.track.addEventListener("pointermove", (event) => {
      const time = this.timeAt(event);
      const slack = (3 * this.scene.tree.header.duration) / this.track.clientWidth;
      if (anchor !== null && Math.abs(time - anchor) > slack)
        change({ range: [Math.min(anchor, time), Math.max(anchor, time)] });
      const lane = this.lanes.at(Math.floor((event.clientY - this.track.getBoundingClientRect().top) / kLane));
      showTip(event, formatWeight("microseconds", time), lane?.describe?.(time, slack) ?? false);
    });
    this.track.addEventListener("keydown", (event) => {
      this.onKey(event);
    });
  }

  show(scene: Scene): void {
    this.scene = scene;
    const { state, samples, tree } = scene;
    const wanted = [samples.name, state.label, state.idle, innerWidth, colour("ink")].join();
    if (wanted !== this.drawn) this.draw();
    this.drawn = wanted;
    for (const label of this.labels.querySelectorAll("button")) {
      label.setAttribute("aria-pressed", String(state.threads.includes(Number(label.dataset.key))));
    }
    const percent = (time: number): string => `${String((100 * time) / tree.header.duration)}%`;
    this.chosen.hidden = !state.range;
    if (state.range)
      Object.assign(this.chosen.style, {
        left: percent(state.range[0]),
        width: percent(state.range[1] - state.range[0]),
      });
  }

  private timeAt(event: PointerEvent): number {
    const { left, width } = this.track.getBoundingClientRect();
    return Math.round(Math.min(Math.max((event.clientX - left) / width, 0), 1) * this.scene.tree.header.duration);
  }

  private onKey(event: KeyboardEvent): void {
    const { duration } = this.scene.tree.header;
    const step = Math.round(duration / 40) * (Number(event.key === "ArrowRight") - Number(event.key === "ArrowLeft"));
    if (step === 0) return;
    event.preventDefault();
    const [from, to] = this.scene.state.range ?? [-step, Math.round(duration / 10) - step];
    const moved = Math.min(Math.max(step, -from), duration - to);
    this.change({
      range:
        event.shiftKey && from >= 0
          ? [from, Math.min(Math.max(to + step, from + 1), duration)]
          : [from + moved, to + moved],
    });
  }

  private threadLanes(): Lane[] {
    const { tree, samples, state } = this.scene;
    const kinds = tree.header.categories.length;
    const totals = new Float64Array(tree.header.threads.length);
    const filter = new Filter(tree, { ...state, threads: [] });
    for (let i = 0; i < samples.rows; i++)
      totals[samples.thread[i]] += filter.passes(samples, i) ? samples.weight[i] : 0;
    const threads = [...totals.keys()]
      .filter((thread) => totals[thread] > 0)
      .sort((a, b) => totals[b] - totals[a])
      .slice(0, kMaxThreadLanes);
    const bins = Math.max(1, Math.floor(this.root.clientWidth / kBin));
    const binned = binSamples(this.scene, threads, bins);
    let most = 1; // a thread's whole time
    for (const lane of samples.unit === "microseconds" ? [] : binned.values()) {
      for (let bin = 0; bin < bins; bin++)
        most = Math.max(
          most,
          lane.subarray(bin * kinds, (bin + 1) * kinds).reduce((a, b) => a + b),
        );
    }
    const colours = tree.header.categories.map((_, kind) => colour(`kind${String(kind)}`));
    return Array.from(binned, ([thread, lane]) => {
      const { name } = tree.header.threads[thread];
      const choose = (event: MouseEvent): void => {
        const now = this.scene.state.threads;
        const others = event.ctrlKey || event.metaKey || event.shiftKey ? now.filter((other) => other !== thread) : [];
        this.change({
          threads: now.includes(thread) && others.length === now.length - 1 ? others : [...others, thread],
        });
      };
      const label = button(
        "lane",
        String(thread),
        false,
        choose,
        element("span", {}, name.replace(/\(thread (\d+)\)$/, "· $1")),
      );
      label.title = `${name}\nClick to show only this thread; Ctrl+click to add it.`;
      return {
        label,
        paint(pen, top, width): void {
          for (let bin = 0; bin < bins; bin++) {
            for (let [kind, bottom] = [0, top + kLane - 1]; kind < kinds; kind++) {
              const height = Math.min((lane[bin * kinds + kind] / most) * (kLane - 3), bottom - top - 2);
              if (height <= 0) continue;
              pen.fillStyle = colours[kind];
              pen.fillRect(Math.round((bin * width) / bins), (bottom -= height), kBin, height);
            }
          }
        },
      };
    });
  }

  private draw(): void {
    const { header } = this.scene.tree;
    this.lanes = [...markerLanes(header), ...this.threadLanes(), ...counterLanes(header)];
    this.labels.replaceChildren(...this.lanes.map(({ label }) => label));
    const width = this.track.clientWidth;
    const pen = paper(this.canvas, width, this.lanes.length * kLane);
    this.lanes.forEach((lane, row) => {
      lane.paint(pen, row * kLane, width);
    });

    const axis = Object.assign(paper(this.axis, width, 18), { fillStyle: colour("faint") });
    const least = (header.duration * 90) / width;
    const step =
      [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(least))).find((size) => size >= least) ?? least;
    for (let tick = 0; tick * step < header.duration; tick++) {
      const x = Math.round((tick * step * width) / header.duration);
      axis.fillRect(x, 10, 1, 8);
      axis.fillText(`${String(Number(((tick * step) / 1e6).toPrecision(6)))} s`, x + 4, 9);
    }
  }
}
