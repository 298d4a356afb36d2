/** The names that dbt gives to every template, in YAML as in SQL. */
import { createHash } from "node:crypto";
import { IngotError, type Span, wholeFile } from "../../core/diagnostic.js";
import type { ReadOptions } from "../../core/model/reader.js";
import {
  type Callable,
  call,
  datetimeModule,
  type Environment,
  fn,
  HostObject,
  hostObject,
  isIterable,
  isTuple,
  iterate,
  jsonText,
  mappingObject,
  moment,
  noKeywords,
  own,
  parseJson,
  parseTemplate,
  renderValue,
  setOf,
  str,
  TemplateFault,
  truthy,
  typeName,
  type Value,
} from "../jinja/index.js";
import { parseEntry } from "./entry.js";
import { itertoolsModule, zipped } from "./modules/itertools.js";
import { pytzModule } from "./modules/pytz.js";
import { regexModule } from "./modules/re.js";
import { yamlText } from "./modules/to-yaml.js";

export type Names = Readonly<Record<string, Value>>;

const decoding = fn(["value", "default"], (text, fallback) => {
  try {
    return parseEntry(wholeFile("", str(text))).value;
  } catch (error) {
    if (error instanceof IngotError) return fallback;
    throw error;
  }
});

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

const orRaising: Callable = ([message = "", work = null, ...args], keywords) => {
  try {
    return call(work, args, keywords);
  } catch (error) {
    if (error instanceof TemplateFault || error instanceof IngotError) return raise([message], noKeywords);
    throw error;
  }
};

/** The items of the lists in `a` that the list of the same key in `b` lacks, whatever their case. */
function differenceOf(a: Value | undefined, b: Value | undefined): Value {
  const folded = (value: Value): string => str(value).toLowerCase();
  const held = new Map([...(b instanceof Map ? b : [])].map(([key, list]) => [folded(key), iterate(list).map(folded)]));
  const rest = [...(a instanceof Map ? a : [])].map(([key, list]): [Value, Value[]] => [
    key,
    iterate(list).filter((item) => !held.get(folded(key))?.includes(folded(item))),
  ]);
  return new Map(rest.filter(([key, list]) => list.length > 0 || !held.has(folded(key))));
}

const metadataPrefix = "DBT_ENV_CUSTOM_ENV_";

const raisedWithMessage = `raise_compiler_error raise_database_error raise_fail_fast_error raise_not_implemented
  raise_dependency_error raise_cache_inconsistent`;
const raisedByName = `missing_config missing_materialization missing_relation raise_ambiguous_alias
  raise_ambiguous_catalog_match raise_dataclass_not_dict raise_dep_not_found raise_duplicate_patch_name
  raise_duplicate_resource_name raise_invalid_property_yml_version raise_contract_error column_type_missing`;

export function exceptionsWith(warn: Callable): Value {
  const saying =
    (to: Callable, text: (args: readonly Value[]) => string): Callable =>
    (args) =>
      to([text(args)], noKeywords);
  const byName = (name: string): Callable =>
    saying(
      raise,
      (args) => `${name}: ${args.map((each) => str(each instanceof Map ? each.get("name") : each)).join(", ")}`,
    );
  return hostObject("module", {
    ...Object.fromEntries(raisedWithMessage.split(/\s+/).map((name) => [name, raise])),
    ...Object.fromEntries(raisedByName.split(/\s+/).map((name) => [name, byName(name)])),
    warn,
    relation_wrong_type: saying(raise, ([relation, type]) => `${str(relation)} exists, and is not a ${str(type)}.`),
    warn_snapshot_timestamp_data_types: saying(
      warn,
      ([stored, given]) => `The snapshot's times are ${str(stored)}, and its updated_at is ${str(given)}.`,
    ),
  });
}

const modules = { pytz: pytzModule, re: regexModule, itertools: itertoolsModule };

export function commonNames(options: ReadOptions): Names {
  const { startedAt, env } = options;
  const now = BigInt(startedAt) * 1000n;
  return {
    env_var: envVar(options, "project"),
    dbt_version: "1.11.0",
    run_started_at: moment(now, "aware"),
    invocation_id: crypto.randomUUID(),
    thread_id: "MainThread",
    modules: mappingObject("module", (name) => (name === "datetime" ? datetimeModule(now) : own(modules, name))),
    log: () => "",
    print: () => "",
    fromjson: fn(["string", "default"], (text, fallback) => {
      const value = parseJson(str(text));
      return value === undefined ? fallback : value;
    }),
    fromyaml: decoding,
    tojson: fn(["value", "default", "sort_keys"], (value = null, _, sortKeys) => jsonText(value, sortKeys)),
    toyaml: fn(["value", "default", "sort_keys"], (value = null, _, sortKeys) => yamlText(value, truthy(sortKeys))),
    dbt_metadata_envs: new Map(
      Object.entries(env).flatMap(([name, value = ""]) =>
        name.startsWith(metadataPrefix) ? [[name.slice(metadataPrefix.length), value] as const] : [],
      ),
    ),
    diff_of_two_dicts: fn(["dict_a", "dict_b"], differenceOf),
    try_or_compiler_error: orRaising,
    zip: (lists, keywords) => (lists.every(isIterable) ? zipped(lists) : (keywords.get("default") ?? null)),
    zip_strict: zipped,
    set,
    set_strict: fn(["value"], (value) => setOf(iterate(value))),
    local_md5: fn(["value"], (value) => createHash("md5").update(str(value)).digest("hex")),
  };
}

const filtersOf = (convert: Callable, asText = convert): Record<string, Callable> => ({
  as_bool: convert,
  as_number: convert,
  as_native: convert,
  as_text: asText,
  is_list: ([value]) => Array.isArray(value) && !isTuple(value),
});

/** dbt converts values only in YAML. */
export const sqlFilters = filtersOf(([value = null]) => value);
const native = (value: Value = null): Value =>
  typeof value === "string" ? decoding([value, value], noKeywords) : value;

/** dbt converts what `as_bool` marks only once it is the whole result. Until then it is text, so "False" counts as true. */
class MarkedBool extends HostObject {
  constructor(readonly given: Value) {
    const text = str(given);
    super({
      type: "str",
      text: () => text,
      isTrue: text !== "",
      equals: (other) => typeName(other) === "str" && str(other) === text,
    });
  }
}

const yamlFilters = {
  ...filtersOf(
    ([value]) => native(value),
    ([value]) => str(value),
  ),
  as_bool: fn([""], (value = null) => new MarkedBool(value)),
};

/** A text that is no file of its own, as a template whose every tag counts as written at `place`. */
export const templateAt = (text: string, place: Span): ReturnType<typeof parseTemplate> =>
  parseTemplate({ file: { path: place.file.path, text, origin: () => place }, start: 0, end: text.length });

/** Renders the Jinja in a YAML string. A string that is one `{{ }}` keeps the type of its value. */
export const yamlRenderer =
  (environment: Environment) =>
  (text: string, place: Span): Value => {
    const value = renderValue(templateAt(text, place), { ...environment, filters: yamlFilters });
    return value instanceof MarkedBool ? native(value.given) : value;
  };

export const environmentWith = (names: Names): Environment => ({ lookUp: (name) => own(names, name) });
