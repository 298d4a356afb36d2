import { decimal, listOf } from "../../../core/held-types.js";
import { literal, not } from "../../../core/ir/build.js";
import type { Call, Expr } from "../../../core/ir/nodes.js";
import { isInteger, types } from "../../../core/types.js";
import { convert, toLong } from "../casts/convert.js";
import { jsonArray, jsonEntry, jsonObject, jsonValue, readJson, toJson } from "../casts/json.js";
import type { Mode } from "../casts/numbers.js";
import {
  all,
  any,
  array,
  as,
  choose,
  coalesce,
  concat,
  emptyList,
  filter,
  given,
  integerValue,
  is,
  lift,
  matches,
  nativeArgs,
  none,
  notNull,
  raise,
  reduce,
  share,
  spark,
  str,
  texts,
  textValue,
  transform,
  unable,
  when,
} from "../native.js";
import { type Area, type Rule, refuse } from "../rule.js";
import {
  checkedJson,
  hasDistinctKeys,
  isJson,
  jsonAt,
  jsonItem,
  jsonItems,
  jsonKeys,
  jsonLength,
  jsonMember,
  jsonText,
  keyStep,
  mayRepeat,
  respelled,
  startsWith,
} from "../values/json.js";
import { trimmed } from "../values/strings.js";

/** A pointer's step is a key of an object or an index of an array, whichever it meets. */
interface Step {
  readonly key?: Expr;
  readonly index?: Expr;
  readonly every?: "items" | "members";
  /** A whole path that is not known until the query runs. */
  readonly computed?: Expr;
}

