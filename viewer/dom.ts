import type { TextTable, Unit } from "./payload";

type Child = Node | string | false;

/** Strings become text, never markup. `kind` is a tag with classes, as in "td.number". */
export function element(kind: string, attributes: Record<string, string> = {}, ...children: Child[]): HTMLElement {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter((child) => child !== false));
  return made;
}

/** `key` lets the focus come back to the same button after the page is drawn again. */
export function button(
  kind: string,
  key: string,
  pressed: boolean | null,
  act: (event: MouseEvent) => void,
  ...children: Child[]
): HTMLElement {
  const made = element(`button.${kind}`, { type: "button", "data-key": key }, ...children);
  if (pressed !== null) made.setAttribute("aria-pressed", String(pressed));
  made.addEventListener("click", act);
  return made;
}

export function card(title: string, ...children: Child[]): HTMLElement {
  return element("section.card", {}, element("h2", {}, title), ...children);
}

export function textTable(table: TextTable): HTMLElement {
  const row = (tag: string, cells: string[]): HTMLElement =>
    element(
      "tr",
      {},
      ...cells.map((text, column) => element(`${tag}.${table.words[column] ? "words" : "number"}`, {}, text)),
    );
  return element(
    "table",
    {},
    element("thead", {}, row("th", table.columns)),
    element("tbody", {}, ...table.rows.map((cells) => row("td", cells))),
    table.leftOut > 0 && element("caption", {}, `and ${table.leftOut.toLocaleString("en")} more`),
  );
}

/** Sizes the canvas for the screen's pixels, and clears it. */
export function paper(canvas: HTMLCanvasElement, width: number, height: number): CanvasRenderingContext2D {
  const [wide, high] = [width, height].map((length) => Math.max(1, Math.round(length * devicePixelRatio)));
  if (canvas.width !== wide || canvas.height !== high) Object.assign(canvas, { width: wide, height: high });
  Object.assign(canvas.style, { width: `${String(width)}px`, height: `${String(height)}px` });
  const pen = canvas.getContext("2d");
  if (!pen) throw new Error("This browser cannot draw on a canvas.");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.font = `12px ${getComputedStyle(document.body).fontFamily}`;
  pen.textBaseline = "middle";
  return pen;
}

export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

export function swatch(kind: number): HTMLElement {
  return element("i.swatch", { style: `background: var(--kind${String(kind)})` });
}

const tip = element("div.tip", { role: "tooltip" });

export function showTip(event: MouseEvent, ...lines: Child[]): void {
  tip.replaceChildren(...lines.filter((line) => line !== false).map((line) => element("div", {}, line)));
  document.body.append(tip);
  const [x, y] = [event.clientX + 14, event.clientY + 18];
  tip.style.left = `${String(Math.max(0, Math.min(x, innerWidth - tip.offsetWidth - 8)))}px`;
  tip.style.top = `${String(y + tip.offsetHeight > innerHeight ? y - tip.offsetHeight - 28 : y)}px`;
}

export function hideTip(): void {
  tip.remove();
}

export function formatWeight(unit: Unit, weight: number): string {
  const size = Math.abs(weight);
  if (unit === "count") return Math.round(weight).toLocaleString("en");
  if (unit === "microseconds")
    return size >= 999_500 ? `${(weight / 1e6).toFixed(2)} s` : `${(weight / 1e3).toFixed(size < 9_950 ? 1 : 0)} ms`;
  if (size >= 999.95e6) return `${(weight / 1e9).toFixed(2)} GB`;
  if (size >= 999.95e3) return `${(weight / 1e6).toFixed(1)} MB`;
  return size >= 1000 ? `${(weight / 1e3).toFixed(1)} kB` : `${weight.toFixed(0)} B`;
}

export function formatGrowth(unit: Unit, growth: number): string {
  return (growth > 0 ? "+" : "") + formatWeight(unit, growth);
}

export function formatShare(part: number, whole: number): string {
  return `${(whole === 0 ? 0 : (100 * part) / whole).toFixed(1)}%`;
}
