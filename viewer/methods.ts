// The table of methods, and beside it the chosen one's callers, callees and lines.

import { button, card, element, formatGrowth, formatShare, formatWeight, swatch } from "./dom";
import type { Scene } from "./model";
import type { Change, State } from "./state";

const kMaxRows = 150;

function weightCells({ samples, weights }: Scene, weight: number): HTMLElement[] {
  const share = formatShare(weight, weights.total[0]);
  return [
    element("td.number.bar", { style: `--share: ${share}` }, share),
    element("td.number.quiet", {}, formatWeight(samples.unit, weight)),
  ];
}

function nameCell({ tree }: Scene, func: number, change: Change, place: string): HTMLElement {
  const choose = (): void => {
    change({ view: "methods", method: func });
  };
  const name = tree.header.names[func];
  return element(
    "td.name",
    { title: `${name}\n${tree.header.modules[func]}` },
    button("link", `${place}${String(func)}`, null, choose, swatch(tree.header.kinds[func]), name),
  );
}

export function methodTable(scene: Scene, change: Change, limit: number): HTMLElement {
  const { tree, state, samples } = scene;
  const { self, total } = scene.weights.byFunction();
  const before = scene.before?.byFunction();
  const found = tree.matches(state.search);
  const growth = (func: number): number => self[func] - (before?.self[func] ?? 0);
  const orders: Record<State["sort"], (a: number, b: number) => number> = {
    self: (a, b) => self[b] - self[a] || total[b] - total[a],
    total: (a, b) => total[b] - total[a] || self[b] - self[a],
    change: (a, b) => growth(b) - growth(a),
    name: (a, b) =>
      Number(tree.header.names[a] < tree.header.names[b]) - Number(tree.header.names[a] > tree.header.names[b]),
  };
  const funcs = [...total.keys()].filter(
    (func) => total[func] + (before?.total[func] ?? 0) > 0 && (found?.[func] ?? true),
  );
  funcs.sort((a, b) => (state.ascending ? -1 : 1) * orders[state.sort](a, b));
  const heading = (sort: State["sort"], text: string, columns: number): HTMLElement => {
    const resort = (): void => {
      change({ sort, ascending: state.sort === sort ? !state.ascending : sort === "name" });
    };
    const order = state.sort !== sort ? "none" : state.ascending ? "ascending" : "descending";
    return element(
      sort === "name" ? "th.words" : "th.number",
      { colspan: String(columns), "aria-sort": order },
      button("link", `sort-${sort}`, null, resort, text),
    );
  };
  const row = (func: number): HTMLElement =>
    element(
      func === state.method && state.view === "methods" ? "tr.current" : "tr",
      {},
      ...weightCells(scene, self[func]),
      ...weightCells(scene, total[func]),
      before !== undefined && element("td.number", {}, formatGrowth(samples.unit, growth(func))),
      nameCell(scene, func, change, "method"),
    );
  return element(
    "table.methods",
    {},
    element(
      "thead",
      {},
      element(
        "tr",
        {},
        heading("self", "self", 2),
        heading("total", "total", 2),
        before !== undefined && heading("change", "change", 1),
        heading("name", "method", 1),
      ),
    ),
    element("tbody", {}, ...funcs.slice(0, limit).map(row)),
    funcs.length > limit && element("caption", {}, `and ${(funcs.length - limit).toLocaleString("en")} more`),
  );
}

/** Of the outermost calls, so that each adds up to no more than the method's total. */
function neighbours(scene: Scene, func: number, change: Change): HTMLElement[] {
  const { tree, weights } = scene;
  const [callers, callees] = [new Map<number, number>(), new Map<number, number>()];
  const add = (sums: Map<number, number>, place: number, weight: number): void => {
    if (place !== 0 && weight > 0) sums.set(tree.func[place], (sums.get(tree.func[place]) ?? 0) + weight);
  };
  for (let place = 1; place < tree.size; place++) {
    if (tree.func[place] !== func || tree.outermost[place] === 0) continue;
    add(callers, tree.caller[place], weights.total[place]);
    for (let callee = tree.firstCallee[place]; callee !== 0; callee = tree.sibling[callee])
      add(callees, callee, weights.total[callee]);
  }
  return Object.entries({ Callers: callers, Callees: callees })
    .filter(([, sums]) => sums.size > 0)
    .map(([title, sums]) => {
      const heaviest = [...sums].sort((a, b) => b[1] - a[1]).slice(0, 12);
      return card(
        title,
        element(
          "table",
          {},
          ...heaviest.map(([other, weight]) =>
            element("tr", {}, ...weightCells(scene, weight), nameCell(scene, other, change, title)),
          ),
        ),
      );
    });
}

/** By file and line: all the weight beneath each, with a recursion counted once. */
function lineTotals({ tree: { nodes }, weights }: Scene, func: number): Map<number, Map<number, number>> {
  const total = weights.byNode.slice();
  for (let node = total.length - 1; node > 0; node--) total[nodes.caller[node]] += total[node];
  const files = new Map<number, Map<number, number>>();
  const outerCall = new Uint32Array(total.length);
  for (let node = 1; node < total.length; node++) {
    const caller = nodes.caller[node];
    outerCall[node] = caller !== 0 && nodes.func[caller] === func ? caller : outerCall[caller];
    if (nodes.func[node] !== func || nodes.line[node] === 0 || total[node] === 0) continue;
    let outer = outerCall[node];
    while (outer !== 0 && nodes.line[outer] !== nodes.line[node]) outer = outerCall[outer];
    const lines = files.get(nodes.file[node]) ?? new Map<number, number>();
    if (outer === 0)
      files.set(nodes.file[node], lines.set(nodes.line[node], (lines.get(nodes.line[node]) ?? 0) + total[node]));
  }
  return files;
}

function hotLines(scene: Scene, func: number): HTMLElement[] {
  return Array.from(lineTotals(scene, func), ([file, lines]) => {
    const source = scene.tree.header.sources[file] ?? {};
    const near = [...lines.keys()].flatMap((line) => [-3, -2, -1, 0, 1, 2, 3].map((offset) => line + offset));
    const shown = [...new Set(near)].filter((line) => lines.has(line) || line in source).sort((a, b) => a - b);
    const indent = Math.min(
      ...shown.map((line) => (line in source ? source[line].search(/\S/) : -1)).filter((column) => column >= 0),
    );
    const rows = shown.map((line, i) => {
      const weight = lines.get(line);
      const cells = weight ? weightCells(scene, weight) : [element("td", { colspan: "2" })];
      const code = line in source ? source[line].slice(indent) : "";
      return element(
        i > 0 && shown[i - 1] !== line - 1 ? "tr.gap" : "tr",
        {},
        ...cells,
        element("td.number.quiet", {}, String(line)),
        element("td.code", { title: code }, code),
      );
    });
    return card(scene.tree.header.files[file].replace(/.*[/\\]/, ""), element("table.source", {}, ...rows));
  });
}

export function methodsView(scene: Scene, change: Change): HTMLElement {
  const { method } = scene.state;
  const { names, modules } = scene.tree.header;
  const details =
    method === null || method >= names.length
      ? [element("p.quiet", {}, "Choose a method to see its callers, callees and lines.")]
      : [
          element("h2.method", {}, names[method]),
          element("p.quiet", {}, modules[method]),
          ...hotLines(scene, method),
          ...neighbours(scene, method, change),
        ];
  return element(
    "div.split",
    {},
    element("div", { "data-scroll": "table" }, methodTable(scene, change, kMaxRows)),
    element("aside", {}, ...details),
  );
}
