/** Deleting the data files that no recent version of a table needs. */
import { existsSync, realpathSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { IngotError, usageError } from "../../core/diagnostic.js";
import { withAddon } from "../delta-files/addon.js";
import { checkVacuumable } from "../delta-files/features.js";
import { isTable, loadSnapshot } from "../delta-files/log.js";
import { filePrefix } from "../delta-files/paths.js";
import type { Snapshot } from "../delta-files/protocol.js";
import { removeEmptyFolders, subfolders } from "../files/folders.js";
import { disk } from "../storage/disk.js";
import { logFolder } from "../storage/storage.js";
import { loggedFiles, neededFiles, type Outlined, retentionHours } from "./retention.js";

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
  readonly trimsLog: boolean;
}

/** At any depth, and behind links. */
async function tablesUnder(paths: readonly string[]): Promise<string[]> {
  const folders = new Set(paths.filter(existsSync).map((path) => realpathSync(path)));
  const tables: string[] = [];
  for (const folder of folders) {
    for (const name of subfolders(folder)) folders.add(realpathSync(join(folder, name)));
    if (await isTable(disk, folder)) tables.push(folder);
  }
  return tables;
}

/** The real paths of the files that any table in these folders needs. A shallow clone needs another table's. */
export async function filesInUse(
  folders: readonly string[],
  { retainHours }: Retention,
  outlined?: Outlined,
): Promise<Set<string>> {
  const inUse = new Set<string>();
  for (const folder of await tablesUnder(folders)) {
    const needed = await loadSnapshot(disk, folder)
      .then((table) => neededFiles(table, retainHours ?? retentionHours(table), outlined))
      .catch((error) => {
        if (!(error instanceof IngotError)) throw error;
        // Of a table that ingot cannot read, any file may be live.
        return loggedFiles(folder, outlined);
      });
    for (const path of needed) inUse.add(path);
  }
  return inUse;
}

function hoursToKeep(table: Snapshot, { retainHours, force }: Retention): number {
  const own = retentionHours(table);
  if (retainHours === undefined || retainHours >= own || force) return retainHours ?? own;
  throw usageError({
    code: "retention-too-short",
    message: `The table at ${table.folder} keeps old files for ${own} hours, for queries and writes that are still running.`,
    help: "If nothing else is reading or writing the lake, add --force.",
  });
}

/** No link leads to the file, and no other table's folder holds it. */
function liesIn(folder: string, path: string): boolean {
  if (!existsSync(path) || realpathSync(path) !== path) return false;
  for (let parent = dirname(path); parent !== folder; parent = dirname(parent))
    if (existsSync(logFolder(parent))) return false;
  return true;
}

/** `shared` is what `filesInUse` gave for the whole lake. Without it, the table is taken to stand alone. */
export async function planVacuum(
  table: Snapshot,
  retention: Retention,
  shared?: ReadonlySet<string>,
): Promise<Removal> {
  checkVacuumable(table);
  const [folder, hours] = [realpathSync(table.folder), hoursToKeep(table, retention)];
  // delta-rs lists each old file whose name, as spelled, is not that of a live data file.
  const old = await withAddon(table.folder, (addon) => addon.expiredFiles(table.folder, hours, true));
  const inUse = shared ?? (await filesInUse([folder], retention));
  const logged = new Set(old.length === 0 ? [] : loggedFiles(folder));
  const paths = [...new Set(old)]
    .map((name) => join(folder, name))
    .filter((path) => logged.has(path) || (basename(path).startsWith(filePrefix) && path.endsWith(".parquet")))
    .filter((path) => liesIn(folder, path) && !inUse.has(path));
  // delta-rs would take 30 days for a period that is spelled in another way.
  const logPeriod = table.metadata.configuration["delta.logRetentionDuration"];
  const trimsLog = logPeriod === undefined || /^interval \d+ (second|minute|hour|day|week)s?$/.test(logPeriod);
  return { folder: table.folder, paths, bytes: paths.reduce((sum, path) => sum + statSync(path).size, 0), trimsLog };
}

/** Makes no commit, so the table's version stays what it was. */
export function carryOut({ folder, paths, trimsLog }: Removal): Promise<void> {
  return withAddon(folder, async (addon) => {
    for (const path of paths) await rm(path, { force: true });
    for (const name of subfolders(folder).filter((each) => each.includes("=")))
      await removeEmptyFolders(join(folder, name));
    if (trimsLog) await addon.trimLog(folder);
  });
}
