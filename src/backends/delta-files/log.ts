/** Reading a table's log. */
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { usageError } from "../../core/diagnostic.js";
import { Pins } from "../pins.js";
import { withAddon } from "./addon.js";
import { checkReadable } from "./features.js";
import type { Action, DataFile, Snapshot } from "./protocol.js";

export const logFolder = (folder: string): string => join(folder, "_delta_log");
const entryPath = (folder: string, version: number): string =>
  join(logFolder(folder), `${String(version).padStart(20, "0")}.json`);

/** A writer that died before its first commit leaves a log without entries. */
export const isTable = (folder: string): boolean =>
  existsSync(logFolder(folder)) &&
  readdirSync(logFolder(folder)).some((name) => /^\d{20}\..*(json|parquet)$/.test(name));

export function checkLocal(path: string): void {
  const [, scheme] = /([a-z][a-z0-9+.-]+):\/\//i.exec(path) ?? [];
  if (!scheme) return;
  throw usageError({
    code: "unsupported-location",
    message: `Delta tables must be on a local path, not at a ${scheme}:// URL.`,
    help: "Mount or copy the folder and give its path, or use a spark target.",
  });
}

export function checkFolder(folder: string): void {
  checkLocal(folder);
  // delta-rs decodes such a path twice, and would read another folder's log.
  const [escaped] = /%[0-9a-f]{2}/i.exec(folder) ?? [];
  if (!escaped) return;
  throw usageError({
    code: "unsupported-location",
    message: `The path of a Delta table cannot hold ${escaped}, as ${folder} does.`,
    help: "Rename the folder, or link to it from a path without a percent sign.",
  });
}

type ListedFile = Omit<DataFile, "partitionValues" | "tags"> & {
  readonly fileConstantValues?: Partial<Pick<DataFile, "partitionValues" | "tags">>;
};

/** The newest version, unless one is given. */
export async function loadSnapshot(folder: string, version?: number): Promise<Snapshot> {
  const listed: Omit<Snapshot, "files"> & { files: ListedFile[] } = JSON.parse(
    await withAddon(folder, (addon) => addon.snapshot(folder, version)),
  );
  const files = listed.files.map(({ fileConstantValues: constants, ...file }) => ({
    ...file,
    partitionValues: constants?.partitionValues ?? {},
    tags: constants?.tags,
  }));
  const snapshot = { ...listed, folder, files };
  checkReadable(snapshot);
  return snapshot;
}

/** Tells a log entry from one of the same number in a table that was made anew. */
function identity(folder: string, version: number): string | undefined {
  const stats = statSync(entryPath(folder, version), { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.ino}:${stats.size}:${stats.mtimeNs}`;
}

/** The newest snapshot of each table. A log is replayed again only when it has changed. */
export class Snapshots {
  private readonly known = new Map<string, { readonly snapshot: Snapshot; readonly identity: string | undefined }>();
  /** By folder. */
  readonly pins = new Pins<Snapshot>();

  async newest(folder: string): Promise<Snapshot | undefined> {
    const known = this.known.get(folder);
    if (known?.identity) {
      const { version } = known.snapshot;
      if (known.identity === identity(folder, version) && !identity(folder, version + 1)) return known.snapshot;
    }
    return isTable(folder) ? this.remember(await loadSnapshot(folder)) : undefined;
  }

  /** The version that queries read. */
  async current(folder: string): Promise<Snapshot | undefined> {
    return this.pins.get(folder) ?? this.newest(folder);
  }

  pin(snapshot: Snapshot): Snapshot {
    this.pins.set(snapshot.folder, snapshot);
    return snapshot;
  }

  remember(snapshot: Snapshot): Snapshot {
    this.known.set(snapshot.folder, { snapshot, identity: identity(snapshot.folder, snapshot.version) });
    return snapshot;
  }
}

/** Undefined if the log does not hold that version. */
export async function actionsAt(folder: string, version: number): Promise<Action[] | undefined> {
  if (!existsSync(entryPath(folder, version))) return undefined;
  const lines = (await withAddon(folder, (addon) => addon.actions(folder, version)))?.split("\n");
  return lines?.filter((line) => line.trim()).map((line) => JSON.parse(line));
}

/** Compaction and vacuuming keep a table's rows. A commit that has left the log may have done anything. */
export async function sameRowsSince({ folder, version }: Snapshot, earlier: number): Promise<boolean> {
  for (let each = version; each > earlier; each--) {
    const actions = await actionsAt(folder, each);
    if (!actions || actions.some(({ add, remove }) => (add ?? remove)?.dataChange)) return false;
  }
  return earlier <= version;
}
