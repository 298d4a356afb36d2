/** What each of dbt's selector methods matches. */
import { posix } from "node:path";
import { didYouMean } from "../../../core/suggest.js";
import { own } from "../../jinja/index.js";
import { isObject, type Json } from "../fields.js";
import { isNode, nodeOf } from "../node.js";
import { groupOf, type Resource, tagsOf, uniqueId } from "../resource.js";
import type { Saved } from "./saved.js";
import { badSelector, type Criterion, methodOf } from "./spec.js";

type Test = (resource: Resource) => boolean;

export interface Scope {
  readonly project: string;
  readonly saved: Saved;
}

/** As in a shell: `*`, `?`, `[abc]` and `[!abc]`. `any` is what a wildcard may stand for. */
function globSource(pattern: string, any: string): string {
  return pattern.replace(/\*\*\/|\*+|\?|\[(!?)([^\]]+)\]|[^\w/]/g, (part, not, set) => {
    if (set !== undefined) return `[${not && "^"}${set.replace(/[\\^]/g, "\\$&")}]`;
    if (part === "**/") return "(?:.*/)?";
    return part === "?" ? any : part.startsWith("*") ? `${any}*` : `\\${part}`;
  });
}

function regexOf(source: string, pattern: string): RegExp {
  try {
    return new RegExp(source, "s");
  } catch {
    throw badSelector(`"${pattern}" is not a pattern.`, "Write a range of characters in order, as in [a-z].");
  }
}

function glob(pattern: string): (text: Json | undefined) => boolean {
  const regex = regexOf(`^${globSource(pattern, ".")}$`, pattern);
  return (text) => typeof text === "string" && regex.test(text);
}

/** A name, or the start of the path of packages and folders, with or without the package. */
function byFqn(value: string): Test {
  const parts = value.split(".");
  const wild = parts.findIndex((part) => /[*?[\]]/.test(part));
  const [plain, rest] = wild < 0 ? [parts, undefined] : [parts.slice(0, wild), glob(parts.slice(wild).join("."))];
  return ({ kind, fqn, version }) => {
    const leaf = fqn.at(version ? -2 : -1);
    const starts = (path: readonly string[]): boolean => {
      const steps = path.flatMap((step) => step.split("."));
      if (steps.length < parts.length || plain.some((part, at) => part !== steps[at])) return false;
      return !rest || rest(steps.slice(wild).join(".")) || (parts.length === 1 && rest(leaf));
    };
    const isVersion = version !== undefined && fqn.slice(-2).join("_") === parts.slice(-2).join("_");
    return kind !== "source" && (leaf === value || isVersion || starts(fqn) || starts(fqn.slice(1)));
  };
}

/** A folder holds all below it, and a schema file also stands for what it describes. */
function byPath(value: string): Test {
  const path = posix.normalize(value.replaceAll("\\", "/")).replace(/\/$/, "");
  if (path === ".") return () => true;
  const source = globSource(path, "[^/]");
  const [holds, is] = [regexOf(`^${source}(?:/|$)`, value), regexOf(`^${source}$`, value)];
  return ({ file, patch, span }) =>
    [file?.original, span.file.path].some((each) => each !== undefined && holds.test(each)) ||
    (patch !== undefined && is.test(patch.file.original));
}

/** `name` or `package.name`, and for a source `source`, `source.table` or `package.source.table`. */
const byName =
  (kind: Resource["kind"]) =>
  (value: string): Test => {
    const parts = value.split(".");
    const most = kind === "source" ? 3 : 2;
    if (parts.length > most) throw badSelector(`${kind}:${value} has too many parts.`, `Give at most ${most}.`);
    const tests = (kind === "source" && parts.length === 1 ? [value, "*"] : parts).map(glob);
    return (each) => {
      const names = [each.owner.name, each.source ?? [], each.declared].flat().slice(-tests.length);
      return each.kind === kind && tests.every((test, at) => test(names[at]));
    };
  };

export const valueAt = (json: Json | undefined, path: readonly string[]): Json | undefined =>
  path.reduce((value, key) => (isObject(value) ? own(value, key) : undefined), json);

