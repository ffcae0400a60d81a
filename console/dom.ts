type Child = Node | string | null | false;

const mostMarks = 200;
// A joiner between two letters of a script that needs it, or inside an emoji, is ordinary spelling.
const joined = String.raw`[\p{Script=Arabic}\u0900-\u0DFF\p{Extended_Pictographic}\uFE0F]`;
const unseen = new RegExp(
  String.raw`((?![\n\t]|\r\n|(?<=${joined})[\u200C\u200D]${joined})[\p{Cc}\p{Cf}\p{Zl}\p{Zp}])`,
  "u",
);

/** Builds an element. Strings become text nodes: only markup.ts ever parses markup. */
export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter((child) => child !== null && child !== false));
  return element;
}

export function button(attributes: Record<string, string>, onClick: () => void, ...children: Child[]) {
  const element = el("button", { type: "button", ...attributes }, ...children);
  element.addEventListener("click", onClick);
  return element;
}

/** A button whose action cannot be taken back. See aim.ts. */
export function actionButton(attributes: Record<string, string>, onClick: () => void, label: string) {
  return button({ ...attributes, "data-acts": "", "aria-disabled": "true" }, onClick, label);
}

/** The rows of a description list. */
export function terms(pairs: [name: string, value: Child | Child[]][]): HTMLElement[] {
  return pairs
    .filter(([, value]) => value)
    .map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, ...[value].flat())));
}

/** One of the symbols at the top of index.html. */
export function icon(name: string): SVGElement {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const use = document.createElementNS("http://www.w3.org/2000/svg", "use");
  use.setAttribute("href", `#icon-${name}`);
  svg.setAttribute("aria-hidden", "true");
  svg.append(use);
  return svg;
}

export function byId<Kind extends HTMLElement = HTMLElement>(id: string): Kind {
  const element = document.getElementById(id);
  if (!element) throw new Error(`index.html has no #${id}.`);
  return element as Kind;
}

/** Leaves equal text alone, so that a refresh neither ends a selection nor makes a screen reader repeat itself. */
export function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

/** Untrusted text, with the characters that could hide or reorder a part of it spelled out. */
export function spelledOut(text: string): (Node | string)[] {
  const parts = text.split(unseen).map((part, index) => (index % 2 === 0 ? part : codePoint(part)));
  // An element for each such character could freeze the page, so those past this count get no highlight.
  const marked = parts.slice(0, 2 * mostMarks).map((part, index) => (index % 2 === 0 ? part : el("mark", {}, part)));
  return [...marked, parts.slice(2 * mostMarks).join("")];
}

function codePoint(character: string): string {
  return `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
}

export interface Row<Item> {
  element: HTMLElement;
  update(item: Item): void;
}

/**
 * Keeps a container's children in step with a list, one lasting element for each id, so that a refresh does not replace
 * a button that is hovered or focused. When the focused row goes, its section takes the focus.
 */
export function liveList<Item extends { id: string }>(container: HTMLElement, create: (item: Item) => Row<Item>) {
  const rows = new Map<string, Row<Item>>();
  return (items: Item[]): void => {
    const focused = container.contains(document.activeElement) ? (document.activeElement as HTMLElement) : null;
    const wanted = new Set(items.map((item) => item.id));
    for (const [id, row] of rows) {
      if (wanted.has(id)) continue;
      row.element.remove();
      rows.delete(id);
    }
    items.forEach((item, index) => {
      const row = rows.get(item.id) ?? create(item);
      rows.set(item.id, row);
      row.update(item);
      const present = container.children[index] ?? null;
      if (present !== row.element) container.insertBefore(row.element, present);
    });
    if (!focused || focused === document.activeElement) return;
    (focused.isConnected ? focused : container.closest("section"))?.focus({ preventScroll: true });
  };
}
