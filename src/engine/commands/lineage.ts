/** Where a column comes from, and what rests on it. */

import { isEphemeral } from "../../compiler/compiler.js";
import { loadedQuery } from "../../compiler/load-columns.js";
import { flatName } from "../../core/address.js";
import {
  type ColumnEdge,
  type ColumnName,
  columnKey,
  downstreamOf,
  upstreamOf,
} from "../../core/algebra/column-graph.js";
import { type InputOf, inputColumnsOf } from "../../core/algebra/input-columns.js";
import { type Diagnostic, distinct, IngotError, orMistakes, usageError, warning } from "../../core/diagnostic.js";
import { storedColumns } from "../../core/ir/stored.js";
import { nodesOf } from "../../core/ir/walk.js";
import type { Body } from "../../core/model/body.js";
import { isProgram, loadMethodOf } from "../../core/model/history.js";
import type { ProjectNode } from "../../core/model/project.js";
import { findNode, nodeNamed } from "../../core/selectors.js";
import { didYouMean } from "../../core/suggest.js";
import { findNamed } from "../../core/types.js";
import type { Workspace } from "../workspace.js";

/** Tells the inputs among the FROM items of a model's query. An ephemeral one is a CTE that the model did not write. */
export function inputsIn({ graph, compiler }: Workspace, name: string, body: Body): InputOf {
  const ephemerals = graph.inputsOf(name).map(compiler.node).filter(isEphemeral);
  const cteNameOf = (node: ProjectNode): string =>
    body.kind === "sql" ? flatName(node.name) : `__dbt__cte__${node.table.name}`;
  return (from) => {
    if (from.kind !== "cte") return from.kind === "scan" ? from.input : undefined;
    const { file, start } = from.cte.query.span;
    const isOwn =
      body.kind === "sql" && file.path === body.sql.file.path && body.sql.start <= start && start < body.sql.end;
    return isOwn ? undefined : ephemerals.find((node) => cteNameOf(node) === from.cte.name)?.name;
  };
}

interface Step {
  readonly edges: readonly ColumnEdge[];
  /** The columns that decide which rows the model has. */
  readonly rows: readonly ColumnName[];
}

const namesOf = async (ws: Workspace, node: string): Promise<ColumnName[]> =>
  (await ws.columnsOf(node)).map(({ name }) => ({ node, column: name }));

/** A program may do anything with what it reads. */
async function stepOfProgram(ws: Workspace, name: string): Promise<Step> {
  const rows = (await Promise.all(ws.graph.inputsOf(name).map((input) => namesOf(ws, input)))).flat();
  return { rows, edges: (await namesOf(ws, name)).flatMap((to) => rows.map((from) => ({ from, to }))) };
}

async function stepInto(ws: Workspace, name: string): Promise<Step> {
  const node = ws.compiler.find(name);
  if (node?.kind !== "model" || loadMethodOf(node)?.kind === "ddl") return { edges: [], rows: [] };
  if (isProgram(node)) return stepOfProgram(ws, name);
  const query = await loadedQuery(ws, node);
  const found = inputColumnsOf(query, inputsIn(ws, name, node.body));
  const [values, rows] = [found.values(), found.rows()];
  const edges = storedColumns(query).flatMap(
    ({ name: column }, at) => values[at]?.map((from) => ({ from, to: { node: name, column } })) ?? [],
  );
  return { edges, rows };
}

/** One step: from the columns of a node's inputs to its own. */
export const edgesInto = async (ws: Workspace, name: string): Promise<readonly ColumnEdge[]> =>
  (await stepInto(ws, name)).edges;

export interface ColumnLineage {
  readonly column: ColumnName;
  /** Both all the way. */
  readonly upstream: readonly ColumnName[];
  readonly downstream: readonly ColumnName[];
  /** The models that join, filter or group by it, or by a column that rests on it. */
  readonly decidesRowsOf: readonly string[];
  /** An error is of a model on the way that does not compile, and what lies behind that is missing. */
  readonly diagnostics: readonly Diagnostic[];
}

