/** Deleting the data files that no recent version of a table needs. */
import { existsSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { usageError } from "../../core/diagnostic.js";
import { withAddon } from "./addon.js";
import { removeEmptyFolders, subfolders } from "./disk.js";
import { checkVacuumable } from "./features.js";
import type { Snapshot } from "./protocol.js";
import { pathOnDisk } from "./scan.js";

export interface Retention {
  /** The table's own `delta.deletedFileRetentionDuration` when absent: a week, unless it says otherwise. */
  readonly retainHours?: number | undefined;
  /** Allows less than the table's own retention. */
  readonly force: boolean;
}

export interface Removal {
  readonly folder: string;
  readonly paths: readonly string[];
  readonly bytes: number;
}

function expiredFiles(folder: string, { retainHours, force }: Retention): Promise<string[]> {
  const explain = (error: Error): never => {
    const [, minimum] =
      /minimum retention for vacuum is configured to be greater than (\d+) hours/.exec(error.message) ?? [];
    if (minimum === undefined) throw error;
    throw usageError({
      code: "retention-too-short",
      message: `The table at ${folder} keeps old files for ${minimum} hours, for queries and writes that are still running.`,
      help: "If nothing else is reading or writing the lake, add --force.",
    });
  };
  return withAddon(folder, (addon) => addon.expiredFiles(folder, retainHours, force).catch(explain));
}

export async function planVacuum(table: Snapshot, retention: Retention): Promise<Removal> {
  checkVacuumable(table);
  const { folder } = table;
  const active = new Set(table.files.map((file) => pathOnDisk(folder, file)));
  // delta-rs names every file that the log does not. Notes and the like are not ours to delete.
  const unused = (await expiredFiles(folder, retention))
    .filter((name) => /\.parquet$|deletion_vector_[^/]*\.bin$/.test(name))
    .map((name) => join(folder, name));
  const paths = [...new Set(unused)].filter((path) => !active.has(path) && existsSync(path));
  return { folder, paths, bytes: paths.reduce((sum, path) => sum + statSync(path).size, 0) };
}

/** Makes no commit, so the table's version stays what it was. */
export function carryOut({ folder, paths }: Removal): Promise<void> {
  return withAddon(folder, async (addon) => {
    for (const path of paths) await rm(path, { force: true });
    for (const name of subfolders(folder).filter((each) => each.includes("=")))
      await removeEmptyFolders(join(folder, name));
    await addon.trimLog(folder);
  });
}
