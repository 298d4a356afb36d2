/** The partitions of another tool's table. It keeps no record of them, so its rows are counted. */

import { scan, selectAll } from "../../core/ir/build.js";
import { traitsOf } from "../../core/maintain/table.js";
import { loadMethodOf } from "../../core/model/history.js";
import type { ProjectNode } from "../../core/model/project.js";
import { type Instant, partitionAt, partitionsIn } from "../../core/time.js";
import { canHoldTime, findNamed } from "../../core/types.js";
import type { Workspace } from "../workspace.js";

export interface Held {
  readonly start: Instant;
  readonly hasRows: boolean;
}

/** A microbatch model also lists the batches without rows since it began, which no later run fills. */
export async function partitionsHeld(ws: Workspace, node: ProjectNode): Promise<readonly Held[]> {
  if (node.kind !== "model" || node.body.kind !== "template" || !node.clock || traitsOf(node)?.stores !== "table")
    return [];
  const [backend, { grain }] = [await ws.backend(), node.clock];
  const { columns = [] } = (await backend.describe(node.table)) ?? {};
  const column = findNamed(columns, node.clock.column);
  if (!column || !canHoldTime(column.type)) return [];
  const clock = { column: column.name, grain };
  const { partitions } = await backend.fingerprint(selectAll(scan(node.table, columns)), { clock, countOnly: true });
  const starts = [...partitions.keys()].sort((a, b) => a - b);
  const [method, last] = [loadMethodOf(node), starts.at(-1)];
  const isBatched = method?.kind === "microbatch" && last !== undefined;
  const due = isBatched ? partitionsIn({ start: partitionAt(method.begin, grain).start, end: last }, grain) : [];
  return [...new Set([...starts, ...due])]
    .sort((a, b) => a - b)
    .map((start) => ({ start, hasRows: partitions.has(start) }));
}
