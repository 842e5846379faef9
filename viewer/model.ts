// The call tree by function, and its weights under the reader's filters.

import type { Header, Nodes, Payload, Samples } from "./payload";
import type { State } from "./state";

export class Tree {
  readonly header: Header;
  readonly nodes: Nodes;
  /** For each of the payload's nodes, which tell lines apart, its place here. */
  readonly placeOf: Uint32Array;
  readonly caller: number[] = [0];
  readonly func: number[] = [0];
  readonly inlined: boolean[] = [false];
  readonly firstCallee: Uint32Array;
  readonly sibling: Uint32Array;
  /** No caller is the same function, so that its total counts a recursion once. */
  readonly outermost: Uint8Array;
  readonly firstWait: number;
  readonly idle: number;

  constructor({ header, nodes }: Payload) {
    this.header = header;
    this.nodes = nodes;
    this.firstWait = header.categories.indexOf("sleeping");
    this.idle = header.categories.indexOf("idle");
    this.placeOf = new Uint32Array(nodes.caller.length);
    const slots = new Uint32Array(2 ** Math.ceil(Math.log2(2 * nodes.caller.length)));
    for (let node = 1; node < nodes.caller.length; node++) {
      const [caller, func] = [this.placeOf[nodes.caller[node]], nodes.func[node]];
      // A Map takes several times as long for a million nodes.
      let slot = (Math.imul(caller, 0x9e3779b1) + Math.imul(func, 0x85ebca6b)) >>> 7;
      for (
        slot %= slots.length;
        slots[slot] !== 0 && (this.caller[slots[slot]] !== caller || this.func[slots[slot]] !== func);
      ) {
        slot = (slot + 1) % slots.length;
      }
      if (slots[slot] === 0) {
        slots[slot] = this.caller.push(caller) - 1;
        this.func.push(func);
        this.inlined.push(true);
      }
      this.placeOf[node] = slots[slot];
      this.inlined[slots[slot]] &&= nodes.inlined[node] === 1;
    }
    this.firstCallee = new Uint32Array(this.size);
    this.sibling = new Uint32Array(this.size);
    for (let place = this.size - 1; place > 0; place--) {
      this.sibling[place] = this.firstCallee[this.caller[place]];
      this.firstCallee[this.caller[place]] = place;
    }
    this.outermost = this.findOutermost();
  }

  get size(): number {
    return this.caller.length;
  }

  /** An object's type or a kind of wait, which ends a stack and is no code. */
  isOutcome(func: number): boolean {
    return this.header.kinds[func] >= this.firstWait;
  }

  /** By function. Null when nothing is searched for. */
  matches(search: string): boolean[] | null {
    const wanted = search.trim().toLowerCase();
    return wanted === "" ? null : this.header.names.map((name) => name.toLowerCase().includes(wanted));
  }

  private findOutermost(): Uint8Array {
    const outermost = new Uint8Array(this.size);
    const open = new Uint32Array(this.header.names.length);
    for (let place = this.firstCallee[0]; place !== 0;) {
      if (open[this.func[place]]++ === 0) outermost[place] = 1;
      if (this.firstCallee[place] !== 0) {
        place = this.firstCallee[place];
        continue;
      }
      while (place !== 0 && (open[this.func[place]]--, this.sibling[place] === 0)) place = this.caller[place];
      place = this.sibling[place];
    }
    return outermost;
  }
}

/** Which samples pass everything but the range. */
export class Filter {
  readonly threads: Uint8Array;
  readonly labels: Uint8Array;
  readonly hiddenCategory: number;

  constructor(tree: Tree, state: Pick<State, "threads" | "label" | "idle">) {
    const chosen = new Set(state.threads);
    // A diff has two sides and no threads.
    this.threads = new Uint8Array(Math.max(tree.header.threads.length, 2)).map((_, thread) =>
      Number(chosen.size === 0 || chosen.has(thread)),
    );
    this.labels = Uint8Array.from(tree.header.labels, (set) => Number(state.label === "" || set.includes(state.label)));
    this.hiddenCategory = state.idle ? -1 : tree.idle;
  }

  passes(samples: Samples, i: number): boolean {
    return (
      (this.threads[samples.thread[i]] & this.labels[samples.labels[i]]) === 1 &&
      samples.category[i] !== this.hiddenCategory
    );
  }
}

export class Weights {
  readonly byNode: Float64Array;
  readonly byCategory: Float64Array;
  readonly self: Float64Array;
  readonly total: Float64Array;

  constructor(
    private readonly tree: Tree,
    samples: Samples,
    filter: Filter,
    range: State["range"],
  ) {
    this.byNode = new Float64Array(tree.placeOf.length);
    this.byCategory = new Float64Array(tree.header.categories.length);
    this.addSamples(samples, filter, range);
    this.self = new Float64Array(tree.size);
    for (let node = 1; node < this.byNode.length; node++) this.self[tree.placeOf[node]] += this.byNode[node];
    this.total = this.self.slice();
    for (let place = tree.size - 1; place > 0; place--) this.total[tree.caller[place]] += this.total[place];
  }

  /** What a method allocates, throws or waits for counts as its own. */
  byFunction(): { self: Float64Array; total: Float64Array } {
    const { func, caller, outermost, header } = this.tree;
    const [self, total] = [new Float64Array(header.names.length), new Float64Array(header.names.length)];
    for (let place = 1; place < func.length; place++) {
      if (this.total[place] === 0) continue;
      self[func[place]] += this.self[place];
      if (outermost[place] === 1) total[func[place]] += this.total[place];
      if (caller[place] !== 0 && this.tree.isOutcome(func[place]) && !this.tree.isOutcome(func[caller[place]])) {
        self[func[caller[place]]] += this.self[place];
      }
    }
    return { self, total };
  }

  private addSamples(samples: Samples, filter: Filter, range: State["range"]): void {
    const { header } = this.tree;
    const [from, to] = range ?? [-Infinity, Infinity];
    const lastCensus = new Map(
      header.censuses.filter(({ time }) => time >= from && time <= to).map(({ process, time }) => [process, time]),
    );
    const { time, weight, node, category, thread, spans, byCensus } = samples;
    for (let i = 0; i < time.length; i++) {
      if (time[i] < from || (!spans && time[i] > to) || !filter.passes(samples, i)) continue;
      if (byCensus && lastCensus.get(header.threads[thread[i]].process) !== time[i]) continue;
      const counted = spans ? Math.max(0, Math.min(time[i], to) - Math.max(time[i] - weight[i], from)) : weight[i];
      this.byNode[node[i]] += counted;
      this.byCategory[category[i]] += counted;
    }
  }
}

/** All that a view draws from. */
export interface Scene {
  tree: Tree;
  samples: Samples;
  state: State;
  weights: Weights;
  /** Only in a diff. */
  before: Weights | null;
}