function byConfig(value: string, path: readonly string[]): Test {
  const isSame = (found: Json | undefined): boolean =>
    typeof found === "boolean" || path[0] === "severity"
      ? String(found).toLowerCase() === value.toLowerCase()
      : found === value;
  return (each) => (isNode(each) || each.kind === "source") && [valueAt(nodeOf(each).config, path)].flat().some(isSame);
}

const oneOf =
  (method: string, tests: Readonly<Record<string, Test>>) =>
  (value: string): Test => {
    const test = own(tests, value);
    if (test) return test;
    throw badSelector(`${method}: cannot be ${value}.`, `Choose from: ${Object.keys(tests).join(", ")}.`);
  };

const isGeneric: Test = ({ kind, subject }) => kind === "test" && subject !== undefined;

/** Negative for a version before the latest. */
function versionOrder(model: Resource): number | undefined {
  const latest = model.version && String(nodeOf(model).latest_version);
  return latest === undefined ? undefined : model.version?.v.localeCompare(latest, "en", { numeric: true });
}

const among =
  (ids: ReadonlySet<string>): Test =>
  (each) =>
    ids.has(uniqueId(each));
const matches =
  (texts: (resource: Resource) => readonly (Json | undefined)[]) =>
  (value: string): Test => {
    const test = glob(value);
    return (each) => texts(each).some(test);
  };

const kinds =
  "model seed snapshot source test unit_test analysis operation exposure metric semantic_model saved_query function";

const methods: Readonly<Record<string, (value: string, scope: Scope) => Test>> = {
  fqn: byFqn,
  path: byPath,
  tag: matches(tagsOf),
  group: matches((each) => (isNode(each) || each.kind === "metric" ? [groupOf(each)] : [])),
  file: matches(({ file }) => [posix.basename(file?.original ?? ""), posix.parse(file?.original ?? "").name]),
  package: (value, { project }) => matches(({ owner }) => [owner.name])(value === "this" ? project : value),
  access: (value) => (each) => each.kind === "model" && nodeOf(each).access === value,
  ...Object.fromEntries(
    (["source", "exposure", "metric", "semantic_model", "saved_query", "unit_test"] as const).map((kind) => [
      kind,
      byName(kind),
    ]),
  ),
  resource_type: oneOf(
    "resource_type",
    Object.fromEntries(kinds.split(" ").map((type): [string, Test] => [type, ({ kind }) => kind === type])),
  ),
  test_name: matches((each) =>
    each.kind === "unit_test"
      ? [each.declared]
      : isGeneric(each)
        ? [valueAt(nodeOf(each), ["test_metadata", "name"])]
        : [],
  ),
  test_type: oneOf("test_type", {
    ...{ generic: isGeneric, schema: isGeneric },
    singular: (each) => each.kind === "test" && !isGeneric(each),
    data: ({ kind }) => kind === "test",
    unit: ({ kind }) => kind === "unit_test",
  }),
  version: oneOf("version", {
    latest: ({ version }) => version?.latest === true,
    prerelease: (each) => (versionOrder(each) ?? 0) > 0,
    old: (each) => (versionOrder(each) ?? 0) < 0,
    none: ({ kind, version }) => kind === "model" && !version,
  }),
  state: (value, { saved }) => among(saved.byState(value)),
  result: (value, { saved }) => among(saved.byResult(value)),
  source_status: (value, { saved }) => among(saved.bySourceStatus(value)),
};

export function testOf(criterion: Criterion, scope: Scope): Test {
  const { method, value, span } = criterion;
  const [name = "", ...path] = methodOf(criterion).split(".");
  if (name === "config" && path.length > 0) return byConfig(value, path);
  const make = path.length === 0 ? own(methods, name) : undefined;
  if (make) return make(value, scope);
  const known = [...Object.keys(methods), "config.KEY"];
  throw badSelector(
    `${method}: is not a kind of selector.`,
    `${didYouMean(name, known)}Use ${known.join(", ")}.`,
    span,
  );
}

/** The names that ingot's own commands show: in any letter case, a source's too, and a folder by itself. */
export function looseTestOf(value: string): Test {
  const inFolder = byPath(value);
  return (each) => each.name.toLowerCase() === value.toLowerCase() || inFolder(each);
}
