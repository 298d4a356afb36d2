/** The compiler, as maintainers see it. */

import type { Compiler } from "../../compiler/compiled.js";
import { readingOf } from "../../compiler/files/views.js";
import { declaredColumns, loadedColumns } from "../../compiler/load-columns.js";
import type { Query, Scan } from "../../core/ir/nodes.js";
import { scansOf } from "../../core/ir/walk.js";
import { memoized } from "../../core/lazy.js";
import type { Buildable } from "../../core/maintain/maintainer.js";
import type { Compiled } from "../../core/maintain/situation.js";
import { followersOf, maintenanceOf, traitsOf } from "../../core/maintain/table.js";
import type { Workspace } from "../workspace.js";

/** What a query reads, with views seen through as they are when staleness is judged. */
async function scansBehind({ compiler }: Workspace, query: Query): Promise<Scan[]> {
  const behind = scansOf(query).map(async (scan) => {
    const node = compiler.find(scan.input);
    const isPlainView = node && traitsOf(node)?.stores === "view" && !node.clock;
    return isPlainView ? scansOf(await compiler.expanded(node.name)) : [scan];
  });
  return (await Promise.all(behind)).flat();
}

export const compiledOf = (ws: Workspace): Compiled => ({
  project: ws.project,
  startedAt: ws.startedAt,
  secrets: ws.secrets,
  sql: ws.sql,
  resolve: ws.resolve,
  model: ws.compiler.model,
  expanded: ws.compiler.expanded,
  analysis: ws.compiler.analysis,
  layout: ws.compiler.layout,
  find: ws.compiler.find,
  isFollowed: (name) => followersOf(ws.graph, ws.compiler.node, name).length > 0,
  scansBehind: (query) => scansBehind(ws, query),
  partials: async (model) => (await import("../../compiler/partials.js")).partialsOf(ws, model),
  declaredColumns: (model) => declaredColumns(ws, model),
  loadedColumns: (model) => loadedColumns(ws, model),
  seedRows: async (seed) => (await import("../../compiler/seeds/rows.js")).seedRows(ws, seed),
  fileReads: readingOf,
});

const prepared = new WeakMap<Compiler, (node: Buildable) => ReturnType<typeof maintenanceOf>>();

/** How the node is kept. Every command that says or does anything about that asks here. */
export function maintenance(ws: Workspace, node: Buildable): ReturnType<typeof maintenanceOf> {
  const prepare = prepared.get(ws.compiler) ?? memoized((each: Buildable) => maintenanceOf(compiledOf(ws), each));
  prepared.set(ws.compiler, prepare);
  return prepare(node);
}
