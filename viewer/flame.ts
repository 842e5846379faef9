import { type Branch, inverted, topDown } from "./branches";
import { colour, element, formatGrowth, formatShare, formatWeight, hideTip, paper, showTip, swatch } from "./dom";
import type { Scene } from "./model";
import type { Change } from "./state";

const kRow = 20;
const kNarrowest = 1;

interface Box {
  branch: Branch;
  caller: Box | null;
  depth: number;
  x: number;
  width: number;
}

function pathOf(box: Box): number[] {
  const path: number[] = [];
  for (let at = box; at.caller; at = at.caller) path.push(at.branch.func);
  return path.reverse();
}

/** The end of a name is what tells it from its neighbours, so the parameters and the namespace go first. */
function fitted(pen: CanvasRenderingContext2D, name: string, width: number): string {
  const fits = (text: string): boolean => pen.measureText(text).width <= width;
  if (fits(name)) return name;
  let text = name.startsWith("[") ? name : name.replace(/(?<=.) ?\(.*/, "");
  for (let rest; !fits(text) && !text.startsWith("[") && (rest = /^[^.<]*\.(.+)/.exec(text));) text = rest[1];
  if (fits(text)) return text;
  const length = Math.floor((text.length * width) / pen.measureText(text).width) - 2;
  return length < 2 ? "" : `${text.slice(0, length)}…`;
}

export class Flame {
  private readonly canvas = element("canvas", {
    tabindex: "0",
    role: "img",
    "aria-label": "Flame graph. The Methods view has the same figures as a table.",
  }) as HTMLCanvasElement;
  private readonly spacer = element("div", {}, this.canvas);
  private readonly scroller = element("div.flame", {}, this.spacer);
  private readonly status = element("span.status", { "aria-live": "polite" });
  private readonly legend = element("span.legend");
  readonly root = element("div.flame-view", {}, this.scroller, element("footer", {}, this.status, this.legend));
  private rows: Box[][] = [];
  private cursor: Box | null = null;
  private scene!: Scene;
  private found: boolean[] | null = null;

  constructor(private readonly change: Change) {
    this.scroller.addEventListener("scroll", () => {
      this.paint();
    });
    this.canvas.addEventListener("mouseleave", hideTip);
    this.canvas.addEventListener("mousemove", (event) => {
      const box = this.boxAt(event);
      this.canvas.style.cursor = box ? "pointer" : "";
      if (box) showTip(event, element("b", {}, this.nameOf(box)), ...this.figuresOf(box));
      else hideTip();
    });
    this.canvas.addEventListener("click", (event) => {
      const box = this.boxAt(event);
      if (box) change({ zoom: pathOf(box) });
    });
    this.canvas.addEventListener("keydown", (event) => {
      this.onKey(event);
    });
  }

  focus(): void {
    this.canvas.focus();
  }

  show(scene: Scene): void {
    this.scene = scene;
    this.found = scene.tree.matches(scene.state.search);
    this.layOut();
    this.status.textContent = this.found
      ? this.searchResult(this.found)
      : "Click a frame to zoom. Arrow keys move, Enter zooms, M shows the method.";
    const kinds = new Set(this.rows.flat().map(({ branch }) => scene.tree.header.kinds[branch.func]));
    const named = [...scene.tree.header.categories, "type"].flatMap((name, kind) =>
      kinds.has(kind) ? [swatch(kind), name] : [],
    );
    const change = (name: string, text: string): (HTMLElement | string)[] => [
      element("i.swatch", { style: `background: var(--${name})` }),
      text,
    ];
    this.legend.replaceChildren(
      ...(scene.before ? [...change("worse", "grew"), ...change("better", "shrank")] : named),
      element("i.swatch.inlined"),
      "inlined",
    );
    this.paint();
  }

  private layOut(): void {
    const width = this.scroller.clientWidth;
    const { state } = this.scene;
    let top: Box = {
      branch: state.inverted ? inverted(this.scene) : topDown(this.scene),
      caller: null,
      depth: 0,
      x: 0,
      width,
    };
    this.rows = [[top]];
    for (const func of state.zoom) {
      const branch = top.branch.children().find((child) => child.func === func);
      if (!branch) break;
      top = { branch, caller: top, depth: top.depth + 1, x: 0, width };
      this.rows.push([top]);
    }
    this.cursor = top;
    const scale = width / top.branch.total;
    for (let row = [top]; row.length > 0;) {
      row = row.flatMap((caller) => {
        const boxes: Box[] = [];
        let { x } = caller;
        for (const branch of caller.branch.children()) {
          if (branch.total * scale < kNarrowest) break;
          boxes.push({ branch, caller, depth: caller.depth + 1, x, width: branch.total * scale });
          x += branch.total * scale;
        }
        return boxes;
      });
      this.rows.push(row);
    }
    this.spacer.style.height = `${String(this.rows.length * kRow)}px`;
  }

  private searchResult(found: boolean[]): string {
    const { tree, weights, samples } = this.scene;
    const inside = new Uint8Array(tree.size);
    let weight = 0;
    for (let place = 1; place < tree.size; place++) {
      inside[place] = inside[tree.caller[place]] | Number(found[tree.func[place]]);
      if (inside[place] === 1) weight += weights.self[place];
    }
    return `Matches: ${formatShare(weight, weights.total[0])}, ${formatWeight(samples.unit, weight)}`;
  }

  private nameOf({ branch }: Box): string {
    return branch.func < 0 ? "all" : this.scene.tree.header.names[branch.func];
  }

  private figuresOf({ branch }: Box): string[] {
    const { samples, weights, before, tree, state } = this.scene;
    const figure = (weight: number): string =>
      `${formatWeight(samples.unit, weight)} (${formatShare(weight, weights.total[0])})`;
    return [
      `total ${figure(branch.total)}${state.inverted ? "" : `, self ${figure(branch.self)}`}`,
      before
        ? `total ${formatGrowth(samples.unit, branch.total - branch.totalBefore)}, self ${formatGrowth(samples.unit, branch.self - branch.selfBefore)}`
        : "",
      [tree.header.modules[branch.func], branch.inlined && "inlined"].filter(Boolean).join(", "),
    ].filter(Boolean);
  }

  private paint(): void {
    const { scrollTop, clientWidth, clientHeight } = this.scroller;
    const pen = paper(this.canvas, clientWidth, Math.min(clientHeight, this.rows.length * kRow));
    const { header } = this.scene.tree;
    const kinds = Array.from({ length: header.categories.length + 1 }, (_, kind) => colour(`kind${String(kind)}`));
    const [surface, ink, plain, match, worse, better] = [
      "surface",
      "frame-ink",
      "frame-plain",
      "match",
      "worse",
      "better",
    ].map(colour);
    const largestChange = this.rows
      .flat()
      .reduce(
        (most, { branch }) => Math.max(most, Math.abs(branch.self - branch.selfBefore)),
        this.scene.weights.total[0] / 20,
      );
    const zoomed = this.scene.state.zoom.length;
    for (const box of this.rows
      .slice(Math.floor(scrollTop / kRow), Math.ceil((scrollTop + clientHeight) / kRow))
      .flat()) {
      const { branch, x } = box;
      const [y, width] = [box.depth * kRow - scrollTop, box.width - (box.width > 3 ? 1 : 0)];
      const fill = (style: string, alpha: number, height = kRow - 1): void => {
        Object.assign(pen, { fillStyle: style, globalAlpha: alpha }).fillRect(x, y + kRow - 1 - height, width, height);
      };
      const matched = this.found?.[branch.func];
      const faded = box.depth < zoomed || (this.found !== null && !matched);
      fill(
        matched ? match : branch.func < 0 || this.scene.before ? plain : kinds[header.kinds[branch.func]],
        faded ? 0.45 : 1,
      );
      // Neighbours of one kind are told apart by a shade that is the function's own.
      if (!this.scene.before && !matched && branch.func >= 0)
        fill(surface, (Math.imul(branch.func, 0x9e3779b1) >>> 24) / 800);
      const growth = branch.self - branch.selfBefore;
      if (this.scene.before && !matched && branch.func >= 0)
        fill(growth > 0 ? worse : better, Math.abs(growth) / largestChange);
      if (branch.inlined) fill(ink, 0.45, 2);
      if (width < 28) continue;
      const name = fitted(pen, this.nameOf(box), width - 8);
      Object.assign(pen, { fillStyle: ink, globalAlpha: faded ? 0.7 : 1 }).fillText(name, x + 4, y + kRow / 2);
    }
    if (this.cursor && this.canvas.matches(":focus-visible")) {
      Object.assign(pen, { strokeStyle: colour("accent"), lineWidth: 2, globalAlpha: 1 });
      pen.strokeRect(this.cursor.x + 1, this.cursor.depth * kRow - scrollTop + 1, this.cursor.width - 2, kRow - 3);
    }
  }

  private boxAt(event: MouseEvent): Box | undefined {
    const row = this.rows.at(Math.floor((event.offsetY + this.scroller.scrollTop) / kRow));
    return row?.find(({ x, width }) => event.offsetX >= x && event.offsetX < x + width);
  }

  private onKey(event: KeyboardEvent): void {
    const at = this.cursor;
    if (!at || event.ctrlKey || event.altKey || event.metaKey) return;
    if (event.key === "Enter") this.change({ zoom: pathOf(at) });
    if (event.key.toLowerCase() === "m" && at.caller) this.change({ view: "methods", method: at.branch.func });
    const row = this.rows[at.depth];
    const moves: Record<string, Box | null | undefined> = {
      ArrowUp: at.caller,
      ArrowDown: this.rows[at.depth + 1].find((box) => box.caller === at),
      ArrowLeft: row[row.indexOf(at) - 1],
      ArrowRight: row[row.indexOf(at) + 1],
    };
    if (!(event.key in moves)) return;
    event.preventDefault();
    this.cursor = moves[event.key] ?? at;
    const y = this.cursor.depth * kRow;
    this.scroller.scrollTop = Math.min(y, Math.max(this.scroller.scrollTop, y + kRow - this.scroller.clientHeight));
    this.status.textContent = `${this.nameOf(this.cursor)}: ${this.figuresOf(this.cursor).join("; ")}`;
    this.paint();
  }
}
