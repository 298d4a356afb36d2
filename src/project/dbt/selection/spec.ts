/** What a selection says, on the command line or in selectors.yml. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type IngotError, present, type Span, usageError } from "../../../core/diagnostic.js";
import { truthy } from "../../jinja/index.js";
import { environmentWith, yamlRenderer } from "../builtins.js";
import { type Entry, readEntry } from "../entry.js";
import type { JsonObject } from "../fields.js";
import { type IndirectMode, indirectMode } from "../flags.js";
import type { Site } from "../site.js";

export interface Criterion {
  readonly kind: "criterion";
  /** Such as `tag` or `config.materialized`. Undefined for a bare name or path. */
  readonly method: string | undefined;
  readonly value: string;
  /** How many steps of parents and of children come with it. */
  readonly up: number;
  readonly down: number;
  /** `@`: its descendants, and all that they need. */
  readonly withChildrensParents: boolean;
  readonly indirect: IndirectMode;
  readonly span?: Span | undefined;
}

export interface Combination {
  readonly kind: "union" | "intersection" | "difference";
  readonly parts: readonly Spec[];
  /** Of a word on the command line, which is expected to match something. */
  readonly typed?: string;
  /** How the tests that its parts could not take alone are judged against the whole. */
  readonly indirect?: IndirectMode;
}

export type Spec = Criterion | Combination;

export const badSelector = (message: string, help: string, span?: Span): IngotError =>
  usageError({ code: "bad-selector", message, help, span });

/** What a value with no method before it is taken for. */
export const methodOf = ({ method, value }: Criterion): string =>
  method ?? (/[\\/]/.test(value) ? "path" : /\.(sql|py|csv)$/i.test(value) ? "file" : "fqn");

function criterionOf(text: string, indirect: IndirectMode, span?: Span): Criterion {
  const [, at, up, method, value = "", down] = /^(@)?(?:(\d*)\+)?(?:([\w.]+):)?(.*?)(?:\+(\d*))?$/s.exec(text) ?? [];
  if (value === "" || (at && down !== undefined)) {
    const help = "Write a name or tag:x, with + before it for its ancestors or after it for its descendants.";
    throw badSelector(`"${text}" is not a selector.`, help, span);
  }
  const steps = (count: string | undefined): number => (count === undefined ? 0 : Number(count || Infinity));
  const reach = { up: steps(up), down: steps(down), withChildrensParents: at !== undefined };
  return { kind: "criterion", method, value, ...reach, indirect, span };
}

/** Spaces unite and commas intersect. */
export function typedSpec(words: readonly string[], indirect: IndirectMode): Spec {
  const parts = words.map(
    (typed): Spec => ({
      ...{ kind: "intersection", typed, indirect },
      parts: typed.split(",").map((text) => criterionOf(text, indirect)),
    }),
  );
  return { kind: "union", parts, indirect };
}

export interface Selectors {
  readonly named: ReadonlyMap<string, Spec>;
  readonly byDefault: Spec | undefined;
}

const has = (entry: Entry, key: string): boolean => entry.entries().some(([name]) => name === key);

