/** No model or seed writes over a source, and none reads a table that its own project has left behind. */

import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { tablesBehind } from "../../compiler/behind.js";
import { namesOf } from "../../compiler/names.js";
import type { Diagnostic } from "../../core/diagnostic.js";
import { scansOf } from "../../core/ir/walk.js";
import { isInS3 } from "../../core/location.js";
import { type Model, originOf, type ProjectNode, type Source } from "../../core/model/project.js";
import { type TableName, tableKey, tableLabel } from "../../core/relation.js";
import { sameName } from "../../core/types.js";
import type { Session } from "../state/session.js";
import type { Workspace } from "../workspace.js";
import { isOfTarget, isOurs, ownersOf, wasBuilt } from "./ownership.js";
import { readRoster, schemasOf } from "./roster.js";

/** With its links followed, as far as it exists. */
const realPath = (path: string): string =>
  existsSync(path) || dirname(path) === path ? realpathSync(path) : join(realPath(dirname(path)), basename(path));

/** A source's path may lead into the folder of a lake's table. */
function tableAtPath({ project: { target } }: Workspace, path: string | undefined): TableName[] {
  if (!("path" in target) || path === undefined) return [];
  const spelled = (location: string): string => (isInS3(location) ? location : realPath(location).replaceAll(sep, "/"));
  const [lake, real] = [`${spelled(target.path)}/`, spelled(path)];
  const [schema, name] = real.startsWith(lake) ? real.slice(lake.length).split("/") : [];
  return schema && name ? [{ kind: "table", schema, name }] : [];
}

/** The sources whose rows each table holds, by its key. Looking `behind` views asks the target about each source. */
export async function sourcesByTable(session: Session, behind: boolean): Promise<(table: TableName) => Source[]> {
  const { ws, backend } = session;
  const { target } = ws.project;
  const names = namesOf(ws.project);
  // Spark has a name for the catalog of the tables that are given none.
  const isDefault = ({ catalog = "" }: TableName): boolean =>
    "host" in target && !target.catalog && sameName(catalog, "spark_catalog");
  const keyOf = (table: TableName): string => names.keyOf(isDefault(table) ? { ...table, catalog: undefined } : table);
  const found = new Map<string, Source[]>();
  for (const source of ws.project.nodes.filter((node) => node.kind === "source")) {
    const tables =
      originOf(source) && backend.traits.readsFiles
        ? tableAtPath(ws, source.files?.path)
        : [source.table, ...(behind ? await tablesBehind(ws, source.table) : [])];
    for (const key of tables.map(keyOf)) found.set(key, [...(found.get(key) ?? []), source]);
  }
  return (table) => found.get(keyOf(table)) ?? [];
}

export const overSource = ({ kind, name, span, table }: ProjectNode, source: Source): Diagnostic => ({
  code: "overwrites-source",
  span,
  model: name,
  message: `${name} would replace ${tableLabel(table)}, which holds the rows of the source ${source.name}.`,
  help: `Rename the ${kind}, or build into another schema. Nothing was changed.`,
});

/** Such a table no longer follows its inputs, so its readers would go stale in silence. */
export async function leftoverReads(session: Session, models: readonly Model[]): Promise<Diagnostic[]> {
  const { ws } = session;
  const names = new Set(ws.project.nodes.map(({ name }) => name));
  const schemas = schemasOf(ws, await readRoster(session));
  const compiled = await Promise.all(
    models.flatMap(({ name, body }) => (body.kind === "sql" ? ws.compiler.model(name).catch(() => undefined) : [])),
  );
  const reads = compiled.flatMap((each) =>
    (each ? scansOf(each.query) : []).flatMap(({ input, relation, span }) =>
      !names.has(input) && relation.kind === "table" && schemas.some((schema) => sameName(relation.schema, schema))
        ? { model: each?.model.name, table: { ...relation, catalog: undefined }, span }
        : [],
    ),
  );
  const owners = await ownersOf(
    session,
    reads.map(({ table }) => table),
  );
  const refusals = reads.map(async ({ model, table, span }): Promise<Diagnostic[]> => {
    const owner = owners.get(tableKey(table));
    if (!(await wasBuilt(session, table)) || !isOurs(session, owner) || !isOfTarget(session, owner)) return [];
    const message = `${model} reads ${tableLabel(table)}, which ingot built for a model or seed that the project no longer has, or has moved. Nothing keeps that table up to date.`;
    const help = "Read the model by its new name, or declare the table as a source to read it as it is.";
    return [{ code: "leftover-table", span, model, message, help }];
  });
  return (await Promise.all(refusals)).flat();
}
