/** Resources as the nodes of ingot's project. */
import { resolve } from "node:path";
import { IngotError, type Span, wholeFile } from "../../core/diagnostic.js";
import { abilitiesOf } from "../../core/model/abilities.js";
import type { HookMoment, RenderContext, Rendered, Template } from "../../core/model/body.js";
import {
  type Annotations,
  type ColumnSpec,
  type Model,
  noAssumptions,
  type ProjectNode,
  type Strategy,
} from "../../core/model/project.js";
import type { TableName } from "../../core/relation.js";
import { widen } from "../../core/time.js";
import { spliced, str, truthy, withReplay } from "../jinja/index.js";
import { needDatabase, noteVariablesNamedIn } from "../python/access.js";
import type { Connection } from "./adapter.js";
import { annotationsOf } from "./annotations.js";
import { flagAt, listOf, textAt, textMapAt, textsAt } from "./config.js";
import { exportStatements } from "./external.js";
import type { Manifest } from "./manifest.js";
import { type Materialization, materializationOf, materialize } from "./materialization.js";
import { pathsOf } from "./own-inputs.js";
import { renderHooks } from "./parse.js";
import { isPython } from "./python-calls.js";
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

/** Undefined where there is nothing to run, so that the table can be fresh. */
function hooksFor(manifest: Manifest, resource: Resource): Rendered["hooks"] {
  const { config } = resource;
  const isSet = (key: string): boolean => listOf(config.get(key)?.value).some(truthy);
  if (!["pre_hook", "post_hook", "sql_header"].some(isSet) && textAt(config, "materialized") !== "external")
    return undefined;
  return (when, context) => withReplay((wait) => hooksOf(manifest, resource, when, { context, wait }));
}

/** How a model or a seed is written. */
interface Planned {
  readonly resource: Resource;
  readonly strategy: Strategy;
  /** It runs the model's hooks, and gives its table comments and indexes, if it so chooses. */
  readonly materialization?: Materialization | undefined;
  readonly annotations?: Annotations | undefined;
}

/** One that cannot be written fails when it is run, and stops no other. */
function planned({ site }: Manifest, resource: Resource): Planned {
  try {
    const materialization = materializationOf(site, resource);
    const isAnnotated = !materialization && abilitiesOf(site.profile.target).isDatabase;
    return {
      resource,
      materialization,
      strategy: resource.kind === "seed" ? { kind: "table" } : strategyOf(resource, materialization !== undefined),
      annotations: isAnnotated ? annotationsOf(resource, site.options.secrets) : undefined,
    };
  } catch (error) {
    if (!(error instanceof IngotError)) throw error;
    return { resource: { ...resource, fault: resource.fault ?? error }, strategy: { kind: "table" } };
  }
}

/** Python gives rows, and a materialization stores them, or those of the model's SQL. */
function workOf(manifest: Manifest, { resource, materialization }: Planned, code: Span): Rendered["perform"] {
  const inPython = isPython(resource);
  if (!inPython && !materialization) return undefined;
  return async (context) => {
    const what = inPython ? "A Python model" : "A model that the project's macros write";
    needDatabase(manifest.site.profile.target, what, resource.span);
    const rows = inPython ? await (await import("./python.js")).runModel(manifest, resource, code, context) : code;
    if (!rows || !materialization) return rows;
    return void (await materialize(manifest, resource, materialization, rows, context));
  };
}

async function codeOf(manifest: Manifest, resource: Resource, context: RenderContext): Promise<Span> {
  if (!isPython(resource))
    return withReplay((wait) => renderQuery(manifest, resource, { connection: { context, wait } }));
  if (resource.fault) throw resource.fault;
  return wholeFile(resource.span.file.path, resource.span.file.text);
}

function bodyOf(manifest: Manifest, plan: Planned): Template {
  const { resource, strategy, materialization } = plan;
  if (isPython(resource)) noteVariablesNamedIn(resource.span, manifest.site.options);
  return {
    kind: "template",
    dependsOn: manifest.dependsOn(resource),
    async render(given) {
      const sql = await codeOf(manifest, resource, withBatch(given, strategy));
      const perform = workOf(manifest, plan, sql);
      if (materialization) return { sql, perform };
      const isDefinition = textAt(resource.config, "materialized") === "table_function";
      return {
        sql: isDefinition ? asTableFunction(resource, sql) : sql,
        isDefinition,
        perform,
        hooks: hooksFor(manifest, resource),
      };
    },
  };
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
    const documentedType = resource.kind === "source" ? entry.at("data_type").rendered(undefined).text : undefined;
    specs.set(name, { name, type, documentedType, span: entry.span, description: descriptionOf(entry) });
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
      const readAs = abilitiesOf(manifest.site.profile.target).isEmbedded ? resource.external : undefined;
      return { ...described, kind, files, reads, readAs, appendOnly: false };
    }
    const plan = planned(manifest, resource);
    const { strategy, annotations } = plan;
    if (kind === "seed") {
      const [path, delimiter] = [resolve(root, span.file.path), textAt(config, "delimiter")];
      const rename = flagAt(config, "quote_columns") === false ? (written: string) => written.trim() : undefined;
      const { fault } = plan.resource;
      // A seed has no template, so its hooks are where it can fail.
      const hooks = fault ? () => Promise.reject(fault) : hooksFor(manifest, resource);
      return { ...described, kind, path, delimiter, rename, hooks, annotations, inference: "dbt", ephemeral: false };
    }
    return {
      ...described,
      kind: "model",
      body: bodyOf(manifest, plan),
      strategy,
      annotations,
      clock: clockOf(resource, strategy),
      contract: hasContract(resource),
      assumptions: noAssumptions,
    };
  });
}
