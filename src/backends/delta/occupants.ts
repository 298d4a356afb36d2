/** What stands under a name in the lake, and whether ingot made it. */

import { IngotError } from "../../core/diagnostic.js";
import { lazy } from "../../core/lazy.js";
import { type TableName, tableKey } from "../../core/relation.js";
import { markIn } from "../../dialects/spark/mark.js";
import type { Occupant } from "../backend.js";
import { identityOf } from "../delta-files/columns.js";
import { isTable, loadSnapshot } from "../delta-files/log.js";
import type { Snapshot } from "../delta-files/protocol.js";
import { isOutOfReach } from "../remote/retry.js";
import { severalAtOnce } from "../remote/several.js";
import type { Lake } from "./lake.js";
import type { Seal, State } from "./state.js";

/** For `catch`: a table or version that ingot cannot read. */
function ifUnreadable(error: unknown): undefined {
  if (error instanceof IngotError && !isOutOfReach(error)) return undefined;
  throw error;
}

/** It may have been written or altered since the seal was taken, but it has the id that it had then. */
async function isSameTable({ folder, storage, metadata }: Snapshot, { identity, version }: Seal): Promise<boolean> {
  if (identityOf(metadata) === identity) return true;
  const then = await loadSnapshot(storage, folder, version).catch(ifUnreadable);
  return then?.metadata.id === metadata.id && identityOf(then.metadata) === identity;
}

export async function occupantsOf(
  lake: Lake,
  state: State,
  names: readonly TableName[],
): Promise<Map<string, Occupant>> {
  const records = lazy(() => state.all());

  async function markOf(name: TableName, table: Snapshot): Promise<Occupant["mark"]> {
    const mark = markIn(table.metadata.configuration, name);
    if (mark) return mark;
    for (const { table: described, seal } of await records()) {
      if (described && seal && tableKey(described) === tableKey(name) && (await isSameTable(table, seal)))
        return { project: undefined };
    }
    return undefined;
  }

  async function occupantOf(name: TableName): Promise<Occupant | undefined> {
    const folder = await lake.folderOf(name);
    const view = await lake.viewIn(folder);
    if (await isTable(lake.storage, folder)) {
      // One table that ingot cannot read must not hide whose the others are.
      const table = await lake.snapshots.newest(folder).catch(ifUnreadable);
      const mark = table && (await markOf(name, table));
      if (!table || !mark) return { kind: "table", mark: undefined };
      if (!view) {
        state.watch(folder, { kind: "table", table });
        return { kind: "table", mark };
      }
    }
    // Only ingot writes views.
    if (view) return { kind: "view", mark: { project: view.project } };
    return (await lake.strayFile(folder)) === undefined ? undefined : { kind: "other", mark: undefined };
  }

  const found = await severalAtOnce(names, occupantOf);
  return new Map(names.flatMap((name, at) => (found[at] ? [[tableKey(name), found[at]]] : [])));
}
