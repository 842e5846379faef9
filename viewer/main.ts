import { button, element, formatWeight, hideTip } from "./dom";
import { Flame } from "./flame";
import { hasMemoryView, memoryView } from "./memory";
import { methodsView } from "./methods";
import { Filter, type Scene, Tree, Weights } from "./model";
import { type Payload, readPayload } from "./payload";
import { kViews, readState, type State, writeState } from "./state";
import { summaryView } from "./summary";
import { Timeline } from "./timeline";

const kViewNames: Record<State["view"], string> = {
  summary: "Summary",
  flame: "Flame graph",
  methods: "Methods",
  memory: "Memory",
};
const kKeys =
  "1 to 4: views    E: next event    /: search    I: invert    T: theme    Esc: undo the zoom, then the filters";

class Viewer {
  private state = readState(location.hash);
  private readonly tree: Tree;
  private readonly views: State["view"][];
  private weighed: { key: string; weights: Weights; before: Weights | null } | null = null;
  private saving = 0;
  private readonly change = (change: Partial<State>): void => {
    this.state = { ...this.state, ...change };
    // A zoom or a view is a step for the Back button. Browsers limit how often a drag may rewrite the URL.
    clearTimeout(this.saving);
    if ("zoom" in change || "view" in change) history.pushState(null, "", writeState(this.state));
    else
      this.saving = setTimeout(() => {
        history.replaceState(null, "", writeState(this.state));
      }, 150);
    this.draw();
  };

  private readonly flame = new Flame(this.change);
  private readonly timeline = new Timeline(this.change);
  private readonly eventTabs = element("nav.segments", { "aria-label": "Events" });
  private readonly viewTabs = element("nav.tabs", { "aria-label": "Views" });
  private readonly options = element("div.options");
  private readonly search = element("input", {
    type: "search",
    placeholder: "Search methods  /",
    "aria-label": "Search methods",
  }) as HTMLInputElement;
  private readonly labels = element("select", { "aria-label": "Label" }) as HTMLSelectElement;
  private readonly main = element("main");

