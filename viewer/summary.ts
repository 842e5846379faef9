import { button, card, element, formatShare, formatWeight, swatch, textTable } from "./dom";
import { methodTable } from "./methods";
import type { Scene } from "./model";
import type { Header } from "./payload";
import type { Change } from "./state";

const kTitles: Record<string, string> = {
  percentiles: "GC pauses",
  changes: "What changed",
  leaks: "Sites that keep growing",
  types: "Types",
  paths: "What holds the memory",
};

export function tableCards(header: Header, names: string[]): HTMLElement[] {
  return header.tables
    .filter(({ name, rows }) => names.includes(name) && rows.length > 0)
    .map((table) => card(kTitles[table.name], textTable(table)));
}

function kindsOfCode({ tree, weights, samples }: Scene): HTMLElement {
  const whole = weights.total[0];
  const kinds = [...weights.byCategory.keys()]
    .filter((kind) => weights.byCategory[kind] > whole / 200)
    .sort((a, b) => weights.byCategory[b] - weights.byCategory[a]);
  return card(
    `Where ${formatWeight(samples.unit, whole)} ${samples.unit === "count" ? "came from" : "went"}`,
    element(
      "div.shares",
      {},
      ...kinds.map((kind) =>
        element("i", {
          style: `flex: ${String(weights.byCategory[kind] / whole)}; background: var(--kind${String(kind)})`,
        }),
      ),
    ),
    element(
      "p.legend",
      {},
      ...kinds.flatMap((kind) => [
        swatch(kind),
        `${tree.header.categories[kind]} `,
        element("b", {}, formatShare(weights.byCategory[kind], whole)),
      ]),
    ),
  );
}

export function summaryView(scene: Scene, change: Change): HTMLElement {
  const { header } = scene.tree;
  const events = header.events.map(({ name, headline }) =>
    button(
      "event-card",
      `card-${name}`,
      name === scene.samples.name,
      () => {
        change({ event: name, zoom: [] });
      },
      element("b", {}, name),
      headline,
    ),
  );
  const findings = header.findings.map(({ kind, text, stack }) =>
    element(
      "section.card.finding",
      {},
      element("h2", {}, kind),
      element("p", {}, text),
      element("ol", {}, ...stack.map((frame) => element("li", {}, frame))),
    ),
  );
  const known = scene.weights.byCategory[header.categories.indexOf("unknown")] < scene.weights.total[0];
  return element(
    "div.page",
    { "data-scroll": "summary" },
    element("div.event-cards", {}, ...events),
    ...header.notes.map((note) => element("p.note", {}, note)),
    ...findings,
    ...tableCards(header, ["changes"]),
    known && !header.diff && kindsOfCode(scene),
    card("Heaviest", methodTable(scene, change, 10)),
    ...tableCards(header, ["percentiles", "paths"]),
  );
}
