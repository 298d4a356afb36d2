/** dbt's `unit_tests`. */

import { CsvError, parse } from "csv-parse/sync";
import { failure, present, usageError } from "../../core/diagnostic.js";
import type { MockRows, MockValue, UnitTest } from "../../core/model/assertions.js";
import { readText } from "../files.js";
import { HostObject, repr, str, type Value, withReplay } from "../jinja/index.js";
import { refuseOwnJudge } from "./checks.js";
import { type Layer, layerOf } from "./config.js";
import type { Entry } from "./entry.js";
import { dictOf, digest, type Fields, fieldsIn, isoText, pick, textsOf } from "./fields.js";
import { isEnabled, type Manifest } from "./manifest.js";
import { referencesIn } from "./parse.js";
import { isPython } from "./python-calls.js";
import { configOf, type Resource } from "./resource.js";
import { type Contents, descriptionOf } from "./schema-files.js";
import type { Site } from "./site.js";
import { renderQuery } from "./template.js";

type Row = Readonly<Record<string, Value>>;

const mistake = (entry: Entry, message: string, help: string): Error =>
  usageError({ code: "bad-config", message, help, span: entry.span });

function mockValue(value: Value): MockValue {
  if (Array.isArray(value) || value instanceof Map) return { sql: repr(value) };
  return value === null || (typeof value !== "object" && typeof value !== "function") ? value : str(value);
}

function csvRows(text: string, entry: Entry, empty: "" | null = null): Row[] {
  try {
    const options = { skip_empty_lines: true, relax_column_count_less: true, relax_quotes: true };
    return parse<Row>(text, { ...options, columns: true, cast: (cell) => cell || empty });
  } catch (error) {
    if (error instanceof CsvError) throw mistake(entry, `These rows are not CSV: ${error.message}.`, "Correct them.");
    throw error;
  }
}

/** The resource that `ref('x')`, `source('a', 'b')` or `this` names. */
function inputOf(manifest: Manifest, model: Resource, entry: Entry): Resource {
  const written = entry.need("input").trim();
  if (written === "this") return model;
  const [reference] = referencesIn(manifest.site, model, [entry.at("input")]);
  if (!reference)
    throw mistake(entry.at("input"), `${written} is not an input.`, "Write ref(...), source(...) or this.");
  const input = manifest.find(reference, model);
  if (!input) throw failure(manifest.unknown(reference));
  return input;
}

const isSeedRead = (entry: Entry): boolean => ["rows", "fixture"].every((key) => entry.at(key).value === undefined);

/** Rows, or the text of a query. An input that gives neither is a seed, and has the rows of its file, all as text. */
function rowsOf(entry: Entry, { options: { root } }: Site, { files }: Contents, seed?: Resource): Row[] | string {
  const format = entry.at("format").text ?? "dict";
  const name = entry.at("fixture").text;
  if (seed && isSeedRead(entry)) return csvRows(readText({ root }, seed.span.file.path).file.text, entry, "");
  if (format === "dict")
    return entry
      .at("rows")
      .items()
      .map(({ value }) => fieldsIn(value));
  const file = files.test.find(
    ({ folders, stem, extension }) => folders[0] === "fixtures" && stem === name && extension === `.${format}`,
  );
  if (name !== undefined && !file)
    throw mistake(entry.at("fixture"), `There is no fixture ${name}.${format}.`, "Put it in tests/fixtures.");
  const text = file ? readText({ root }, file.path).file.text.trim() : (entry.at("rows").text ?? "");
  return format === "sql" ? text : csvRows(text, entry);
}

/** `absent` is what stands for NULL. */
const mockRows = (rows: readonly Row[] | string, absent: "" | null = null): MockRows =>
  typeof rows === "string"
    ? { sql: rows }
    : rows.map((row) =>
        Object.fromEntries(
          Object.entries(row).map(([name, value]) => [name, value === absent ? null : mockValue(value)]),
        ),
      );

/** dbt swaps the first row that has no NULL to the top. */
function fixtureFields(entry: Entry, given: readonly Row[] | string): Fields {
  const full = typeof given === "string" ? -1 : given.findIndex((row) => !Object.values(row).includes(null));
  const rows =
    typeof given === "string" || full < 1 ? given : given.with(0, present(given[full])).with(full, present(given[0]));
  return { rows, ...pick(entry, { format: "dict", fixture: null }) };
}

function withoutTimes(value: Value): Value {
  if (Array.isArray(value)) return value.map(withoutTimes);
  if (value instanceof Map) return new Map([...value].map(([key, item]) => [key, withoutTimes(item)]));
  return value instanceof HostObject ? isoText(value) : value;
}

const formatNames: Readonly<Record<string, string>> = { dict: "Dict", csv: "CSV", sql: "SQL" };

