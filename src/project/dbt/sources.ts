/** The tables of a package's sources, and the files that dbt-duckdb reads in their place. */
import { resolve } from "node:path";
import { failure, type IngotError } from "../../core/diagnostic.js";
import type { Source } from "../../core/model/project.js";
import { textLiteral } from "../../core/token.js";
import { braceFormat, own, percentFormat, str, TemplateFault, type Value } from "../jinja/index.js";
import { layerOf, unsupported, valuesOf } from "./config.js";
import type { Entry } from "./entry.js";
import { configOf, type Resource } from "./resource.js";
import type { Contents } from "./schema-files.js";
import type { Site } from "./site.js";

/** dbt-duckdb takes its options from `meta` and from the configuration alike. */
function optionsOf({ config, declared, location }: Resource): Map<string, Value> {
  const meta = config.get("meta")?.value;
  const all = [
    ...Object.entries({ name: declared, ...location }),
    ...(meta instanceof Map ? meta : []),
    ...valuesOf(config),
  ];
  return new Map(all.map(([key, value]) => [str(key), value ?? null]));
}

function filledIn(template: string, options: Map<string, Value>): string {
  const formatter = options.get("formatter");
  if (formatter === "oldstyle") return percentFormat(template, new Map(options));
  if (formatter !== "template") return braceFormat(template, [], options);
  return template.replace(/\$(?:\$|(\w+)|\{(\w+)\})/g, (_, bare, braced) => str(options.get(bare ?? braced) ?? "$"));
}

function externalOf(source: Resource): { readonly external?: string; readonly fault?: IngotError } {
  const { span } = source;
  const options = optionsOf(source);
  const template = options.get("external_location");
  if (options.has("plugin"))
    return { fault: failure(unsupported("source plugins", span, "Give the source an external_location or a table.")) };
  if (!template) return {};
  try {
    const location = filledIn(str(template), options).trim();
    return { external: location.includes("(") || location.startsWith("'") ? location : textLiteral(location) };
  } catch (error) {
    if (!(error instanceof TemplateFault)) throw error;
    const help = "Where the location holds braces of its own, set `formatter: oldstyle`.";
    return { fault: failure({ code: "bad-config", message: `external_location: ${error.message}`, help, span }) };
  }
}

export function readSources(site: Site, { owner, declared }: Contents): Resource[] {
  const layers = (entry: Entry) => [
    entry.entries().filter(([key]) => ["meta", "tags", "quoting"].includes(key)),
    layerOf(entry.at("config")),
  ];
  return declared("sources").flatMap(({ entry: parent, folders }) =>
    parent
      .at("tables")
      .items()
      .map((table) => {
        const [source, name] = [parent.need("name"), table.need("name")];
        const identity = { kind: "source", owner, fqn: [owner.name, ...folders, source, name] } as const;
        const resource: Resource = {
          ...{ ...identity, name: `${source}.${name}`, declared: name, source },
          ...{ span: table.span, properties: [table], references: [] },
          config: configOf(site, identity, ...layers(parent), ...layers(table)),
          location: {
            database: site.profile.database && (parent.at("database").text ?? site.profile.database),
            schema: parent.at("schema").text ?? source,
            identifier: table.at("identifier").text ?? name,
          },
        };
        return { ...resource, ...externalOf(resource) };
      }),
  );
}

export const formats = {
  parquet: "parquet",
  csv: "csv",
  tsv: "csv",
  json: "json",
  jsonl: "json",
  ndjson: "json",
} as const;

/** The files of a location that is a plain local path, so that `copy` can take them to another target. */
export function filesAt(root: string, external: string | undefined): Source["files"] {
  const [, path, extension = ""] = /^'((?!\w{2,}:)[^']+?\.(\w+)(?:\.gz)?)'$/.exec(external ?? "") ?? [];
  const format = own(formats, extension.toLowerCase());
  return path && format ? { kind: "files", format, path: resolve(root, path) } : undefined;
}
