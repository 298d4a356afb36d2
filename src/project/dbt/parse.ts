/** The first rendering of a resource, which learns its configuration, its parents and its table. */
import { IngotError, type Span, wholeFile } from "../../core/diagnostic.js";
import {
  type Environment,
  fn,
  HostObject,
  renderTemplate,
  renderValue,
  str,
  truthy,
  type Value,
} from "../jinja/index.js";
import { templateAt } from "./builtins.js";
import { calledLayer, type Layer, listOf, textAt } from "./config.js";
import { environmentOf } from "./context.js";
import { type Entry, parseEntry, type Setting } from "./entry.js";
import { AUDIT_SCHEMA, resourceValue } from "./node.js";
import { type Location, optionalText, Relation } from "./relation.js";
import { configOf, type Reference, type Resource } from "./resource.js";
import type { Site } from "./site.js";

export type Draft = Omit<Resource, "config" | "location" | "references">;

/** In YAML a hook is text: the JSON of a hook, or a call such as `{{ before_begin("...") }}`. */
export function asHook(hook: Value, place: Span, environment: Environment): Value {
  if (typeof hook !== "string") return hook;
  if (/^\s*\{\s*"(sql|transaction)"/.test(hook)) return parseEntry(wholeFile(place.file.path, hook)).value ?? hook;
  const isCall = /^\s*\{\{-?\s*(before_begin|after_commit|in_transaction)\s*\(/.test(hook);
  return isCall ? renderValue(templateAt(hook.trim(), place), environment) : hook;
}

/** With `transaction`, only the hooks that ask to run inside the transaction, or only the others. */
export function renderHooks(hooks: Setting | undefined, environment: Environment, transaction?: boolean): string[] {
  if (!hooks) return [];
  const isInside = (hook: Value): boolean =>
    !(hook instanceof Map) || !hook.has("transaction") || truthy(hook.get("transaction"));
  return listOf(hooks.value)
    .map((hook) => asHook(hook, hooks.span, environment))
    .filter((hook) => transaction === undefined || transaction === isInside(hook))
    .map((hook) => templateAt(str(hook instanceof Map ? hook.get("sql") : hook), hooks.span))
    .map((template) => renderTemplate(template, environment).trim())
    .filter(Boolean);
}

/** Evaluates `call`, a Jinja expression, with further names. A fault in it is shown at `place`. */
export const evaluateAt = (call: string, place: Span, environment: Environment, names: Record<string, Value>): Value =>
  renderValue(templateAt(`{{ ${call} }}`, place), {
    ...environment,
    lookUp: (name) => (Object.hasOwn(names, name) ? names[name] : environment.lookUp(name)),
  });

/** Whether the project or a package has its own version of one of dbt's macros. */
export const isReplaced = ({ packages, macros }: Site, name: string): boolean =>
  packages.some((each) => [name, `default__${name}`, `duckdb__${name}`].some((spelt) => macros.find(each.name, spelt)));

/** Most projects keep dbt's rules, and following those here spares three renderings for each node. */
function locate(site: Site, resource: Resource): Location {
  const { kind, declared, version, config, span, location } = resource;
  function named(key: string, usual: (custom: string | undefined) => string | undefined): string | undefined {
    const custom = key === "schema" && kind === "test" && !config.has(key) ? AUDIT_SCHEMA : textAt(config, key);
    if (!isReplaced(site, `generate_${key}_name`)) return usual(custom?.trim());
    // As in dbt, these macros see a node before its schema file describes it.
    const node = resourceValue({ ...resource, properties: [], fields: () => ({}) });
    const environment = environmentOf(site, resource, { resolve: () => null });
    return optionalText(
      evaluateAt(`generate_${key}_name(custom, node)`, span, environment, { custom: custom ?? null, node }),
    )?.trim();
  }
  return {
    database:
      location.database &&
      (textAt(config, "target_database") ?? named("database", (custom) => custom || location.database)),
    schema:
      textAt(config, "target_schema") ??
      named("schema", (custom) => (custom === undefined ? location.schema : `${location.schema}_${custom}`)),
    identifier: named("alias", (custom) => custom || declared + (version ? `_v${version.v.replaceAll(".", "_")}` : "")),
  };
}

/** Notes the calls of a template itself. The macros that it calls see `environment` as it is. */
function notingCalls(environment: Environment, calls: string[]): Environment {
  function noting(name: string, value: Value | undefined): Value | undefined {
    if (value instanceof HostObject && value.behaviour.type === "package") {
      const { behaviour } = value;
      return new HostObject({
        ...behaviour,
        attribute: (member) => noting(`${name}.${member}`, behaviour.attribute?.(member)),
      });
    }
    if (typeof value !== "function") return value;
    return (args, keywords) => {
      calls.push(name);
      return value(args, keywords);
    };
  }
  return { ...environment, lookUp: (name) => noting(name, environment.lookUp(name)) };
}

/** `layers` puts what the template's own `config()` calls say among the other layers of its files. */
export function parseResource(site: Site, draft: Draft, layers: (inline: Layer) => Layer[]): Resource {
  const inline: [string, Setting][] = [];
  const references: Reference[] = [];
  const configured = (): ReturnType<typeof configOf> => configOf(site, draft, ...layers(calledLayer(inline)));
  const location = { database: site.profile.database, schema: site.profile.target.schema, identifier: draft.declared };
  const early: Resource = { ...draft, ...configured(), location, references };
  if (!draft.render && !early.config.has("pre_hook") && !early.config.has("post_hook"))
    return { ...early, location: locate(site, early) };
  const environment = environmentOf(site, early, {
    configure: (key, setting) => inline.push([key, setting]),
    resolve(reference) {
      references.push(reference);
      return new Relation({ ...location, identifier: reference.name });
    },
  });
  const calls: string[] = [];
  const noted = notingCalls(environment, calls);
  let { fault } = draft;
  const attempt = (work: () => unknown): void => {
    try {
      work();
    } catch (error) {
      if (!(error instanceof IngotError)) throw error;
      fault ??= error;
    }
  };
  attempt(() => draft.render?.(noted));
  const resource = { ...early, ...(inline.length > 0 && configured()) };
  attempt(() => {
    renderHooks(resource.config.get("pre_hook"), noted);
    renderHooks(resource.config.get("post_hook"), noted);
  });
  return { ...resource, fault, calls, location: locate(site, resource) };
}

/** What calls such as `ref('x')` name, where YAML has them without braces. */
export function referencesIn(site: Site, from: Resource, calls: readonly Entry[]): Reference[] {
  const references: Reference[] = [];
  const environment = environmentOf(site, from, { resolve: (reference) => BigInt(references.push(reference)) });
  for (const { text = "", span } of calls) {
    const metric = fn(["name"], (name) =>
      BigInt(references.push({ kind: "metric", within: undefined, name: str(name), span })),
    );
    evaluateAt(text, span, environment, { metric });
  }
  return references;
}