/** Only the models on its way are compiled. */
export async function originsOfColumn(ws: Workspace, column: ColumnName): Promise<ColumnName[]> {
  const edges = new Map<string, readonly ColumnEdge[]>();
  const found = new Map([[columnKey(column), column]]);
  for (const [key, { node }] of found) {
    if (!edges.has(node)) edges.set(node, await edgesInto(ws, node));
    for (const { from, to } of edges.get(node) ?? []) if (columnKey(to) === key) found.set(columnKey(from), from);
  }
  return upstreamOf([...edges.values()].flat(), column);
}

async function restingOn(ws: Workspace, column: ColumnName): Promise<Omit<ColumnLineage, "column" | "upstream">> {
  const found = new Map([[columnKey(column), column]]);
  const holders = new Set([column.node]);
  const [decidesRowsOf, diagnostics]: [string[], Diagnostic[]] = [[], []];
  const isFound = (each: ColumnName): boolean => found.has(columnKey(each));
  for (const name of ws.graph.order) {
    if (![name, ...ws.graph.inputsOf(name)].some((each) => holders.has(each))) continue;
    const step = await orMistakes(() => stepInto(ws, name), ws.signal);
    if (step instanceof IngotError) {
      diagnostics.push(...step.diagnostics);
      continue;
    }
    // A model that reads itself can pass a value on from one of its columns to another.
    const starts = step.edges.map(({ from }) => from).filter(isFound);
    for (const each of starts.flatMap((start) => downstreamOf(step.edges, start))) {
      found.set(columnKey(each), each);
      holders.add(name);
    }
    if (step.rows.some(isFound)) decidesRowsOf.push(name);
  }
  return { downstream: [...found.values()].slice(1), decidesRowsOf, diagnostics: distinct(diagnostics) };
}

/** An address has dots in it, and so may a column. The longest address wins. */
async function columnNamed(ws: Workspace, text: string, scope: string | undefined): Promise<ColumnName> {
  const dots = [...text.matchAll(/\./g)].map(({ index }) => index).reverse();
  const dot = dots.find((at) => findNode(ws.project, text.slice(0, at), scope));
  const whole = dot === undefined ? findNode(ws.project, text, scope) : undefined;
  const node = whole ?? nodeNamed(ws.project, text.slice(0, dot ?? dots[0]), scope);
  const wanted = dot === undefined ? undefined : text.slice(dot + 1).replace(/^"(.*)"$/s, "$1");
  const columns = await ws.columnsOf(node.name);
  const found = wanted === undefined ? undefined : findNamed(columns, wanted);
  if (found) return { node: node.name, column: found.name };
  const names = columns.map(({ name }) => name);
  throw usageError({
    code: "unknown-column",
    message: wanted ? `${node.name} has no column ${wanted}.` : `${text} names no column.`,
    help: `${didYouMean(wanted ?? "", names)}Write ${node.name}.COLUMN; \`ingot table ${node.name}\` lists the columns.`,
  });
}

/** Says so where a model's columns cannot be told apart. */
async function guessIn(ws: Workspace, name: string): Promise<Diagnostic[]> {
  const node = ws.compiler.find(name);
  if (node?.kind !== "model" || loadMethodOf(node)?.kind === "ddl") return [];
  const queries = isProgram(node) ? undefined : nodesOf((await ws.compiler.model(name)).query).queries;
  const text = queries?.find((query) => query.kind === "opaque");
  if (queries && !text) return [];
  const message = `Each column of ${name} is taken to come from all that it reads. ${text?.reason.message ?? "It is a program."}`;
  const help = "The true lineage is a part of the one that is shown.";
  return [warning({ code: "unsupported-sql", message, help, span: text?.reason.span ?? node.span })];
}

export async function lineage(ws: Workspace, text: string, scope?: string): Promise<ColumnLineage> {
  const column = await columnNamed(ws, text, scope);
  const [upstream, after] = [await originsOfColumn(ws, column), await restingOn(ws, column)];
  const names = new Set([column, ...upstream, ...after.downstream].map(({ node }) => node));
  const guesses = await Promise.all([...names].map((name) => guessIn(ws, name)));
  return { column, upstream, ...after, diagnostics: [...after.diagnostics, ...guesses.flat()] };
}
