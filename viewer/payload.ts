// What src/formats/html.cpp puts in the page. Times are microseconds since the start.

export type Unit = "microseconds" | "bytes" | "count";

export interface TextTable {
  name: string;
  columns: string[];
  words: boolean[];
  rows: string[][];
  leftOut: number;
}

interface EventFacts {
  name: string;
  unit: Unit;
  headline: string;
  /** Each sample's weight is the time that leads up to it. */
  spans: boolean;
  /** The samples are those of every census, of which only the last in a range counts. */
  byCensus: boolean;
  rows: number;
}

export interface Header {
  title: string;
  start: number;
  duration: number;
  firstEvent: string;
  /** Thread 0's samples are from before, and thread 1's from after. */
  diff: boolean;
  notes: string[];
  findings: { kind: string; text: string; stack: string[] }[];
  tables: TextTable[];
  events: EventFacts[];
  threads: { name: string; process: number }[];
  labels: string[][];
  markers: [name: string, start: number, duration: number, labels: number][];
  censuses: { time: number; process: number; full: boolean }[];
  counters: { name: string; unit: string; monotonic: boolean; times: number[]; values: number[] }[];
  nodes: number;
  categories: string[];
  files: string[];
  // By function. A kind is a category, or one past them for an object's type.
  names: string[];
  modules: string[];
  kinds: number[];
  sources: Record<string, Record<string, string> | undefined>;
}

/** In order of time. */
export interface Samples extends EventFacts {
  time: Float64Array;
  thread: Uint32Array;
  node: Uint32Array;
  labels: Uint32Array;
  category: Uint8Array;
  weight: Float64Array;
}

/** Frames by the path that leads to them. Node 0 is the root, and a caller comes before its callees. */
export interface Nodes {
  caller: Uint32Array;
  func: Uint32Array;
  file: Uint32Array;
  line: Uint32Array;
  inlined: Uint8Array;
}

export interface Payload {
  header: Header;
  nodes: Nodes;
  events: Samples[];
}

class Numbers {
  constructor(
    private readonly bytes: Uint8Array,
    private at: number,
  ) {}

  next(): number {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
      if (!(byte >= 128)) return value;
    }
  }

  fill<Column extends Float64Array | Uint32Array | Uint8Array>(column: Column): Column {
    for (let i = 0; i < column.length; i++) column[i] = this.next();
    return column;
  }
}

function readNodes(numbers: Numbers, count: number): Nodes {
  const column = (): Uint32Array => new Uint32Array(count + 1);
  const nodes = {
    caller: column(),
    func: column(),
    file: column(),
    line: column(),
    inlined: new Uint8Array(count + 1),
  };
  for (let node = 1; node <= count; node++) {
    const distance = numbers.next();
    nodes.caller[node] = distance === 0 ? 0 : node - distance;
    nodes.func[node] = numbers.next();
    nodes.file[node] = numbers.next();
    nodes.line[node] = numbers.next();
    nodes.inlined[node] = numbers.next();
  }
  return nodes;
}

function readSamples(numbers: Numbers, facts: EventFacts): Samples {
  const time = numbers.fill(new Float64Array(facts.rows));
  for (let i = 1; i < time.length; i++) time[i] += time[i - 1];
  const ids = (): Uint32Array => numbers.fill(new Uint32Array(facts.rows));
  return {
    ...facts,
    time,
    thread: ids(),
    node: ids(),
    labels: ids(),
    category: numbers.fill(new Uint8Array(facts.rows)),
    weight: numbers.fill(new Float64Array(facts.rows)),
  };
}

export async function readPayload(base64: string): Promise<Payload> {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const lineEnd = bytes.indexOf(10);
  const header = JSON.parse(new TextDecoder().decode(bytes.subarray(0, lineEnd))) as Header;
  const numbers = new Numbers(bytes, lineEnd + 1);
  const nodes = readNodes(numbers, header.nodes);
  return { header, nodes, events: header.events.map((facts) => readSamples(numbers, facts)) };
}
