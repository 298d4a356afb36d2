/** What schema files and settings say that has no effect, or that contradicts itself. */
import { type Diagnostic, IngotError, placeOf, warning } from "../../core/diagnostic.js";
import { didYouMean } from "../../core/suggest.js";
import { listFiles, readText } from "../files.js";
import { truthy } from "../jinja/index.js";
import { textAt, unsupported } from "./config.js";
import { groupsOf } from "./consumers.js";
import type { Entry } from "./entry.js";
import { textsOf } from "./fields.js";
import type { Manifest } from "./manifest.js";
import { deprecationDate } from "./node.js";

const described = ["models", "seeds", "snapshots", "analyses"];

/** dbt refuses a second entry for a node, whose tests and settings would otherwise be lost. */
function entryFaults({ contents, nodes, disabled, site }: Manifest): Diagnostic[] {
  const used = new Map(
    [...nodes, ...disabled].flatMap(({ patch, declared }) =>
      patch ? [[`${patch.owner.name} ${declared}`, patch]] : [],
    ),
  );
  return contents.flatMap(({ declared, owner }) =>
    described.flatMap((key) => {
      const seen = new Map<string, Entry>();
      return declared(key).flatMap(({ entry }): Diagnostic | [] => {
        const name = entry.need("name");
        const first = seen.get(name);
        seen.set(name, entry);
        if (first) {
          const message = `${name} is also described at ${placeOf(first.span)}.`;
          return { code: "duplicate-name", message, help: "Merge the two entries.", span: entry.span };
        }
        if (used.has(`${owner.name} ${name}`) || owner !== site.root) return [];
        const help = `${didYouMean(
          name,
          nodes.map((each) => each.declared),
        )}Its settings and tests have no effect.`;
        return warning({
          code: "unmatched-properties",
          message: `None of the ${key} is named ${name}.`,
          help,
          span: entry.span,
        });
      });
    }),
  );
}

function idleOverrides({ contents }: Manifest): Diagnostic[] {
  const all = contents.flatMap(({ declared }) => declared("sources"));
  return all.flatMap(({ entry }) => {
    const [name, { text: within, span }] = [entry.need("name"), entry.at("overrides")];
    if (within === undefined) return [];
    const original = all.find((each) => each.owner.name === within && each.entry.need("name") === name)?.entry;
    const tables = (source: Entry): string[] =>
      source
        .at("tables")
        .items()
        .map((table) => table.need("name"));
    const missing = original
      ? tables(entry)
          .filter((table) => !tables(original).includes(table))
          .map((table) => `${name}.${table}`)
      : [name];
    const help = "This override has no effect. Correct its names, or remove it.";
    return missing.map((each) =>
      warning({ code: "unmatched-override", message: `The package ${within} has no source ${each}.`, help, span }),
    );
  });
}

const words = (text: string): string[] => text.split(/\s+/);
const shared = "name description config meta tags tests data_tests";
const table = `${shared} columns docs group access contract constraints versions latest_version deprecation_date time_spine relation`;
const loading = "loaded_at_field loaded_at_query freshness quoting";

/** The keys of the entries under each key. */
const knownKeys: Readonly<Record<string, string>> = {
  "": `version models seeds snapshots sources analyses macros exposures groups metrics semantic_models saved_queries
    unit_tests tests data_tests functions anchors`,
  ...Object.fromEntries(described.map((key) => [key, table])),
  sources: `${shared} ${loading} tables database schema loader overrides`,
  tables: `${shared} ${loading} columns identifier external`,
  columns: `${shared} data_type constraints quote granularity`,
  unit_tests: "name description config model given expect overrides versions",
};

function unrenderable(description: Entry): Diagnostic[] {
  try {
    void description.text;
    return [];
  } catch (error) {
    if (!(error instanceof IngotError)) throw error;
    return error.diagnostics.map((each) => warning({ ...each, help: "The description is kept as it is written." }));
  }
}

