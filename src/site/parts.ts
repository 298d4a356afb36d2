/** The pieces that the details are made of. */
import { type Child, h } from "./dom.js";

/** Nothing, if there is no content. */
export const section = (title: string, content: Child): Child =>
  [content].flat().some(Boolean) && h("section", {}, h("h3", {}, title), content);

/** A term without a value is left out. */
export const terms = (entries: readonly (readonly [Child, Child])[]): Child =>
  h(
    "dl",
    {},
    entries.map(([term, value]) => value && [h("dt", {}, term), h("dd", {}, value)]),
  );

export const placeOf = (place: string | undefined): Child => place && h("span", { class: "place" }, place);
