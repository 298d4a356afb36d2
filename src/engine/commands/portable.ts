/** Finds, without a server, everything in a project that Spark cannot run with the same result. */

import { isEphemeral } from "../../compiler/compiler.js";
import { type Diagnostic, IngotError, placeOf } from "../../core/diagnostic.js";
import type { Query } from "../../core/ir/nodes.js";
import { mapScans } from "../../core/ir/walk.js";
import { foldedRows } from "../../core/maintain/partials/fold.js";
import type { Check } from "../../core/model/assertions.js";
import type { Model, ProjectNode } from "../../core/model/project.js";
import { type Need, needsOf, refusalsOn } from "../../dialects/spark/needs.js";
import { sparkQuery } from "../../dialects/spark/print.js";
import { sparkHolds, unheldType } from "../../dialects/spark/types.js";
import { maintenance } from "../execute/compiled.js";
import type { Workspace } from "../workspace.js";

export interface Portability {
  readonly name: string;
  readonly portable: boolean;
}

export interface PortabilityReport {
  readonly nodes: readonly Portability[];
  readonly findings: readonly Diagnostic[];
}

/** On Spark, a source that is read in place here is the table that `copy` makes of it. */
const overTables = (ws: Workspace, query: Query): Query =>
  mapScans(query, (scan) => {
    const source =
      scan.relation.kind === "files" || scan.relation.kind === "foreign" ? ws.compiler.find(scan.input) : undefined;
    return source ? { ...scan, relation: source.table } : scan;
  });

export const asSparkSql = (ws: Workspace, query: Query): string => sparkQuery(overTables(ws, query));

async function findingsOf(
  name: string,
  version: string | undefined,
  needs: Promise<readonly Need[]>,
): Promise<readonly Diagnostic[]> {
  const findings = await needs.then(
    (found) => (version === undefined ? [] : refusalsOn(version, found)),
    (error: unknown) => {
      if (!(error instanceof IngotError) || error.kind === "usage") throw error;
      return error.diagnostics;
    },
  );
  return findings.map((diagnostic) => ({ ...diagnostic, model: diagnostic.model ?? name }));
}

/** Spark's catalog takes no other characters in the name of a schema or a table, quoted or not. */
const badNames = (node: ProjectNode): Diagnostic[] =>
  (isEphemeral(node) ? [] : [node.table.schema, node.table.name])
    .filter((name) => !/^\w+$/.test(name))
    .map((name) => ({
      code: "not-portable",
      model: node.name,
      span: node.span,
      message: `Spark cannot name a schema or a table ${name}.`,
      help: "Use only ASCII letters, digits and underscores.",
    }));

/** Throws what no version of Spark can run, and gives what only some can. */
async function translateModel(ws: Workspace, model: Model): Promise<Need[]> {
  const own = needsOf(overTables(ws, (await ws.compiler.model(model.name)).query));
  const { partials } = await maintenance(ws, model);
  const helpers = partials ? [partials.unit.query, await foldedRows(partials)] : [];
  return [...own, ...helpers.flatMap((query) => needsOf(overTables(ws, query)))];
}

/** Why the target cannot run this model. The server is asked for its version only if that matters. */
export async function refusalsOnTarget(ws: Workspace, model: Model): Promise<Diagnostic[]> {
  const needs = await translateModel(ws, model);
  const version = needs.length > 0 && !ws.offline ? (await ws.backend()).traits.version : undefined;
  return [...badNames(model), ...(version === undefined ? [] : refusalsOn(version, needs))];
}

async function translateNode(ws: Workspace, node: ProjectNode): Promise<Need[]> {
  if (node.kind === "model") return translateModel(ws, node);
  const unheld = (await ws.columnsOf(node.name)).filter(({ type }) => !sparkHolds(type));
  if (unheld.length === 0) return [];
  const spanOf = (column: string) => node.columns.find(({ name }) => name === column)?.span ?? node.span;
  throw new IngotError(unheld.map(({ name, type }) => unheldType(type, spanOf(name))));
}

async function translateCheck(ws: Workspace, { rule }: Check): Promise<Need[]> {
  if (rule.kind === "column") return [];
  const { sql } = rule.body.kind === "sql" ? rule.body : await rule.body.render(ws.renderContext());
  return needsOf(overTables(ws, await ws.resolve(sql)));
}

/** A function, or a model that is inlined, is reported once however many models use it. */
function distinct(findings: readonly Diagnostic[]): Diagnostic[] {
  const keyOf = ({ span, model, message }: Diagnostic): string =>
    `${span?.file.path ? placeOf(span) : model} ${message}`;
  const seen = new Set<string>();
  return findings.filter((finding) => !seen.has(keyOf(finding)) && seen.add(keyOf(finding)));
}

/** Without a version, for the newest. */
export async function checkPortable(
  ws: Workspace,
  names: readonly string[],
  checks: readonly Check[],
  version?: string,
): Promise<PortabilityReport> {
  const results: (readonly [string, readonly Diagnostic[]])[] = [];
  for (const node of names.map((name) => ws.compiler.node(name))) {
    ws.signal?.throwIfAborted();
    results.push([node.name, [...badNames(node), ...(await findingsOf(node.name, version, translateNode(ws, node)))]]);
  }
  const ofChecks = await Promise.all(checks.map((check) => findingsOf(check.name, version, translateCheck(ws, check))));
  return {
    nodes: results.map(([name, findings]) => ({ name, portable: findings.length === 0 })),
    findings: distinct([...results.flatMap(([, findings]) => findings), ...ofChecks.flat()]),
  };
}
