/** dbt's `unit_tests`. */
import { CsvError, parse } from "csv-parse/sync";
import { failure, usageError } from "../../core/diagnostic.js";
import type { MockRows, MockValue, UnitTest } from "../../core/model/assertions.js";
import { readText } from "../files.js";
import { repr, str, type Value, withReplay } from "../jinja/index.js";
import { environmentOf } from "./context.js";
import type { Entry } from "./entry.js";
import type { Manifest } from "./manifest.js";
import { evaluateAt } from "./parse.js";
import type { Reference, Resource } from "./resource.js";
import type { Contents } from "./schema-files.js";
import { renderQuery } from "./template.js";

const mistake = (entry: Entry, message: string, help: string): Error =>
  usageError({ code: "bad-config", message, help, span: entry.span });

function mockValue(value: Value): MockValue {
  if (Array.isArray(value) || value instanceof Map) return { sql: repr(value) };
  return value === null || (typeof value !== "object" && typeof value !== "function") ? value : str(value);
}

function csvRows(text: string, entry: Entry): MockRows {
  try {
    const options = { skip_empty_lines: true, relax_column_count_less: true, relax_quotes: true };
    return parse<Record<string, MockValue>>(text, { ...options, columns: true, cast: (cell) => cell || null });
  } catch (error) {
    if (error instanceof CsvError) throw mistake(entry, `These rows are not CSV: ${error.message}.`, "Correct them.");
    throw error;
  }
}

function rowsOf(entry: Entry, root: string, { files }: Contents): MockRows {
  const format = entry.at("format").text ?? "dict";
  if (format === "dict") {
    const rows = entry.at("rows").items();
    return rows.map((row) =>
      Object.fromEntries(row.entries().map(([name, { value = null }]) => [name, mockValue(value)])),
    );
  }
  const name = entry.at("fixture").text;
  const file = files.test.find(
    ({ folders, stem, extension }) => folders[0] === "fixtures" && stem === name && extension === `.${format}`,
  );
  if (name !== undefined && !file)
    throw mistake(entry.at("fixture"), `There is no fixture ${name}.${format}.`, "Put it in tests/fixtures.");
  const text = file ? readText(root, file.path).file.text : (entry.at("rows").text ?? "");
  return format === "sql" ? { sql: text } : csvRows(text, entry);
}

/** The resource that `ref('x')`, `source('a', 'b')` or `this` names. */
function inputOf(manifest: Manifest, model: Resource, entry: Entry): Resource {
  const references: Reference[] = [];
  const environment = environmentOf(manifest.site, model, {
    resolve: (reference) => BigInt(references.push(reference)),
  });
  const written = entry.need("input").trim();
  if (written === "this") return model;
  evaluateAt(written, entry.at("input").span, environment, {});
  const [reference] = references;
  if (!reference)
    throw mistake(entry.at("input"), `${written} is not an input.`, "Write ref(...), source(...) or this.");
  const input = manifest.find(reference, model);
  if (!input) throw failure(manifest.unknown(reference));
  return input;
}

function modelsOf(manifest: Manifest, test: Entry): Resource[] {
  const name = test.need("model");
  const listed = (key: string): (string | undefined)[] =>
    test
      .at("versions")
      .at(key)
      .items()
      .map(({ text }) => text);
  const [include, exclude] = [listed("include"), listed("exclude")];
  const models = manifest.resources.filter(({ kind, declared }) => kind !== "source" && declared === name);
  const reference = { kind: "ref", within: undefined, name, span: test.at("model").span } as const;
  if (models.length === 0 && !manifest.isDisabled(reference)) throw failure(manifest.unknown(reference));
  return models.filter(
    ({ version }) => (include.length === 0 || include.includes(version?.v)) && !exclude.includes(version?.v),
  );
}

export function readUnitTests(manifest: Manifest, contents: Contents): UnitTest[] {
  const { root } = manifest.site.options;
  const entries = contents
    .declared("unit_tests")
    .filter(({ entry }) => entry.at("config").at("enabled").value !== false);
  return entries.flatMap(({ entry }) =>
    modelsOf(manifest, entry).map((model): UnitTest => {
      const given = entry
        .at("given")
        .items()
        .map((each) => ({ each, input: inputOf(manifest, model, each) }));
      const how = { mocked: given.map(({ input }) => input), overrides: entry.at("overrides") };
      return {
        name: entry.need("name") + (model.version ? `_v${model.version.v}` : ""),
        span: entry.span,
        model: model.name,
        mocks: given.map(({ each, input }) => ({
          input: input.name,
          rows: rowsOf(each, root, contents),
          span: each.span,
        })),
        expected: rowsOf(entry.at("expect"), root, contents),
        checkOrder: false,
        omitted: "null",
        body: {
          kind: "template",
          dependsOn: manifest.parents(model).map(({ name }) => name),
          render: (context) =>
            withReplay((wait) => {
              const connection = { wait, context: { ...context, incremental: false, batch: undefined } };
              return { sql: renderQuery(manifest, model, { ...how, connection }) };
            }),
        },
      };
    }),
  );
}
