/** Generic and singular tests, under the names and ids that dbt gives them. */

import { type Diagnostic, usageError, warning } from "../../core/diagnostic.js";
import { quoted } from "../../core/token.js";
import { type Environment, repr, spliced, str, truthy, type Value } from "../jinja/index.js";
import { yamlRenderer } from "./builtins.js";
import { calledLayer, type Layer, layerOf } from "./config.js";
import { fromFile } from "./discover.js";
import type { Entry } from "./entry.js";
import { digest, type Fields, textsOf } from "./fields.js";
import { isEnabled } from "./manifest.js";
import { versionValue } from "./node.js";
import { type Draft, evaluateAt, isReplaced, parseResource } from "./parse.js";
import { columnsOf, isRelation, type Reference, type Resource, uniqueId } from "./resource.js";
import { type Contents, descriptionOf, withExtension } from "./schema-files.js";
import type { Site } from "./site.js";

const configKeys =
  "severity tags enabled where limit warn_if error_if fail_calc store_failures store_failures_as meta database schema alias".split(
    " ",
  );
const otherKeys = ["name", "test_name", "description", "config", "arguments"];

interface Use {
  /** `unique`, or `package.test`. */
  readonly test: string;
  readonly body: Entry;
  readonly subject: Resource;
  readonly column?: Entry | undefined;
}

function useOf(entry: Entry, subject: Resource, column?: Entry): Use {
  const named = entry.isMap ? entry.at("test_name").text : entry.text;
  const entries = entry.entries();
  const [test, body] = named === undefined ? (entries.length === 1 && entries[0]) || [] : [named, entry];
  if (test !== undefined && body && /^\w+(\.\w+)?$/.test(test)) return { test, body, subject, column };
  const help = "Write `- unique`, or `- accepted_values:` with its arguments indented below it.";
  throw usageError({ code: "bad-config", message: "This entry does not name one test.", help, span: entry.span });
}

const testsIn = (entry: Entry): Entry[] => [...entry.at("tests").items(), ...entry.at("data_tests").items()];

function usesOf(subject: Resource): Use[] {
  const own = subject.properties.map(testsIn).findLast((tests) => tests.length > 0) ?? [];
  return [
    ...own.map((entry) => useOf(entry, subject)),
    ...columnsOf(subject).flatMap((column) => testsIn(column).map((entry) => useOf(entry, subject, column))),
  ];
}

const argumentsOf = ({ body }: Use): [string, Entry][] => [
  ...body.entries().filter(([key]) => !configKeys.includes(key) && !otherKeys.includes(key)),
  ...body.at("arguments").entries(),
];

function columnName({ column, subject }: Use): [string, Value][] {
  if (!column) return [];
  const isQuoted = column.at("quote").value ?? subject.quotesColumns;
  return [["column_name", truthy(isQuoted) ? quoted(column.need("name")) : column.need("name")]];
}

/** Its arguments but `model`, with their Jinja left as it is. */
const writtenArguments = (use: Use): Map<string, Value> =>
  new Map([
    ...columnName(use),
    ...argumentsOf(use).map(([key, entry]) => [key, entry.rendered(undefined).value ?? null] as const),
  ]);

/** A name of 64 characters or more has a short form, for its file and its table. */
function namesOf({ test, subject, body }: Use, given: ReadonlyMap<string, Value>): readonly [string, string] {
  const chosen = body.at("name").text;
  if (chosen !== undefined) return [chosen, chosen];
  const words = [...given.keys()].sort().flatMap((key) => {
    const value = given.get(key);
    return value instanceof Map ? [...value.values()] : [value].flat();
  });
  const [name, owner] = test.split(".").reverse();
  const { source, declared, version } = subject;
  const head = [owner, source && "source", name, source, declared, version && `v${version.v}`]
    .filter(Boolean)
    .join("_");
  const full = `${head}_${words.map((word) => str(word).replace(/\W+/g, "_")).join("__")}`;
  return [full, full.length < 64 ? full : `${head.slice(0, 30)}_${digest("md5", full)}`];
}

