/** Columns such as `now() AS loaded_at` differ on every run, so two runs are compared without them. */

import { lineageOf, valuesOf } from "../../../core/algebra/lineage.js";
import { IngotError } from "../../../core/diagnostic.js";
import { conform, outputsOf } from "../../../core/ir/build.js";
import type { Expr, Query } from "../../../core/ir/nodes.js";
import { scansOf } from "../../../core/ir/walk.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import type { Model } from "../../../core/model/project.js";
import { sameName } from "../../../core/types.js";
import type { Workspace } from "../../workspace.js";

/** A template can also write the time or the id of its run into a literal. */
const isVolatile = (expr: Expr, stamps: readonly string[]): boolean =>
  expr.kind === "literal"
    ? stamps.some((stamp) => expr.value?.includes(stamp))
    : expr.kind === "call" && expr.volatile === true;

export interface Unsteady {
  readonly columns: readonly string[];
  /** Which rows there are depends on chance or on the time of the run, so nothing can be compared. */
  readonly rows: boolean;
}

/** Another tool's views and tables are made anew on every run, so a reader's old rows hold their old values. */
async function inheritedFrom(ws: Workspace, input: string): Promise<readonly string[]> {
  const node = ws.compiler.find(input);
  const isRemade = node?.kind === "model" && node.body.kind === "template" && !maintainerOf(node).accumulates;
  return isRemade ? (await unsteadyOf(ws, node)).columns : [];
}

async function findUnsteady(ws: Workspace, model: Model): Promise<Unsteady> {
  // Another tool's SQL may bind only while its hooks run.
  const query = await ws.compiler.expanded(model.name).catch((error: unknown) => {
    if (error instanceof IngotError && model.body.kind === "template") return undefined;
    throw error;
  });
  const declared = model.assumptions.plausibleColumns;
  if (!query) return { columns: declared, rows: false };
  const { nodes, ownerOf, originsOf } = lineageOf(query);
  const volatile = new Set(nodes.exprs.filter((expr) => isVolatile(expr, ws.project.runStamps ?? [])));
  const inherited = new Map<string, readonly string[]>();
  for (const { input } of scansOf(query))
    if (input !== model.name) inherited.set(input, await inheritedFrom(ws, input));
  if (volatile.size === 0 && [...inherited.values()].flat().length === 0) return { columns: declared, rows: false };

  const isUnsteady = (origin: Expr): boolean => {
    if (origin.kind !== "column") return volatile.has(origin);
    const owner = ownerOf(origin.column);
    return owner?.kind === "scan" && inherited.get(owner.input)?.includes(origin.column.name) === true;
  };
  const behind = outputsOf(query).map(({ name }, at) => ({
    name,
    causes: originsOf(valuesOf(query, at)).filter(isUnsteady),
  }));
  const shown = new Set(behind.flatMap(({ causes }) => causes));
  const columns = behind.filter(({ causes }) => causes.length > 0).map(({ name }) => name);
  const hidden = [...volatile].some((expr) => !shown.has(expr));
  return { columns: [...new Set([...declared, ...columns])], rows: hidden || columns.length === behind.length };
}

const found = new WeakMap<Model, Promise<Unsteady>>();

export function unsteadyOf(ws: Workspace, model: Model): Promise<Unsteady> {
  const result = found.get(model) ?? findUnsteady(ws, model);
  found.set(model, result);
  return result;
}

export const without = (query: Query, names: readonly string[]): Query =>
  names.length === 0
    ? query
    : conform(
        query,
        outputsOf(query).filter((column) => !names.some((name) => sameName(name, column.name))),
      );

export async function steadyColumns(ws: Workspace, model: Model): Promise<(rows: Query) => Query> {
  const { columns } = await unsteadyOf(ws, model);
  return (rows) => without(rows, columns);
}