/** dbt hashes the text that Python prints for its objects, and another dbt compares that hash. */
function checksumOf(
  model: string,
  parts: Record<"versions" | "overrides", Fields | null>,
  given: readonly Fields[],
  expect: Fields,
): string {
  const printed = (type: string, fields: Fields | null): string => {
    const shown = [...dictOf(fields ?? {})].map(([key, value]) =>
      key === "format"
        ? `format=<UnitTestFormat.${formatNames[str(value)]}: ${repr(value)}>`
        : `${str(key)}=${repr(withoutTimes(value))}`,
    );
    return fields ? `UnitTest${type}(${shown.join(", ")})` : "None";
  };
  const text = [
    ...[
      model,
      printed("NodeVersions", parts.versions),
      `[${given.map((each) => printed("InputFixture", each)).join(", ")}]`,
    ],
    ...[printed("OutputFixture", expect), printed("Overrides", parts.overrides)],
    ...given.flatMap((each) => (each.fixture ? str(dictOf(each).get("rows")) : [])),
  ];
  return digest("sha256", text.join("-"));
}

/** One for each version of its model that it names. */
export function readUnitTests(site: Site, contents: Contents, known: readonly Resource[]): Resource[] {
  return contents.declared("unit_tests").flatMap(({ entry, owner, folders, file }) => {
    const [declared, model] = [entry.need("name"), entry.need("model")];
    const [include, exclude] = [
      textsOf(entry.at("versions").at("include")),
      textsOf(entry.at("versions").at("exclude")),
    ];
    const named = known.filter((each) => each.kind !== "source" && each.declared === model);
    const own = named.filter((each) => each.owner === owner);
    const tested = (own.length > 0 ? own : named).filter(
      ({ version }) =>
        !version || ((include.length === 0 || include.includes(version.v)) && !exclude.includes(version.v)),
    );
    const identity = { kind: "unit_test", owner, fqn: [owner.name, ...folders, model, declared] } as const;
    const fields = (subject: Resource | undefined): Fields => {
      const fixture = (each: Entry, seed?: Resource): Fields => fixtureFields(each, rowsOf(each, site, contents, seed));
      const seedOf = (each: Entry): Resource | undefined =>
        known.find(({ kind, declared }) => kind === "seed" && each.need("input").split(/['"]/).includes(declared));
      const given = entry
        .at("given")
        .items()
        .map((each) => ({ input: each.need("input"), ...fixture(each, seedOf(each)) }));
      const part = (key: string, defaults: Fields): Fields | null =>
        entry.at(key).isMap ? pick(entry.at(key), defaults) : null;
      const parts = {
        versions: part("versions", { include: null, exclude: null }),
        overrides: part("overrides", { macros: {}, vars: {}, env_vars: {} }),
      };
      const expect = fixture(entry.at("expect"));
      return {
        ...{ model, given, expect, ...parts, checksum: checksumOf(model, parts, given, expect) },
        ...{
          description: descriptionOf(entry) ?? "",
          schema: subject?.location.schema,
          version: subject?.properties[1]?.at("v").value,
        },
      };
    };
    return (named.length > 0 ? tested : [undefined]).map((subject): Resource => {
      const { v: version } = subject?.version ?? {};
      const [name, span] = [declared + (version ? `_v${version}` : ""), entry.at("model").span];
      const off: Layer = subject && !isEnabled(subject) ? [["enabled", { value: false, span }]] : [];
      return {
        ...{
          ...identity,
          name,
          declared,
          key: `${model}.${name}`,
          span: entry.span,
          file,
          properties: [entry],
          location: {},
        },
        ...configOf(site, identity, layerOf(entry.at("config")), off),
        references: [{ kind: "ref", within: subject?.owner.name, name: model, version, span }],
        fields: () => fields(subject),
      };
    });
  });
}

function unitTestOf(manifest: Manifest, test: Resource): UnitTest {
  const { site } = manifest;
  const [entry, model] = [present(test.properties[0]), present(manifest.parents(test)[0])];
  if (isPython(model))
    throw mistake(
      entry.at("model"),
      `${model.name} is a Python model.`,
      "Unit tests are for SQL models. Remove this one.",
    );
  const contents = present(manifest.contents.find(({ owner }) => owner === test.owner));
  const given = entry
    .at("given")
    .items()
    .map((each) => ({ each, input: inputOf(manifest, model, each) }));
  const how = { mocked: given.map(({ input }) => input), overrides: entry.at("overrides") };
  return {
    name: test.name,
    span: test.span,
    model: model.name,
    mocks: given.map(({ each, input }) => ({
      input: input.name,
      rows: mockRows(
        rowsOf(each, site, contents, input.kind === "seed" ? input : undefined),
        isSeedRead(each) ? "" : null,
      ),
      span: each.span,
    })),
    expected: mockRows(rowsOf(entry.at("expect"), site, contents)),
    checkOrder: false,
    omitted: "null",
    body: {
      kind: "template",
      dependsOn: manifest.parents(model).map(({ name }) => name),
      render: (context) =>
        withReplay((wait) => {
          refuseOwnJudge(manifest, test);
          const connection = { wait, context: { ...context, incremental: false, batch: undefined } };
          return { sql: renderQuery(manifest, model, { ...how, connection }) };
        }),
    },
  };
}

export const unitTestsOf = (manifest: Manifest): UnitTest[] =>
  manifest.nodes.flatMap((each) => (each.kind === "unit_test" ? unitTestOf(manifest, each) : []));
