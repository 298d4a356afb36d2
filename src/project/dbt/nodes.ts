/** Resources as the nodes of ingot's project. */
import { resolve } from "node:path";
import { IngotError, type Span } from "../../core/diagnostic.js";
import type { HookMoment, RenderContext, Rendered, Template } from "../../core/model/body.js";
import {
  type ColumnSpec,
  type Model,
  noAssumptions,
  type ProjectNode,
  type Strategy,
} from "../../core/model/project.js";
import type { TableName } from "../../core/relation.js";
import { widen } from "../../core/time.js";
import { spliced, str, truthy, withReplay } from "../jinja/index.js";
import type { Connection } from "./adapter.js";
import { flagAt, textAt, textMapAt, textsAt } from "./config.js";
import { exportStatements } from "./external.js";
import type { Manifest } from "./manifest.js";
import { pathsOf } from "./own-inputs.js";
import { renderHooks } from "./parse.js";
import { Relation, tableAt } from "./relation.js";
import { columnsOf, type Resource } from "./resource.js";
import { descriptionOf } from "./schema-files.js";
import { filesAt } from "./sources.js";
import { strategyOf } from "./strategy.js";
import { renderQuery, runningEnvironment } from "./template.js";

const tableOf = ({ site }: Manifest, { location }: Resource): TableName => tableAt(location, site.profile.home ?? "");

export function hasContract({ config }: Resource): boolean {
  const contract = config.get("contract")?.value;
  return contract instanceof Map && truthy(contract.get("enforced"));
}

function hooksOf(manifest: Manifest, resource: Resource, when: HookMoment, connection: Connection): string[] {
  const { config } = resource;
  const environment = runningEnvironment(manifest, resource, { connection });
  const hooks = (key: string, transaction: boolean): string[] => renderHooks(config.get(key), environment, transaction);
  if (when === "before-begin") return hooks("pre_hook", false);
  if (when === "before") return [...hooks("pre_hook", true), ...textsAt(config, "sql_header")];
  if (when === "after-commit") return hooks("post_hook", false);
  const isExternal = textAt(config, "materialized") === "external";
  const exported = isExternal ? exportStatements(resource, manifest, environment, connection) : [];
  return [...exported, ...hooks("post_hook", true)];
}

/** Outside a run, a microbatch model is rendered as one batch that holds all of its history. */
function withBatch(context: RenderContext, strategy: Strategy): RenderContext {
  if (context.batch || strategy.kind !== "load" || strategy.method.kind !== "microbatch") return context;
  const { begin, grain } = strategy.method;
  return { ...context, batch: widen({ start: begin, end: context.startedAt }, grain) };
}

function asTableFunction({ config, location, span }: Resource, query: Span): Span {
  const [schema, name] = [{ ...location, identifier: undefined }, location].map((each) => str(new Relation(each)));
  const head = `create schema if not exists ${schema}; create or replace function ${name}(${textsAt(config, "parameters").join(", ")})`;
  return spliced(span, [`${head} as table (\n`, query, "\n)"]);
}

const hooksFor =
  (manifest: Manifest, resource: Resource): Rendered["hooks"] =>
  (when, context) =>
    withReplay((wait) => hooksOf(manifest, resource, when, { context, wait }));

function bodyOf(manifest: Manifest, resource: Resource, strategy: Strategy): Template {
  return {
    kind: "template",
    dependsOn: manifest.dependsOn(resource),
    async render(given) {
      const context = withBatch(given, strategy);
      const sql = await withReplay((wait) => renderQuery(manifest, resource, { connection: { context, wait } }));
      const isDefinition = textAt(resource.config, "materialized") === "table_function";
      return {
        sql: isDefinition ? asTableFunction(resource, sql) : sql,
        isDefinition,
        hooks: hooksFor(manifest, resource),
      };
    },
  };
}

/** A model that cannot be written fails when it is run, and stops no other. */
function planned(resource: Resource): [Resource, Strategy] {
  try {
    return [resource, strategyOf(resource)];
  } catch (error) {
    if (!(error instanceof IngotError)) throw error;
    return [{ ...resource, fault: resource.fault ?? error }, { kind: "table" }];
  }
}

function clockOf({ config }: Resource, strategy?: Strategy): Model["clock"] {
  const [column, span] = [textAt(config, "event_time"), config.get("event_time")?.span];
  const grain = strategy?.kind === "load" && strategy.method.kind === "microbatch" ? strategy.method.grain : "day";
  return column !== undefined && span ? { column, grain, span } : undefined;
}

function columnSpecs(resource: Resource): ColumnSpec[] {
  const types = resource.kind === "seed" ? textMapAt(resource.config, "column_types") : {};
  const typesAt = resource.config.get("column_types")?.span ?? resource.span;
  const specs = new Map<string, ColumnSpec>();
  for (const entry of columnsOf(resource)) {
    const name = entry.need("name");
    const type = resource.kind === "model" && hasContract(resource) ? entry.at("data_type").text : undefined;
    specs.set(name, { name, type, span: entry.span, description: descriptionOf(entry) });
  }
  for (const [name, type] of Object.entries(types)) specs.set(name, { ...specs.get(name), name, type, span: typesAt });
  return [...specs.values()];
}

export function nodesOf(manifest: Manifest): ProjectNode[] {
  const { root } = manifest.site.options;
  return manifest.resources.map((resource): ProjectNode => {
    const { kind, name, span, config, properties } = resource;
    const described = {
      ...{ name, span, table: tableOf(manifest, resource), columns: columnSpecs(resource), clock: clockOf(resource) },
      description: descriptionOf(properties[0]),
      tags: [...new Set(textsAt(config, "tags"))],
    };
    if (kind === "source") {
      const [files, reads] = [filesAt(root, resource.external), pathsOf(root, resource)];
      return { ...described, kind, files, reads, appendOnly: false };
    }
    if (kind === "seed") {
      const [path, delimiter] = [resolve(root, span.file.path), textAt(config, "delimiter")];
      const rename = flagAt(config, "quote_columns") === false ? (written: string) => written.trim() : undefined;
      const hooks = hooksFor(manifest, resource);
      return { ...described, kind, path, delimiter, rename, hooks, inference: "dbt", ephemeral: false };
    }
    const [model, strategy] = planned(resource);
    const body = bodyOf(manifest, model, strategy);
    return {
      ...described,
      kind: "model",
      body,
      strategy,
      clock: clockOf(resource, strategy),
      contract: hasContract(resource),
      assumptions: noAssumptions,
    };
  });
}