/** What dbt hashes for the id of a test: keys in order, and every value as text. */
function hashable(value: Value): Value {
  if (Array.isArray(value)) return value.map(hashable);
  if (!(value instanceof Map)) return str(value);
  return new Map([...value].sort(([a], [b]) => (str(a) < str(b) ? -1 : 1)).map(([key, item]) => [key, hashable(item)]));
}

/** An argument such as `ref('x')` is Jinja without its braces. */
function argumentValue(entry: Entry, environment: Environment): Value {
  const render = yamlRenderer(environment);
  const value = (written: Value | undefined): Value => {
    if (Array.isArray(written)) return written.map(value);
    if (written instanceof Map) return new Map([...written].map(([key, item]) => [key, value(item)]));
    if (typeof written !== "string") return written ?? null;
    if (/^\s*(env_var|ref|var|source)\s*\(.+\)\s*$/s.test(written)) return render(`{{ ${written} }}`, entry.span);
    return written.includes("{") ? render(written, entry.span) : written;
  };
  return value(entry.rendered(undefined).value);
}

const macroName = (test: string): string => test.replace(/\w+$/, "test_$&");

function subjectCall({ source, declared, version }: Resource): string {
  if (source !== undefined) return `source('${source}', '${declared}')`;
  return `ref('${declared}'${version ? `, version='${version.v}'` : ""})`;
}

/** In the order of `configKeys`, and then any others. */
function settingsOf({ body }: Use, alias: string | undefined): Layer {
  const written = new Map([
    ...layerOf(body.at("config")),
    ...body.entries().filter(([key]) => configKeys.includes(key)),
  ]);
  const settings = [...new Set([...configKeys, ...written.keys()])].flatMap((key) => {
    const entry = written.get(key);
    const value = entry?.value;
    return entry && value !== null ? [[key, { value, span: entry.span }] as const] : [];
  });
  return alias === undefined || written.has("alias")
    ? settings
    : [...settings, ["alias", { value: alias, span: body.span }]];
}

function configCall(settings: Layer): string {
  const shown = (value: Value = null): string =>
    typeof value === "string" ? `"${value.replaceAll('"', '\\"')}"` : repr(value);
  const parts = [...settings].map(([key, { value }]) => `${key}=${shown(value)}`);
  return parts.length > 0 ? `{{ config(${parts.join(",")}) }}` : "";
}

function genericTest(site: Site, use: Use): Resource {
  const { test, body, subject, column } = use;
  const { span } = body;
  const given = writtenArguments(use);
  const [name, short] = namesOf(use, given);
  const [plain = "", namespace = null] = test.split(".").reverse();
  const kwargs = new Map<Value, Value>([...given, ["model", `{{ get_where_subquery(${subjectCall(subject)}) }}`]]);
  const metadata = new Map<Value, Value>(Object.entries({ name: plain, kwargs, namespace }));
  const settings = settingsOf(use, short === name ? undefined : short);
  const owner = subject.patch?.owner ?? subject.owner;
  const original = (subject.patch ?? subject).file?.original ?? "";
  const target =
    subject.kind === "source"
      ? "source(within, name)"
      : `ref(within, name${subject.version ? ", version=version" : ""})`;
  const about = {
    within: subject.source ?? subject.owner.name,
    name: subject.declared,
    version: subject.version?.v ?? null,
  };
  const draft: Draft = {
    ...{ kind: "test", name, declared: name, owner, span, properties: [], subject },
    key: `${name}.${digest("md5", name + repr(hashable(metadata))).slice(-10)}`,
    fqn: [owner.name, ...original.split("/").slice(1, -1), name],
    file: { original, path: `${short}.sql` },
    code: `{{ ${macroName(test)}(**_dbt_generic_test_kwargs) }}${configCall(settings)}`,
    tags: [...(subject.tags ?? []), ...textsOf(column?.at("tags")), ...textsOf(column?.at("config").at("tags"))].sort(),
    fields: ({ references }): Fields => ({
      ...{ checksum: { name: "none", checksum: "" }, description: descriptionOf(body) ?? "" },
      ...{ test_metadata: metadata, column_name: columnName(use)[0]?.[1] ?? given.get("column_name") },
      file_key_name: `${subject.kind}s.${subject.source ?? subject.declared}`,
      attached_node: subject.kind === "source" ? null : uniqueId(subject),
      refs: references
        .filter(({ kind }) => kind === "ref")
        .map(({ name, within, version }) => ({
          name,
          package: name === about.name ? null : within,
          version: versionValue(version),
        })),
    }),
    render(environment) {
      const given = argumentsOf(use).map(([key, entry]): [Value, Value] => [key, argumentValue(entry, environment)]);
      const model = evaluateAt(`get_where_subquery(${target})`, span, environment, about);
      const _arguments = new Map<Value, Value>([["model", model], ...columnName(use), ...given]);
      return spliced(span, [str(evaluateAt(`${macroName(test)}(**_arguments)`, span, environment, { _arguments }))]);
    },
  };
  const layers = (inline: Layer): Layer[] => [inline, calledLayer(settings)];
  // Most tests are these two, and what they read is known without rendering them.
  const isPlain = (test === "unique" || test === "not_null") && argumentsOf(use).length === 0;
  if (!isPlain || [macroName(test), "get_where_subquery", "ref", "source"].some((each) => isReplaced(site, each)))
    return parseResource(site, draft, layers);
  const { render, ...unrendered } = draft;
  const kind = subject.kind === "source" ? "source" : "ref";
  const references: Reference[] = [{ kind, within: about.within, name: about.name, version: subject.version?.v, span }];
  return {
    ...parseResource(site, unrendered, layers),
    ...(render && { render }),
    references,
    calls: [macroName(test)],
  };
}

