/** How a name finds its macro: the resource's own package, then the root project, then dbt. */
import {
  type Callable,
  call,
  type Environment,
  fn,
  isAbsent,
  macroOf,
  mappingObject,
  str,
  TemplateFault,
  Undefined,
  type Value,
} from "../jinja/index.js";
import { isStandIn } from "./macros.js";
import { optionalText } from "./relation.js";
import type { Package, Site } from "./site.js";

export interface Namespace {
  /** A macro that needs no package before its name. */
  macro(name: string): Value | undefined;
  package(name: string): Value | undefined;
  /** The project's own macro in place of one that dbt's adapter calls, if it has one. */
  replacement(name: string): Value | undefined;
  readonly dispatch: Callable;
}

export interface NamespaceOptions {
  readonly owner: Package;
  readonly environment: Environment;
  /** What a unit test puts in place of a macro. */
  overridden(name: string): Value | undefined;
  /** Those of dbt's macros that are written in TypeScript. */
  builtin(name: string): Value | undefined;
}

export const notInstalled = (owner: string, name: string): TemplateFault =>
  new TemplateFault(
    `${owner}.${name} needs the package ${owner}, which is not installed.`,
    "Run `dbt deps` once, so that it is in dbt_packages.",
    "package-not-installed",
  );

/** Macros that only dbt's own materializations and commands have use for. ingot does their work in other ways. */
const internalMacros =
  /^(?:(?:default|duckdb)__)?(?:get_catalog\w*|collect_freshness\w*|(?:build|post)_snapshot\w*|snapshot_(?:check\w+|timestamp_strategy|merge_sql|staging_table)|(?:create|reset)_csv_table|load_csv_rows|get_csv_sql|get_(?:test|unit_test|fixture|show|grant|revoke|show_grant|rename|replace)_sql|get_relation_last_modified|\w+_materialized_view(?:_as_sql|_sql)?|create_or_replace_(?:view|clone)|store_relation|py_write_table)$/;

export const unwritten = (name: string): Callable | undefined =>
  internalMacros.test(name)
    ? () => {
        const help = "Write the statement in the project's own macro.";
        throw new TemplateFault(`ingot does not support a call of dbt's ${name}.`, help, "unsupported-feature");
      }
    : undefined;

const first = <T>(items: readonly T[], find: (item: T) => Value | undefined): Value | undefined =>
  items.reduce<Value | undefined>((found, item) => found ?? find(item), undefined);

export function namespaceOf(site: Site, { owner, environment, overridden, builtin }: NamespaceOptions): Namespace {
  const { macros, root } = site;
  const visible = [owner.name, root.name, "dbt"];

  /** Each of ingot's own macros is both the default implementation and the macro that dispatches to it. */
  function makeMacro(from: string, name: string): Value | undefined {
    const replaced = overridden(`${from}.${name}`);
    if (replaced) return replaced;
    const block = macros.find(from, name);
    if (block && !isStandIn(block)) return macroOf(block, environment);
    if (block) return (args, keywords) => call(implementation(name, from), args, keywords);
    const [, plain] = /^(?:default|duckdb)__(.+)/.exec(name) ?? [];
    const standIn = plain === undefined ? undefined : macros.find(from, plain);
    return standIn && isStandIn(standIn) ? macroOf(standIn, environment) : undefined;
  }

  const made = new Map<string, Value | undefined>();
  function macroIn(from: string, name: string): Value | undefined {
    const key = `${from}.${name}`;
    if (!made.has(key)) made.set(key, makeMacro(from, name));
    return made.get(key);
  }

  function searchOrder(from: string | undefined): readonly string[] {
    if (from === undefined) return visible;
    const rules = root.settings.at("dispatch").items();
    const order = rules.find((rule) => rule.at("macro_namespace").text === from)?.at("search_order");
    return order?.items().map(({ value }) => str(value)) ?? (macros.has(from) ? [root.name, from] : visible);
  }

  function implementation(name: string, from: string | undefined): Value {
    const order = searchOrder(from);
    const prefixes = ["duckdb__", "default__"];
    const found =
      first(order, (each) => first(prefixes, (prefix) => macroIn(each, prefix + name))) ??
      (order.includes("dbt") ? unwritten(name) : undefined);
    if (found) return found;
    throw new TemplateFault(
      `There is no macro duckdb__${name} or default__${name} in ${[...new Set(order)].join(", ")}.`,
      "Define one of them.",
    );
  }

  function member(from: string, name: string): Value | undefined {
    const found = macroIn(from, name) ?? (from === "dbt" ? (builtin(name) ?? unwritten(name)) : undefined);
    if (found !== undefined || from === "dbt" || site.packages.some((each) => each.name === from)) return found;
    return () => {
      if (environment.undefinedValues === "lenient") return new Undefined(`${from}.${name}`);
      throw notInstalled(from, name);
    };
  }

  return {
    macro: (name) => overridden(name) ?? first(visible, (each) => macroIn(each, name)),
    replacement(name) {
      const order = searchOrder("dbt");
      const before = order.slice(0, order.includes("dbt") ? order.indexOf("dbt") : undefined);
      const dispatched = (each: string) => first(["duckdb__", "default__"], (prefix) => macroIn(each, prefix + name));
      return macroIn(root.name, name) ?? first(before, dispatched);
    },
    package: (from) =>
      macros.has(from) || site.absent.includes(from)
        ? mappingObject("package", (name) => member(from, name))
        : undefined,
    dispatch: fn(["macro_name", "macro_namespace", "packages"], (name, from, packages) => {
      if (isAbsent(packages) && !Array.isArray(from)) return implementation(str(name), optionalText(from));
      throw new TemplateFault(
        "adapter.dispatch takes no list of packages.",
        "Name one with macro_namespace, as dbt asks too.",
      );
    }),
  };
}
