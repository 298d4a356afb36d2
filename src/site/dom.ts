/** The only way in which the site makes elements. A string child is always a text node, so no name can become markup. */
export type Child = Node | string | false | undefined | readonly Child[];

type Attributes = Readonly<Record<string, string | number | boolean | undefined>>;

const nodesOf = (child: Child): (Node | string)[] =>
  typeof child === "string" || child instanceof Node ? [child] : (child || []).flatMap(nodesOf);

export const fill = (parent: Element, ...children: Child[]): void => parent.replaceChildren(...nodesOf(children));

export function set<E extends Element>(element: E, attributes: Attributes): E {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined) element.removeAttribute(name);
    else element.setAttribute(name, String(value));
  }
  return element;
}

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = set(document.createElement(tag), attributes);
  fill(element, children);
  return element;
}

export function svg(tag: keyof SVGElementTagNameMap, attributes: Attributes = {}, ...children: Child[]): SVGElement {
  const element = set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
  fill(element, children);
  return element;
}

export function button(text: string, onClick: () => void, attributes: Attributes = {}): HTMLButtonElement {
  const element = h("button", { type: "button", title: attributes["aria-label"], ...attributes }, text);
  element.addEventListener("click", onClick);
  return element;
}

/** Keys with a modifier stay the browser's. */
export function onKeys(element: HTMLElement, actions: Readonly<Record<string, () => void>>): void {
  element.addEventListener("keydown", (event) => {
    const action = actions[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  });
}

/** Scrolls only this frame. `scrollIntoView` would also move the page, away from what the reader has just touched. */
export function reveal(element: Element | undefined, frame: Element, margin: number): void {
  if (!element) return;
  const [inner, outer] = [element.getBoundingClientRect(), frame.getBoundingClientRect()];
  const shift = (before: number, after: number): number => Math.min(before - margin, Math.max(0, after + margin));
  frame.scrollBy(
    shift(inner.left - outer.left, inner.right - outer.right),
    shift(inner.top - outer.top, inner.bottom - outer.bottom),
  );
}