  constructor(private readonly payload: Payload) {
    const { header } = payload;
    this.tree = new Tree(payload);
    this.views = kViews.filter((view) => view !== "memory" || hasMemoryView(header));
    const used = new Set(
      payload.events.flatMap(({ labels }) => (header.labels.length > 1 ? [...new Set(labels)] : [])),
    );
    const labels = [...new Set([...used].flatMap((set) => header.labels[set]))].sort().slice(0, 1000);
    this.labels.append(new Option("All labels", ""), ...labels.map((label) => new Option(label, label)));
    document.title = `${header.title} – Sonde`;
    const when =
      header.start > 0 && header.duration > 0
        ? `${new Date(header.start / 1000).toLocaleString("sv")}, for ${formatWeight("microseconds", header.duration)}`
        : "";
    document.body.append(
      element(
        "header",
        {},
        element("b.brand", {}, "Sonde"),
        element("h1", {}, header.title),
        element("span.quiet.when", {}, when),
        this.eventTabs,
        button(
          "plain",
          "keys",
          null,
          () => {
            alert(kKeys.replaceAll("    ", "\n"));
          },
          "Keys",
        ),
        button(
          "plain",
          "theme",
          null,
          () => {
            this.switchTheme();
          },
          "Theme",
        ),
      ),
      header.duration > 0 ? this.timeline.root : "",
      element("div.toolbar", {}, this.viewTabs, this.options, labels.length > 0 && this.labels, this.search),
      this.main,
    );
    this.search.addEventListener("input", () => {
      this.change({ search: this.search.value });
    });
    this.labels.addEventListener("change", () => {
      this.change({ label: this.labels.value });
    });
    addEventListener("keydown", (event) => {
      this.onKey(event);
    });
    addEventListener("resize", () => {
      this.draw();
    });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
      this.draw();
    });
    addEventListener("popstate", () => {
      this.state = readState(location.hash);
      this.draw();
    });
    this.draw();
  }

  private switchTheme(): void {
    this.change({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" });
  }

  private scene(): Scene {
    const { tree, state, payload } = this;
    const named = (name: string): Scene["samples"] | undefined => payload.events.find((event) => event.name === name);
    const samples = named(state.event) ?? named(tree.header.firstEvent) ?? payload.events[0];
    const key = JSON.stringify([samples.name, state.range, state.threads, state.label, state.idle]);
    const weigh = (threads: number[]): Weights =>
      new Weights(tree, samples, new Filter(tree, { ...state, threads }), state.range);
    if (this.weighed?.key !== key)
      this.weighed = tree.header.diff
        ? { key, weights: weigh([1]), before: weigh([0]) }
        : { key, weights: weigh(state.threads), before: null };
    return { tree, samples, state, ...this.weighed };
  }

  private drawControls({ state, samples, tree }: Scene): void {
    const { change } = this;
    const threads =
      state.threads.length === 1
        ? (tree.header.threads.at(state.threads[0])?.name ?? "")
        : `${String(state.threads.length)} threads`;
    const chip = (key: string, text: string, undo: Partial<State>): HTMLElement =>
      button(
        "chip",
        key,
        null,
        () => {
          change(undo);
        },
        `${text}  ✕`,
      );
    this.eventTabs.replaceChildren(
      ...this.payload.events.map(({ name }) =>
        button(
          "segment",
          `event-${name}`,
          name === samples.name,
          () => {
            change({ event: name, zoom: [] });
          },
          name,
        ),
      ),
    );
    this.viewTabs.replaceChildren(
      ...this.views.map((view) =>
        button(
          "tab",
          view,
          view === state.view,
          () => {
            change({ view });
          },
          kViewNames[view],
        ),
      ),
    );
    const options = [
      state.range &&
        chip("range", state.range.map((time) => formatWeight("microseconds", time)).join(" – "), { range: null }),
      state.threads.length > 0 && chip("threads", threads, { threads: [] }),
      state.view === "flame" && state.zoom.length > 0 && chip("zoom", "Zoomed", { zoom: [] }),
      state.view === "flame" &&
        button(
          "plain",
          "invert",
          state.inverted,
          () => {
            change({ inverted: !state.inverted, zoom: [] });
          },
          "Invert",
        ),
      ["wall", "lock"].includes(samples.name) &&
        button(
          "plain",
          "idle",
          state.idle,
          () => {
            change({ idle: !state.idle });
          },
          "Idle threads",
        ),
    ];
    this.options.replaceChildren(...options.filter((option) => option instanceof HTMLElement));
    if (this.search.value !== state.search) this.search.value = state.search;
    this.labels.value = state.label;
  }

  private drawView(scene: Scene): void {
    if (scene.state.view === "flame") {
      if (!this.flame.root.isConnected) this.main.replaceChildren(this.flame.root);
      this.flame.show(scene);
      return;
    }
    const scroller = (): HTMLElement | null => this.main.querySelector("[data-scroll]");
    const [place, top] = [scroller()?.dataset.scroll, scroller()?.scrollTop ?? 0];
    const heap = this.payload.events.find(({ name }) => name === "heap");
    const view = scene.state.view === "methods" ? methodsView : summaryView;
    this.main.replaceChildren(
      scene.state.view === "memory" ? memoryView(scene, heap, this.main.clientWidth) : view(scene, this.change),
    );
    if (top > 0 && scroller()?.dataset.scroll === place) scroller()?.scrollTo(0, top);
  }

  private draw(): void {
    const started = performance.now();
    const focused = document.activeElement instanceof HTMLElement ? document.activeElement.dataset.key : undefined;
    const dark = matchMedia("(prefers-color-scheme: dark)").matches;
    document.documentElement.dataset.theme = this.state.theme || (dark ? "dark" : "light");
    hideTip();
    const scene = this.scene();
    this.drawControls(scene);
    if (this.tree.header.duration > 0) this.timeline.show(scene);
    this.drawView(scene);
    if (focused !== undefined)
      document.querySelector<HTMLElement>(`[data-key="${focused}"]`)?.focus({ preventScroll: true });
    performance.measure("draw", { start: started });
  }

  private onKey(event: KeyboardEvent): void {
    const { state, change } = this;
    if (event.target === this.search && ["Escape", "Enter"].includes(event.key)) this.search.blur();
    if (event.target === this.search || event.target === this.labels || event.ctrlKey || event.altKey || event.metaKey)
      return;
    const { events } = this.payload;
    const view = /^[1-9]$/.test(event.key) ? this.views.at(Number(event.key) - 1) : undefined;
    if (view) change({ view });
    if (view === "flame") this.flame.focus();
    const actions: Record<string, (() => void) | undefined> = {
      "/": () => {
        this.search.focus();
      },
      e: () => {
        change({ event: events[(events.indexOf(this.scene().samples) + 1) % events.length].name, zoom: [] });
      },
      i: () => {
        change({ view: "flame", inverted: !state.inverted, zoom: [] });
      },
      t: () => {
        this.switchTheme();
      },
      escape: () => {
        change(state.zoom.length > 0 ? { zoom: [] } : { range: null, threads: [], label: "", search: "" });
      },
    };
    const action = actions[event.key.toLowerCase()];
    if (action) event.preventDefault();
    action?.();
  }
}

readPayload(document.getElementById("payload")?.textContent ?? "")
  .then((payload) => new Viewer(payload))
  .catch((error: unknown) => {
    document.body.replaceChildren(element("p.note", {}, `This profile cannot be shown: ${String(error)}`));
  });
