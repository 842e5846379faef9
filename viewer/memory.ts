// The live heap over time, leaks, and a snapshot's retention paths.

import { card, colour, element, formatWeight, paper, swatch } from "./dom";
import { Filter, type Scene } from "./model";
import type { Header, Samples } from "./payload";
import { tableCards } from "./summary";

// The kinds of code lend their colours to the largest types, and grey is for the rest.
const kColours = [1, 0, 5, 3, 2, 6];

export function hasMemoryView(header: Header): boolean {
  return header.censuses.length > 0 || header.tables.some(({ name }) => name === "paths");
}

/** For each census in the range, the live bytes by type, with those of each other process's last. */
function liveByType(
  { tree, state }: Scene,
  heap: Samples,
): { time: number; full: boolean; bytes: Map<number, number> }[] {
  const filter = new Filter(tree, state);
  const [from, to] = state.range ?? [0, Infinity];
  const latest = new Map<number, Map<number, number>>();
  let first = 0;
  return tree.header.censuses
    .map(({ time, process, full }) => {
      const own = new Map<number, number>();
      while (heap.time[first] < time) first++;
      for (let i = first; heap.time[i] === time; i++) {
        const type = tree.nodes.func[heap.node[i]];
        if (filter.passes(heap, i) && tree.header.threads[heap.thread[i]].process === process)
          own.set(type, (own.get(type) ?? 0) + heap.weight[i]);
      }
      const bytes = new Map<number, number>();
      for (const [type, size] of [...latest.set(process, own).values()].flatMap((types) => [...types]))
        bytes.set(type, (bytes.get(type) ?? 0) + size);
      return { time, full, bytes };
    })
    .filter(({ time }) => time >= from && time <= to);
}

function liveHeapChart(scene: Scene, heap: Samples, width: number): HTMLElement {
  const [height, left] = [240, 72];
  const points = liveByType(scene, heap);
  const last = points.at(-1)?.bytes ?? new Map<number, number>();
  const types = [...last]
    .sort((a, b) => b[1] - a[1])
    .slice(0, kColours.length - 1)
    .map(([type]) => type);
  const stacked = points.map(({ bytes }) => {
    let sum = 0;
    return [...types.map((type) => (sum += bytes.get(type) ?? 0)), [...bytes.values()].reduce((a, b) => a + b, 0)];
  });
  const most = stacked.reduce((high, sums) => Math.max(high, sums[types.length]), 1);
  const [from, to] = scene.state.range ?? [0, scene.tree.header.duration];
  const x = (time: number): number => left + ((time - from) / (to - from)) * (width - left - 4);
  const y = (bytes: number): number => height - 22 - (bytes / most) * (height - 32);
  const kindOf = (band: number): number => kColours[band === types.length ? kColours.length - 1 : band];

  const canvas = element("canvas", { role: "img", "aria-label": "The live heap over time" }) as HTMLCanvasElement;
  const pen = paper(canvas, width, height);
  for (let quarter = 0; quarter <= 4; quarter++) {
    Object.assign(pen, { fillStyle: colour("rule") }).fillRect(left, y((most * quarter) / 4), width, 1);
    Object.assign(pen, { fillStyle: colour("faint"), textAlign: "right" }).fillText(
      formatWeight("bytes", (most * quarter) / 4),
      left - 8,
      y((most * quarter) / 4),
    );
    const time = from + ((to - from) * quarter) / 4;
    Object.assign(pen, { textAlign: quarter === 4 ? "right" : "center" }).fillText(
      formatWeight("microseconds", time),
      x(time),
      height - 8,
    );
  }
  for (let band = types.length; band >= 0 && points.length > 0; band--) {
    Object.assign(pen, { fillStyle: colour(`kind${String(kindOf(band))}`) }).beginPath();
    pen.moveTo(x(points[0].time), y(0));
    points.forEach(({ time }, i) => {
      pen.lineTo(x(time), y(stacked[i][band]));
    });
    pen.lineTo(x(to), y(stacked[points.length - 1][band]));
    pen.lineTo(x(to), y(0));
    pen.fill();
  }
  pen.fillStyle = colour("ink");
  points.forEach(({ time, full }, i) => {
    if (full) pen.fillRect(x(time) - 2, y(stacked[i][types.length]) - 2, 4, 4);
  });
  const legend = types.flatMap((type, band) => [
    swatch(kindOf(band)),
    `${scene.tree.header.names[type]} `,
    element("b", {}, formatWeight("bytes", last.get(type) ?? 0)),
  ]);
  return card(
    "Live heap",
    canvas,
    element("p.legend", {}, ...legend, swatch(kindOf(types.length)), "other types"),
    element("p.quiet", {}, "A dot marks a full collection."),
  );
}

export function memoryView(scene: Scene, heap: Samples | undefined, width: number): HTMLElement {
  const kMaxWidth = 1180;
  return element(
    "div.page",
    { "data-scroll": "memory" },
    heap?.byCensus === true && liveHeapChart(scene, heap, Math.min(width, kMaxWidth) - 90),
    ...tableCards(scene.tree.header, ["leaks"]),
    ...tableCards(scene.tree.header, ["paths"]),
    ...tableCards(scene.tree.header, ["types"]),
  );
}
