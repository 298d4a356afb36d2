/** The names that the template of one resource sees. */
import { warning } from "../../core/diagnostic.js";
import type { RenderContext } from "../../core/model/body.js";
import { formatInstant } from "../../core/time.js";
import {
  type Callable,
  currentTag,
  type Environment,
  fn,
  hostObject,
  isAbsent,
  moment,
  own,
  renderTemplate,
  str,
  TemplateFault,
  type Value,
} from "../jinja/index.js";
import { type Connection, databaseNames, notSupported } from "./adapter.js";
import { envVar, exceptionsWith, type Names, sqlFilters, templateAt, variable } from "./builtins.js";
import { flagAt, textAt } from "./config.js";
import type { Entry, Setting } from "./entry.js";
import { namespaceOf } from "./namespace.js";
import { api, optionalText, Relation } from "./relation.js";
import { type Reference, type Resource, resourceValue } from "./resource.js";
import type { Site } from "./site.js";

/** A template is rendered once to learn its configuration and parents, and again, with a connection, to run. */
export interface Phase {
  resolve(reference: Reference): Value;
  configure?(key: string, setting: Setting): void;
  readonly connection?: Connection;
  /** The `overrides` of a unit test. */
  readonly overrides?: Entry | undefined;
  /** Further names, each made on first use. */
  readonly names?: Readonly<Record<string, () => Value>> | undefined;
}

/** Where the batch starts and ends, if there is one. */
export const batchBounds = ({ batch, batchClock }: RenderContext): Value[] =>
  batch
    ? [batch.start, batch.end].map((time) => moment(BigInt(time) * 1000n, batchClock === "local" ? "naive" : "aware"))
    : [];

function batchValue(context: RenderContext | undefined): Value {
  if (!context?.batch) return null;
  const [start = null, end = null] = batchBounds(context);
  const id = formatInstant(context.batch.start).replaceAll("-", "").replace(" ", "T").slice(0, 11);
  return new Map<Value, Value>(Object.entries({ id, event_time_start: start, event_time_end: end }));
}

function configObject({ config, span }: Resource, phase: Phase): Value {
  const set = (key: Value | undefined, value: Value = null): string => {
    phase.configure?.(str(key), { value, span: currentTag() ?? span });
    return "";
  };
  const setting = (name: string): Value | undefined => config.get(name)?.value;
  const meta = (name: string): Value | undefined => {
    const all = setting("meta");
    return all instanceof Map ? all.get(name) : undefined;
  };
  const getter = (find: typeof setting): Callable =>
    fn(["name", "default"], (name, fallback) => find(str(name)) ?? fallback);
  const requirer = (find: typeof setting): Callable =>
    fn(["name"], (name) => {
      const value = find(str(name));
      if (value !== undefined || !phase.connection) return value;
      throw new TemplateFault(`The setting ${str(name)} is missing.`, "Set it in config().");
    });
  const methods = {
    ...{ get: getter(setting), require: requirer(setting), meta_get: getter(meta), meta_require: requirer(meta) },
    set: fn(["name", "value"], set),
  };
  const configure: Callable = ([given], keywords) => {
    for (const [key, value] of given instanceof Map ? given : keywords) set(key, value);
    return "";
  };
  return hostObject("config", methods, { call: configure });
}

function referrer(kind: Reference["kind"], resource: Resource, phase: Phase): Callable {
  return (args, keywords) => {
    const given = [...args, ...["source_name", "table_name"].flatMap((key) => keywords.get(key) ?? [])];
    const [name, within] = given.map(optionalText).reverse();
    if (name === undefined || given.length > 2 || (kind === "source" && within === undefined)) {
      const usage = kind === "ref" ? "ref('model') or ref('package', 'model')" : "source('source', 'table')";
      throw new TemplateFault(`These are not the arguments of ${kind}.`, `Write ${usage}.`);
    }
    const version = optionalText(keywords.get("version") ?? keywords.get("v"));
    return phase.resolve({ kind, within, name, version, span: currentTag() ?? resource.span });
  };
}

export function environmentOf(site: Site, resource: Resource, phase: Phase): Environment {
  const { connection, overrides } = phase;
  const { config, owner } = resource;
  const known = new Map<string, Value | undefined>();
  const environment: Environment = {
    filters: sqlFilters,
    undefinedValues: connection ? undefined : "lenient",
    lookUp(name) {
      if (!known.has(name)) known.set(name, namespace.macro(name) ?? builtin(name) ?? namespace.package(name));
      return known.get(name);
    },
  };
  const overridden = (name: string): Callable | undefined => {
    const value = overrides?.at("macros").at(name).value;
    return value === undefined ? undefined : () => value;
  };
  const render = (text: string): string => renderTemplate(templateAt(text, currentTag() ?? resource.span), environment);
  const findVariable = (name: string): Value | undefined => {
    const value = overrides?.at("vars").at(name).value ?? site.variable(owner, name);
    const rendered = typeof value === "string" && value.includes("{") ? render(value) : value;
    site.options.secrets?.[rendered === value ? "note" : "give"](name, rendered);
    return rendered;
  };
  const warn = fn(["msg"], (message) => {
    const span = currentTag();
    const diagnostic = { code: "template-warning", message: str(message).trim(), help: "", span };
    connection?.wait(async () => connection.context.warn(warning(diagnostic)));
    return "";
  });
  const mockedEnv = (): Record<string, string | undefined> =>
    Object.fromEntries(
      overrides
        ?.at("env_vars")
        .entries()
        .map(([name, { text }]) => [name, text]) ?? [],
    );

  const makers: Readonly<Record<string, () => Value>> = {
    execute: () => connection !== undefined,
    this: () => new Relation(resource.location),
    schema: () => resource.location.schema ?? null,
    database: () => resource.location.database ?? null,
    config: () => configObject(resource, phase),
    ref: () => referrer("ref", resource, phase),
    source: () => referrer("source", resource, phase),
    var: () => variable(findVariable, connection ? undefined : null),
    env_var: () => envVar({ ...site.options, env: { ...site.options.env, ...mockedEnv() } }, "project"),
    model: () => resourceValue(resource).set("batch", batchValue(connection?.context)),
    is_incremental: () => () =>
      textAt(config, "materialized") === "incremental" && connection?.context.incremental === true,
    should_full_refresh: () => () => flagAt(config, "full_refresh") ?? connection?.context.fullRefresh ?? false,
    render: () => fn(["string"], (text) => (isAbsent(text) ? text : render(str(text)))),
    exceptions: () => exceptionsWith(warn),
    api: () => api,
    builtins: () => hostObject("builtins", {}, { attribute: builtin }),
    context: () => {
      const get = fn(["key", "default"], (key, fallback) => environment.lookUp(str(key)) ?? fallback);
      return hostObject("context", {}, { attribute: (name) => (name === "get" ? get : environment.lookUp(name)) });
    },
    function: () => () => {
      throw notSupported("user-defined functions", "Create the function in an on-run-start hook, and call it by name.");
    },
    ...phase.names,
  };
  let database: Names | undefined;
  function builtin(name: string): Value | undefined {
    const make = own(makers, name);
    if (make) return make();
    database ??= databaseNames(site.profile, namespace.dispatch, connection);
    return own(site.names, name) ?? own(database, name);
  }
  const namespace = namespaceOf(site, { owner, environment, overridden, builtin });
  return environment;
}