function dollarSteps(path: string): Step[] {
  const found = [
    ...path.slice(1).matchAll(/\.(\*)(?=[.[]|$)|\."([^"\\]+)"|\.([^."[*][^.[]*)|\[(\*)\]|\[(?:#(?=-))?(-?\d+)\]/gy),
  ];
  if (`$${found.map(([written]) => written).join("")}` !== path) refuse(`the JSON path '${path}'`);
  return found.map(([, members, quoted, key = quoted, items, index]) => {
    if (members || items) return { every: members ? "members" : "items" };
    return key === undefined ? { index: lift(Number(index)) } : { key: lift(key) };
  });
}

function stepsOf(path: Expr): readonly Step[] {
  if (isInteger(path.type)) return [{ index: path }];
  const written = textValue(path);
  if (written === undefined) return [{ computed: path }];
  if (written.startsWith("$")) return dollarSteps(written);
  if (written !== "" && !written.startsWith("/")) return [{ key: path }];
  return written
    .split("/")
    .slice(1)
    .map((step) => ({
      key: lift(step.replaceAll("~1", "/").replaceAll("~0", "~")),
      ...(/^(?:0|[1-9]\d*)$/.test(step) && { index: lift(Number(step)) }),
    }));
}

/** The step as part of one of Spark's paths, when it can be. */
function plainStep({ key, index }: Step): string | undefined {
  if (key) return index ? undefined : textValue(keyStep(key));
  const position = index && integerValue(index);
  return position !== undefined && position >= 0n ? `[${position}]` : undefined;
}

const PLAIN_STEP = '\\.[^."\\[*][^.\\[]*|\\[-?\\d{1,9}\\]';

const followComputed = (source: Expr, computed: Expr): Expr =>
  share([source, computed], (json, path) => {
    const steps = choose(
      [
        [matches(path, `\\A\\$(?:${PLAIN_STEP})*\\z`), texts("regexp_extract_all", path, PLAIN_STEP, 0)],
        [
          matches(path, "\\A[$/]|\\A\\z"),
          unable(emptyList(listOf(types.VARCHAR)), "follow the computed JSON path ", path),
        ],
      ],
      given([path], array(concat(".", path))),
    );
    return reduce(steps, jsonAt(json), (value, step) =>
      when(
        startsWith(step, "."),
        jsonMember(value, str("substr", step, 2)),
        jsonItem(value, as(trimmed("BOTH", step, "[]"), types.BIGINT)),
      ),
    );
  });

function follow(source: Expr, { key, index, computed }: Step): Expr {
  if (computed) return followComputed(source, computed);
  if (!key || !index) return key ? jsonMember(source, key) : jsonItem(source, toLong(index ?? none));
  return share([source], (json) => coalesce(jsonMember(json, key), jsonItem(json, index)));
}

/** The value at a path, in Spark's spelling. Given the whole path, Spark would also look under a key's second use. */
const valueAt = (json: Expr, steps: readonly Step[]): Expr =>
  steps.length === 0 ? jsonAt(json) : steps.reduce(follow, json);

const jsonMembers = (json: Expr): Expr =>
  when(
    not(hasDistinctKeys(json)),
    unable(emptyList(listOf(types.VARCHAR)), "list the members of an object with a key twice"),
    transform(jsonKeys(json), (key) => jsonMember(json, key)),
  );

/** The values at a path with wildcards. */
function valuesAt(json: Expr, steps: readonly Step[]): Expr {
  const wild = steps.findIndex(({ every }) => every);
  if (wild < 0) return filter(array(valueAt(json, steps)), notNull);
  const type = listOf(types.VARCHAR);
  const children = share([valueAt(json, steps.slice(0, wild))], (parent) =>
    steps[wild]?.every === "items" ? jsonItems(parent) : jsonMembers(parent),
  );
  const rest = steps.slice(wild + 1);
  return coalesce(
    rest.length === 0
      ? children
      : spark(
          "flatten",
          type,
          transform(children, (child) => valuesAt(child, rest)),
        ),
    emptyList(type),
  );
}

/** Applies `read` to the value at one path, at each of a list of paths, or at each match of a wildcard. */
function atPaths(
  document: Expr,
  path: Expr | undefined,
  read: (value: Expr) => Expr,
  readOne = (json: Expr, steps: readonly Step[]) => read(valueAt(json, steps)),
): Expr {
  return share([checkedJson(document)], (json) => {
    const paths = path && nativeArgs(path, "array");
    if (paths) return given([json], array(...paths.map((each) => readOne(json, stepsOf(each)))));
    if (path?.type.kind === "LIST") refuse("a list of JSON paths that is not written out");
    const steps = path ? stepsOf(path) : [];
    return steps.some(({ every }) => every)
      ? given([json], transform(valuesAt(json, steps), read))
      : readOne(json, steps);
  });
}

const asDocument = (value: Expr): Expr =>
  value.type.kind === "VARCHAR" || value.type.kind === "JSON" ? value : toJson(value);

const reading =
  (read: (value: Expr) => Expr): Rule =>
  (_, document, path?: Expr) =>
    atPaths(asDocument(document), path, (value) => share([value], read));

export const jsonExtract = (_: Call, document: Expr, path: Expr): Expr =>
  atPaths(asDocument(document), path, respelled);

/** Most values need one look. A number with an exponent, a null, a container or a repeated key needs the slow way. */
function textAt(json: Expr, steps: readonly Step[]): Expr {
  const plain = steps.map(plainStep);
  const slowly = jsonText(valueAt(json, steps));
  if (plain.includes(undefined) || steps.length === 0) return slowly;
  const keys = steps.flatMap(({ key }) => key ?? []);
  return share([str("get_json_object", json, `$${plain.join("")}`)], (text) =>
    when(any(matches(text, "\\A(?:[\\[{]|-?\\d\\.\\d+E|null\\z)"), mayRepeat(json, keys)), slowly, text),
  );
}

function typeOf(json: Expr): Expr {
  const whole = as(json, decimal(38, 0), "try");
  const isWithin = (low: bigint, high: bigint): Expr =>
    all(
      matches(json, "\\A-?\\d+\\z"),
      is(whole, ">=", literal(String(low), types.HUGEINT)),
      is(whole, "<", literal(String(high), types.HUGEINT)),
    );
  const openings = Object.entries({
    "{": "OBJECT",
    "[": "ARRAY",
    '"': "VARCHAR",
    n: "NULL",
    t: "BOOLEAN",
    f: "BOOLEAN",
  });
  return choose([
    ...openings.map(([opening, name]) => [startsWith(json, opening), name] as const),
    [isWithin(0n, 2n ** 64n), "UBIGINT"],
    [isWithin(-(2n ** 63n), 0n), "BIGINT"],
    [notNull(json), "DOUBLE"],
  ]);
}

const transformed =
  (mode: Mode): Rule =>
  ({ type }, document, _) =>
    readJson(jsonAt(checkedJson(document)), type, { mode, allKeys: false, convert });

const object: Rule = (call) => {
  const entries = call.args.flatMap((key, i) =>
    i % 2 === 0 ? [coalesce(jsonEntry(key, call.args[i + 1] ?? none), raise("A JSON key is NULL"))] : [],
  );
  return jsonObject(array(...entries, as(none, types.VARCHAR)));
};

export const json: Area = {
  title: "JSON",
  rules: {
    "-> json_extract json_extract_path": jsonExtract,
    "->> json_extract_string json_extract_path_text": (_, document, path) =>
      atPaths(asDocument(document), path, jsonText, textAt),
    json: reading(respelled),
    json_value: reading((value) => when(matches(value, "\\A[^\\[{n]"), respelled(value))),
    json_type: reading(typeOf),
    json_keys: reading((value) => given([value], coalesce(jsonKeys(value), emptyList(listOf(types.VARCHAR))))),
    json_array_length: reading((value) => given([value], coalesce(jsonLength(value), 0))),
    json_exists: (_, document, path) => given([document, path], atPaths(document, path, notNull)),
    json_valid: (_, source) => share([source], (text) => given([text], isJson(text))),
    "to_json json_quote array_to_json row_to_json": (_, value) => toJson(value),
    "from_json json_transform": transformed("try"),
    "from_json_strict json_transform_strict": transformed("strict"),
  },
  nullAware: {
    json_array: ({ args }) => jsonArray(array(...args.map(jsonValue), as(none, types.VARCHAR))),
    json_object: object,
  },
  limits: [
    "A path may not hold `**`. One that is computed is a key, or `$` with plain keys and indexes.",
    "Reading from a document with NaN or Infinity fails on Spark, though DuckDB accepts those.",
  ],
};
