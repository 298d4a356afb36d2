/** Reading a table's log. */
import { usageError } from "../../core/diagnostic.js";
import { Pins } from "../pins.js";
import { disk } from "../storage/disk.js";
import { entryPath, logFolder, type Storage } from "../storage/storage.js";
import { checkReadable } from "./features.js";
import { storedFile, storedVector } from "./paths.js";
import type { Action, DataFile, Snapshot } from "./protocol.js";

/** A writer that died before its first commit leaves a log without entries. */
export const isTable = async (storage: Storage, folder: string): Promise<boolean> =>
  (await storage.namesIn(logFolder(folder))).some((name) => /^\d{20}\..*(json|parquet)$/.test(name));

export function checkFolder(folder: string): void {
  // delta-rs decodes such a path twice, and would read another folder's log.
  const [escaped] = /%[0-9a-f]{2}/i.exec(folder) ?? [];
  if (!escaped) return;
  throw usageError({
    code: "unsupported-location",
    message: `The path of a Delta table cannot hold ${escaped}, as ${folder} does.`,
    help: "Rename the folder. On a disk, a link to it from a path without a percent sign will do.",
  });
}

type ListedFile = Omit<DataFile, "partitionValues" | "tags"> & {
  readonly fileConstantValues?: Partial<Pick<DataFile, "partitionValues" | "tags">>;
};

/** The newest version, unless one is given. */
export async function loadSnapshot(storage: Storage, folder: string, version?: number): Promise<Snapshot> {
  const listed: Omit<Snapshot, "files"> & { files: ListedFile[] } = JSON.parse(await storage.snapshot(folder, version));
  const files = listed.files.map(({ fileConstantValues: constants, ...file }) => ({
    ...file,
    partitionValues: constants?.partitionValues ?? {},
    tags: constants?.tags,
  }));
  const snapshot = { ...listed, folder, storage, files };
  checkReadable(snapshot);
  return snapshot;
}

/** Tells a log entry from one of the same number in a table that was made anew. */
const identity = ({ storage, folder }: Snapshot, version: number): Promise<string | undefined> =>
  storage.stampOf(entryPath(folder, version));

/** The newest snapshot of each table. A log is replayed again only when it has changed. */
export class Snapshots {
  private readonly known = new Map<string, { readonly snapshot: Snapshot; readonly identity: string | undefined }>();
  /** By folder. */
  readonly pins = new Pins<Snapshot>();

  constructor(readonly storageAt: (folder: string) => Storage = () => disk) {}

  async newest(folder: string): Promise<Snapshot | undefined> {
    const [known, storage] = [this.known.get(folder), this.storageAt(folder)];
    if (known?.identity) {
      const { snapshot } = known;
      const [now, next] = [await identity(snapshot, snapshot.version), await identity(snapshot, snapshot.version + 1)];
      if (now === known.identity && !next) return snapshot;
    }
    return (await isTable(storage, folder)) ? this.remember(await loadSnapshot(storage, folder)) : undefined;
  }

  /** The version that queries read. */
  async current(folder: string): Promise<Snapshot | undefined> {
    return this.pins.get(folder) ?? this.newest(folder);
  }

  pin(snapshot: Snapshot): Snapshot {
    this.pins.set(snapshot.folder, snapshot);
    return snapshot;
  }

  async remember(snapshot: Snapshot): Promise<Snapshot> {
    const { folder, storage, version, files } = snapshot;
    this.known.set(folder, { snapshot, identity: await identity(snapshot, version) });
    storage.retain(folder, () =>
      files.flatMap((file) => [storedFile(folder, file), storedVector(folder, file.deletionVector) ?? []].flat()),
    );
    return snapshot;
  }
}

/** Undefined if the log does not hold that version. */
export async function actionsAt(storage: Storage, folder: string, version: number): Promise<Action[] | undefined> {
  const lines = (await storage.entry(folder, version))?.split("\n");
  return lines?.filter((line) => line.trim()).map((line) => JSON.parse(line));
}

/** Compaction and vacuuming keep a table's rows. A commit that has left the log may have done anything. */
export async function sameRowsSince({ folder, storage, version }: Snapshot, earlier: number): Promise<boolean> {
  for (let each = version; each > earlier; each--) {
    const actions = await actionsAt(storage, folder, each);
    if (!actions || actions.some(({ add, remove }) => (add ?? remove)?.dataChange)) return false;
  }
  return earlier <= version;
}