/** A selector may name those above it. */
function definitionOf(entry: Entry, earlier: Selectors["named"], indirect: IndirectMode): Spec {
  const { span } = entry;
  const inner = (each: Entry): Spec => definitionOf(each, earlier, indirect);
  const less = (base: Spec, excluded: readonly Entry[]): Spec =>
    excluded.length === 0 ? base : { kind: "difference", parts: [base, { kind: "union", parts: excluded.map(inner) }] };
  if (typeof entry.value === "string") return criterionOf(entry.value, indirect, span);

  const kind = (["union", "intersection"] as const).find((key) => has(entry, key));
  if (kind) {
    if (entry.entries().length > 1)
      throw badSelector(`${kind} has other keys beside it.`, "Put exclude in its list, as one of the items.", span);
    const items = entry.at(kind).items();
    const isExclusion = (item: Entry): boolean => has(item, "exclude");
    const parts = items.filter((item) => !isExclusion(item)).map(inner);
    return less(
      { kind, parts },
      items.filter(isExclusion).flatMap((item) => item.at("exclude").items()),
    );
  }

  const [only, ...others] = entry.entries();
  const isShort = only !== undefined && others.length === 0;
  const [method, value] = isShort ? [only[0], only[1].text] : [entry.at("method").text, entry.at("value").text];
  if (method === undefined || value === undefined)
    throw badSelector("This is not a selector.", "Give it a method and a value, a union or an intersection.", span);
  if (method === "selector") {
    const named = earlier.get(value);
    if (!named) throw badSelector(`No selector above this one is named ${value}.`, "Define it first.", span);
    return less(named, entry.at("exclude").items());
  }
  const steps = (key: string): number => {
    const depth = truthy(entry.at(key).value) ? Number(entry.at(`${key}_depth`).text ?? Infinity) : 0;
    if (depth >= 0) return depth || (truthy(entry.at(key).value) ? Infinity : 0);
    throw badSelector(`${key}_depth is not a number of steps.`, "Give a whole number.", span);
  };
  const own = entry.at("indirect_selection");
  const criterion: Criterion = {
    ...{ kind: "criterion", method, value, span, up: steps("parents"), down: steps("children") },
    withChildrensParents: truthy(entry.at("childrens_parents").value),
    indirect: own.text === undefined ? indirect : indirectMode(own.text, own.span),
  };
  return less(criterion, entry.at("exclude").items());
}

function entriesOf({ options: { root }, names }: Site): Entry[] {
  if (!existsSync(join(root, "selectors.yml"))) return [];
  return readEntry({ root }, "selectors.yml")
    .rendered(yamlRenderer(environmentWith(names)))
    .at("selectors")
    .items();
}

const isDefault = (entry: Entry): boolean => /^true$/i.test(entry.at("default").text ?? "");

export function readSelectors(site: Site): Selectors {
  const named = new Map<string, Spec>();
  const entries = entriesOf(site);
  for (const entry of entries)
    named.set(entry.need("name"), definitionOf(entry.at("definition"), named, site.flags.indirectSelection));
  const [first, second] = entries.filter(isDefault);
  if (second) throw badSelector("Two selectors are the default.", "Keep default: true on one of them.", second.span);
  return { named, byDefault: first && named.get(first.need("name")) };
}

function definitionJson(spec: Spec, usual: IndirectMode): JsonObject {
  const listed = (parts: readonly Spec[]): JsonObject[] => parts.map((part) => definitionJson(part, usual));
  if (spec.kind === "criterion") {
    const reach = (key: string, steps: number): JsonObject =>
      steps > 0 ? { [key]: true, ...(steps < Infinity && { [`${key}_depth`]: steps }) } : {};
    return {
      ...{ method: methodOf(spec), value: spec.value, ...reach("parents", spec.up), ...reach("children", spec.down) },
      ...(spec.withChildrensParents && { childrens_parents: true }),
      ...(spec.indirect !== usual && { indirect_selection: spec.indirect }),
    };
  }
  if (spec.kind !== "difference") return { [spec.kind]: listed(spec.parts) };
  const [base = spec, ...others] = spec.parts;
  const exclude = listed(others.flatMap((each) => (each.kind === "union" ? each.parts : each)));
  if (base.kind === "criterion") return { ...definitionJson(base, usual), exclude };
  const [kind, parts] = base.kind === "difference" ? ["union", [base]] : [base.kind, base.parts];
  return { [kind]: [...listed(parts), { exclude }] };
}

/** The `selectors` of manifest.json, each in its long form. */
export function selectorsJson(site: Site): JsonObject {
  const { named } = readSelectors(site);
  const described = entriesOf(site).map((entry) => {
    const [name, description] = [entry.need("name"), entry.at("description").text];
    const definition = definitionJson(present(named.get(name)), site.flags.indirectSelection);
    return [
      name,
      { name, ...(description && { description }), ...(isDefault(entry) && { default: true }), definition },
    ];
  });
  return Object.fromEntries(described);
}