function singularTests(site: Site, contents: Contents): Resource[] {
  const { owner, files, declared } = contents;
  const described = new Map(
    [...declared("tests"), ...declared("data_tests")].map((patch) => [patch.entry.need("name"), patch]),
  );
  return withExtension(files.test, ".sql")
    .filter(({ folders: [top] }) => top !== "generic" && top !== "fixtures")
    .map((file) => {
      const { stem: name, folders } = file;
      const patch = described.get(name);
      const draft: Draft = {
        ...{ kind: "test", name, declared: name, owner, fqn: [owner.name, ...folders, name] },
        ...{ properties: patch ? [patch.entry] : [], patch, ...fromFile(site, contents, file) },
      };
      return parseResource(site, draft, (inline) => [patch ? layerOf(patch.entry.at("config")) : [], inline]);
    });
}

/** The package of a test that cannot be run without it. */
function absentPackage(site: Site, { test }: Use): string | undefined {
  const [name = "", owner] = macroName(test).split(".").reverse();
  const isThere =
    owner === undefined || site.packages.some((each) => each.name === owner) || site.macros.find(owner, name);
  return isThere ? undefined : owner;
}

export function readDataTests(
  site: Site,
  contents: readonly Contents[],
  subjects: readonly Resource[],
  warn: (found: Diagnostic) => void,
): Resource[] {
  // The entry of a disabled model may describe the one that stands in for it.
  const entryOf = ({ patch, name }: Resource): string => `${patch?.owner.name} ${name}`;
  const taken = new Set(subjects.filter(isEnabled).map(entryOf));
  const uses = subjects
    .filter((each) => isRelation(each) && (isEnabled(each) || !each.patch || !taken.has(entryOf(each))))
    .flatMap(usesOf)
    .map((use) => ({ use, absent: absentPackage(site, use) }));
  const missed = uses.filter(({ use }) => isEnabled(use.subject));
  for (const owner of new Set(missed.flatMap(({ absent }) => absent ?? []))) {
    const left = missed.filter(({ absent }) => absent === owner).map(({ use }) => use);
    warn(
      warning({
        code: "package-not-installed",
        message: `The package ${owner} is not installed, so ${left.length} of its tests ${left.length > 1 ? "are" : "is"} left out.`,
        help: "Run `dbt deps` once, so that it is in dbt_packages.",
        span: left[0]?.body.span,
      }),
    );
  }
  return [
    ...uses.flatMap(({ use, absent }) => (absent ? [] : genericTest(site, use))),
    ...contents.flatMap((each) => singularTests(site, each)),
  ];
}
