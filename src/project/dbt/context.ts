/** The names that the template of one resource sees. */

import { type Diagnostic, warning } from "../../core/diagnostic.js";
import type { RenderContext } from "../../core/model/body.js";
import { formatInstant } from "../../core/time.js";
import {
  type Callable,
  call,
  currentTag,
  type Environment,
  equal,
  fn,
  hostObject,
  isAbsent,
  mappingObject,
  moment,
  own,
  renderTemplate,
  str,
  strftime,
  TemplateFault,
  truthy,
  Undefined,
  type Value,
} from "../jinja/index.js";
import { type Connection, databaseNames, notSupported } from "./adapter.js";
import { envVar, exceptionsWith, type Names, sqlFilters, templateAt, variable } from "./builtins.js";
import { flagAt, listOf, textAt } from "./config.js";
import type { Entry, Setting } from "./entry.js";
import { dictOf } from "./fields.js";
import { namespaceOf, unwritten } from "./namespace.js";
import { configFields, resourceValue } from "./node.js";
import { optionalText, Relation } from "./relation.js";
import type { Reference, Resource } from "./resource.js";
import { runtimeConfig } from "./runtime-config.js";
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

function configObject(resource: Resource, phase: Phase): Value {
  const { config, span } = resource;
  const set = (key: Value | undefined, value: Value = null): string => {
    phase.configure?.(str(key), { value, span: currentTag() ?? span });
    return "";
  };
  const entry = (from: Value | undefined, name: string): Value | undefined =>
    from instanceof Map ? from.get(name) : undefined;
  const setting = (name: string): Value | undefined =>
    either(config.get(name)?.value, () => phase.connection && dictOf(configFields(resource)).get(name));
  const meta = (name: string): Value | undefined => entry(setting("meta"), name);
  const checked = (value: Value | undefined, validator: Value | undefined): Value | undefined => {
    if (phase.connection && !isAbsent(validator) && !isAbsent(value)) call(validator, [value]);
    return value;
  };
  const getter = (find: typeof setting): Callable =>
    fn(["name", "default", "validator"], (name, fallback, validator) =>
      checked(
        either(find(str(name)), () => fallback),
        validator,
      ),
    );
  const requirer = (find: typeof setting): Callable =>
    fn(["name", "validator"], (name, validator) => {
      const value = find(str(name));
      if (value !== undefined || !phase.connection) return checked(value, validator);
      throw new TemplateFault(`The setting ${str(name)} is missing.`, "Set it in config().");
    });
  const methods = {
    ...{ get: getter(setting), require: requirer(setting), meta_get: getter(meta), meta_require: requirer(meta) },
    set: fn(["name", "value"], set),
    persist_relation_docs: () => entry(setting("persist_docs"), "relation") ?? false,
    persist_column_docs: () => entry(setting("persist_docs"), "columns") ?? false,
  };
  const configure: Callable = ([given], keywords) => {
    for (const [key, value] of given instanceof Map ? given : keywords) set(key, value);
    return "";
  };
  const attribute = (name: string): Value | undefined =>
    name === "model" ? resourceValue(resource) : own(methods, name);
  return hostObject("config", {}, { attribute, call: configure });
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

/** Unlike `??`, it keeps None. */
const either = (value: Value | undefined, otherwise: () => Value | undefined): Value | undefined =>
  value === undefined ? otherwise() : value;

const hooksOf = (hooks: Setting | undefined): Value =>
  listOf(hooks?.value).map(
    (hook) =>
      new Map<Value, Value>([["transaction", true], ...(hook instanceof Map ? hook : [["sql", hook] as const])]),
  );

/** Names of dbt's that are an error to call, with the next step. */
const refusals = {
  function: "Create the function in an on-run-start hook, and call it by name.",
  metric: "Compute the metric in a model.",
  load_agate_table: "Read the seed's file with read_csv.",
  submit_python_job: "Give a Python model the table or incremental materialization.",
  adapter_macro: "Use adapter.dispatch, as dbt asks too.",
};

const refusing =
  (name: string, help: string): Callable =>
  () => {
    throw notSupported(name === "function" ? "user-defined functions" : `${name}()`, help);
  };

/** `validation.any['a', 'b']` and `validation.any('a', 'b')` give a check for `config.get`. */
const anyOf = (allowed: readonly Value[]): Callable =>
  fn(["value"], (value = null) => {
    // A type, such as `basestring`, is an undefined name.
    if (allowed.some((each) => each instanceof Undefined || equal(each, value))) return null;
    throw new TemplateFault(`The value ${str(value)} is not allowed.`, `Choose from: ${allowed.map(str).join(", ")}.`);
  });
const validation = hostObject("module", {
  any: hostObject("function", {}, { call: anyOf, item: (key) => anyOf([key].flat()) }),
});

export function environmentOf(site: Site, resource: Resource, phase: Phase): Environment {
  const { connection, overrides } = phase;
  const { config, owner } = resource;
  const known = new Map<string, Value | undefined>();
  const environment: Environment = {
    filters: sqlFilters,
    hasIterators: true,
    undefinedValues: connection ? undefined : "lenient",
    lookUp(name) {
      if (!known.has(name))
        known.set(
          name,
          either(namespace.macro(name) ?? builtin(name), () => namespace.package(name) ?? unwritten(name)),
        );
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
    const diagnostic: Diagnostic = { code: "template-warning", message: str(message).trim(), help: "", span };
    connection?.wait.once(() => connection.context.warn(warning(diagnostic)), diagnostic.message);
    return "";
  });
  const show = (message: Value | undefined, level: "print" | "info" | "debug"): string => {
    connection?.wait.once(() => connection.context.show?.(str(message), level), str(message));
    return "";
  };
  const mockedEnv = (): Record<string, string | undefined> =>
    Object.fromEntries(
      overrides
        ?.at("env_vars")
        .entries()
        .map(([name, { text }]) => [name, text]) ?? [],
    );

  const resolver = (kind: "ref" | "source"): Value =>
    hostObject(
      "function",
      {},
      {
        call: referrer(kind, resource, phase),
        attribute: (name) => (name === "config" ? runtimeConfig(site) : undefined),
      },
    );

  const makers: Readonly<Record<string, () => Value>> = {
    execute: () => connection !== undefined,
    this: () => new Relation(resource.location),
    schema: () => resource.location.schema ?? null,
    database: () => resource.location.database ?? null,
    config: () => configObject(resource, phase),
    ref: () => resolver("ref"),
    source: () => resolver("source"),
    var: () => variable(findVariable, connection ? undefined : null),
    env_var: () =>
      envVar(overrides ? { ...site.options, env: { ...site.options.env, ...mockedEnv() } } : site.options, "project"),
    model: () => resourceValue(resource).set("batch", batchValue(connection?.context)),
    is_incremental: () => () =>
      textAt(config, "materialized") === "incremental" && connection?.context.incremental === true,
    should_full_refresh: () => () => flagAt(config, "full_refresh") ?? connection?.context.fullRefresh ?? false,
    render: () => fn(["string"], (text) => (isAbsent(text) ? text : render(str(text)))),
    exceptions: () => exceptionsWith(warn),
    log: () => fn(["msg", "info"], (message, info) => show(message, truthy(info) ? "info" : "debug")),
    print: () => fn(["msg"], (message) => show(message, "print")),
    write: () => () => "",
    env: () => site.profile.value,
    py_current_timestring() {
      // Each call gives a later time, on which the names of temporary tables rely.
      let time = BigInt(site.options.startedAt) * 1000n;
      return () => strftime(time++, "%Y%m%d%H%M%S%f");
    },
    sql_now: () => "now()",
    pre_hooks: () => hooksOf(config.get("pre_hook")),
    post_hooks: () => hooksOf(config.get("post_hook")),
    sql: () => null,
    compiled_code: () => null,
    defer_relation: () => null,
    validation: () => validation,
    ...Object.fromEntries(Object.entries(refusals).map(([name, help]) => [name, () => refusing(name, help)])),
    builtins: () => mappingObject("builtins", builtin),
    context: () => mappingObject("context", environment.lookUp),
    ...phase.names,
  };
  let database: Names | undefined;
  function builtin(name: string): Value | undefined {
    const make = own(makers, name);
    if (make) return make();
    database ??= databaseNames(site, namespace, connection);
    return own(site.names, name) ?? own(database, name);
  }
  const namespace = namespaceOf(site, { owner, environment, overridden, builtin });
  return environment;
}