/** dbt passes over a key that it does not know. One that is nearly a known key is a mistake. */
function keyFaults(entry: Entry, under: string): Diagnostic[] {
  const known = words(knownKeys[under] ?? "");
  return entry.entries().flatMap(([key, value]) => {
    if (key === "description") return unrenderable(value);
    if (known.includes(key)) return key in knownKeys ? value.items().flatMap((item) => keyFaults(item, key)) : [];
    const hint = key.length > 3 && key !== "type" ? didYouMean(key, known) : "";
    return hint
      ? warning({
          code: "unknown-key",
          message: `The key ${key} has no effect.`,
          help: hint.trim(),
          span: value.keySpan,
        })
      : [];
  });
}

function unknownGroups({ contents, nodes }: Manifest): Diagnostic[] {
  const groups = Object.values(groupsOf(contents)).map(({ name }) => String(name));
  return nodes.flatMap(({ config }) => {
    const name = textAt(config, "group");
    if (name === undefined || groups.includes(name)) return [];
    const help = `${didYouMean(name, groups)}Declare it under groups in a schema file.`;
    return { code: "bad-config", message: `There is no group named ${name}.`, help, span: config.get("group")?.span };
  });
}

/** Each is named once. DuckDB has no users, so dbt-duckdb passes over grants too. */
function idleSettings({ site, resources }: Manifest): Diagnostic[] {
  const { type } = site.profile.target;
  return ["grants", ...(type === "duckdb" ? [] : ["persist_docs", "indexes"])].flatMap((key) => {
    const setting = resources.map(({ config }) => config.get(key)).find((each) => truthy(each?.value));
    const help = "The table is built without them.";
    return setting ? warning(unsupported(`${key} on a ${type} target`, setting.span, help)) : [];
  });
}

/** dbt-duckdb cannot create them either. A model that calls `function()` fails. */
function functionFiles({ site: { options, root } }: Manifest): Diagnostic[] {
  const listed = textsOf(root.settings.at("function-paths"));
  const files = (listed.length > 0 ? listed : ["functions"]).flatMap((folder) => listFiles(options, folder));
  const help = "Create the function in an on-run-start hook, and call it by name.";
  return files
    .filter((path) => /\.(sql|py)$/.test(path))
    .map((path) => warning(unsupported("user-defined functions", { ...readText(options, path), end: 0 }, help)));
}

/** Of each model that is past its `deprecation_date`, and of each that refers to one with such a date. */
function deprecations({ nodes, parents, site }: Manifest): Diagnostic[] {
  const models = nodes.filter(({ kind }) => kind === "model");
  return models.flatMap((model) => {
    const date = deprecationDate(model);
    if (date === undefined) return [];
    const isPast = Date.parse(date) < site.options.startedAt;
    const says = `${isPast ? "has been" : "will be"} deprecated ${isPast ? "since" : "on"} ${date.slice(0, 10)}.`;
    const help = "Disable or remove it, or move its deprecation_date.";
    const own = warning({ code: "deprecated-model", message: `${model.name} ${says}`, help, span: model.span });
    const references = models
      .filter((reader) => parents(reader).includes(model))
      .map(({ name, span }) =>
        warning({
          code: isPast ? "deprecated-reference" : "upcoming-deprecation",
          message: `${name} refers to ${model.name}, which ${says}`,
          help: "Refer to a later version, or to another model.",
          span,
        }),
      );
    return isPast ? [own, ...references] : references;
  });
}

/** Errors and warnings. */
export const audit = (manifest: Manifest): Diagnostic[] => [
  ...[entryFaults, idleOverrides, unknownGroups, idleSettings, functionFiles, deprecations].flatMap((find) =>
    find(manifest),
  ),
  ...(manifest.contents[0]?.schemas ?? []).flatMap(({ entry }) => keyFaults(entry, "")),
];
