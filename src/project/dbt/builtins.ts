/** The names that dbt gives to every template, in YAML as in SQL. */
import { createHash } from "node:crypto";
import { dump } from "js-yaml";
import { IngotError, type Span, wholeFile } from "../../core/diagnostic.js";
import type { ReadOptions } from "../../core/model/reader.js";
import {
  type Callable,
  call,
  datetimeModule,
  type Environment,
  fn,
  hostObject,
  isIterable,
  iterate,
  jsonText,
  moment,
  own,
  parseTemplate,
  renderValue,
  setOf,
  str,
  TemplateFault,
  toData,
  tuple,
  type Value,
} from "../jinja/index.js";
import { parseEntry } from "./entry.js";
import { itertoolsModule, pytzModule, regexModule } from "./modules.js";

export type Names = Readonly<Record<string, Value>>;

/** JSON is YAML too. */
const decoding = fn(["string", "default"], (text, fallback) => {
  try {
    return parseEntry(wholeFile("", str(text))).value;
  } catch (error) {
    if (error instanceof IngotError) return fallback;
    throw error;
  }
});

const zip: Callable = (lists) => {
  const columns = lists.map(iterate);
  const length = Math.min(...columns.map((column) => column.length));
  return (columns[0] ?? []).slice(0, length).map((_, at) => tuple(columns.map((column) => column[at] ?? null)));
};

const set = fn(["value", "default"], (value = null, fallback) =>
  isIterable(value) ? setOf(iterate(value)) : fallback,
);

const raise = fn(["msg"], (message) => {
  throw new TemplateFault(str(message).trim(), "The project's own template raised this.", "template-raised");
});

/** As in dbt, only a profile may read a DBT_ENV_SECRET variable. */
export const envVar = (
  { env, secrets }: Pick<ReadOptions, "env" | "secrets">,
  reader: "profile" | "project",
): Callable =>
  fn(["var", "default"], (given, fallback) => {
    const name = str(given);
    if (reader === "project" && name.startsWith("DBT_ENV_SECRET"))
      throw new TemplateFault(`${name} is a secret.`, "Read secrets only in profiles.yml.");
    secrets?.[reader === "profile" ? "note" : "give"](name, own(env, name));
    const value = own(env, name) ?? fallback;
    if (value !== undefined) return value;
    throw new TemplateFault(
      `The environment variable ${name} is not set.`,
      "Set it, or give env_var a default.",
      "unset-variable",
    );
  });

/** `unset` stands in for a variable that has no value and no default; without it, that is a fault. */
export const variable = (find: (name: string) => Value | undefined, unset?: Value): Value =>
  hostObject(
    "var",
    { has_var: fn(["name"], (name) => find(str(name)) !== undefined) },
    {
      call: fn(["var_name", "default"], (name, fallback = unset) => {
        const value = find(str(name));
        if (value !== undefined) return value;
        if (fallback !== undefined) return fallback;
        throw new TemplateFault(
          `The variable ${str(name)} is not set.`,
          `Set it under vars in dbt_project.yml or with --vars '{${str(name)}: ...}', or give var a default.`,
          "unset-variable",
        );
      }),
    },
  );

export const exceptionsWith = (warn: Callable): Value =>
  hostObject("module", {
    warn,
    raise_compiler_error: raise,
    raise_database_error: raise,
    raise_fail_fast_error: raise,
    raise_not_implemented: raise,
  });

export function commonNames(options: ReadOptions): Names {
  const { startedAt, fullRefresh } = options;
  const now = BigInt(startedAt) * 1000n;
  return {
    env_var: envVar(options, "project"),
    dbt_version: "1.11.0",
    run_started_at: moment(now, "aware"),
    invocation_id: crypto.randomUUID(),
    thread_id: "MainThread",
    flags: hostObject("flags", { FULL_REFRESH: fullRefresh, STORE_FAILURES: false, EMPTY: false, WHICH: "run" }),
    invocation_args_dict: new Map<Value, Value>([
      ["which", "run"],
      ["full_refresh", fullRefresh],
    ]),
    modules: hostObject("module", {
      datetime: datetimeModule(now),
      pytz: pytzModule,
      re: regexModule,
      itertools: itertoolsModule,
    }),
    log: () => "",
    print: () => "",
    fromjson: decoding,
    fromyaml: decoding,
    tojson: fn(["value", "default", "sort_keys"], (value = null, _, sortKeys) => jsonText(value, sortKeys)),
    toyaml: fn(["value"], (value) => dump(toData(value), { noArrayIndent: true })),
    dbt_metadata_envs: new Map(),
    try_or_compiler_error: ([, work = null, ...args], keywords) => call(work, args, keywords),
    zip,
    zip_strict: zip,
    set,
    set_strict: set,
    local_md5: fn(["value"], (value) => createHash("md5").update(str(value)).digest("hex")),
  };
}

const filtersOf = (convert: Callable): Record<string, Callable> => ({
  as_bool: convert,
  as_number: convert,
  as_native: convert,
  as_text: ([value]) => str(value),
  is_list: ([value]) => Array.isArray(value),
});

/** dbt converts values only in YAML. */
export const sqlFilters = filtersOf(([value = null]) => value);
const yamlFilters = filtersOf(([value = null]) =>
  typeof value === "string" ? decoding([value, value], new Map()) : value,
);

/** A text that is no file of its own, as a template whose every tag counts as written at `place`. */
export const templateAt = (text: string, place: Span): ReturnType<typeof parseTemplate> =>
  parseTemplate({ file: { path: place.file.path, text, origin: () => place }, start: 0, end: text.length });

/** Renders the Jinja in a YAML string. A string that is one `{{ }}` keeps the type of its value. */
export const yamlRenderer =
  (environment: Environment) =>
  (text: string, place: Span): Value =>
    renderValue(templateAt(text, place), { ...environment, filters: yamlFilters });

export const environmentWith = (names: Names): Environment => ({ lookUp: (name) => own(names, name) });
