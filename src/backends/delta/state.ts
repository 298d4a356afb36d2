/**
 * The engine's records, a file each under `_ingot/state`. A record cannot be in a table's commit, so it is written
 * first as a pledge that names that commit: it counts from the moment that the commit is in the log.
 */
import { digest } from "../../core/fingerprint.js";
import type { TableName } from "../../core/relation.js";
import type { StateRecord, StoredRecord } from "../backend.js";
import { identityOf } from "../delta-files/columns.js";
import { actionsAt, sameRowsSince } from "../delta-files/log.js";
import { severalAtOnce } from "../remote/several.js";
import { under } from "../storage/storage.js";
import { conflict } from "./commit.js";
import { readDocument, writeDocument } from "./documents.js";
import type { Entry, Lake } from "./lake.js";

/** Names the version of a table or view that a record describes. */
export interface Seal {
  readonly identity: string;
  readonly version: number;
}

export interface SealedRecord extends StateRecord {
  readonly seal?: Seal | undefined;
}

export interface CommitName {
  readonly table: TableName;
  readonly version: number;
  readonly txnId: string;
}

interface StateFile {
  readonly key: string;
  readonly record?: SealedRecord | undefined;
  /** Replaces `record` if the commit landed. */
  readonly pledge?: CommitName & { readonly record?: SealedRecord | undefined };
}

export function sealOf(entry: Entry): Seal {
  if (entry.kind === "view") return { identity: entry.view.id, version: 0 };
  const { metadata, version } = entry.table;
  return { identity: identityOf(metadata), version };
}

const holds = async (seal: Seal | undefined, entry: Entry | undefined): Promise<boolean> =>
  entry !== undefined &&
  seal?.identity === sealOf(entry).identity &&
  (entry.kind === "view" || sameRowsSince(entry.table, seal.version));

export class State {
  /** By folder: each table as the engine last knew it, from reading its record or from writing it. */
  private readonly known = new Map<string, Seal>();

  constructor(private readonly lake: Lake) {}

  async read(keys: readonly string[]): Promise<Map<string, StoredRecord>> {
    const found = await severalAtOnce(keys, async (key): Promise<[string, StoredRecord][]> => {
      const record = await this.recordAt(this.pathOf(key));
      if (!record) return [];
      const { document, table, seal } = record;
      const entry = table && (await this.lake.find(table));
      if (table) this.note(await this.lake.folderOf(table), entry);
      return [[key, { document, table, intact: !table || (await holds(seal, entry)) }]];
    });
    return new Map(found.flat());
  }

  /** For a table that the engine is about to look at, though it may have no record. */
  watch(folder: string, entry: Entry): void {
    if (!this.known.has(folder)) this.note(folder, entry);
  }

  /** Every record, under any key. */
  async all(): Promise<SealedRecord[]> {
    const paths = (await this.lake.storage.filesUnder(this.folder())).filter((path) => path.endsWith(".json"));
    const records = await severalAtOnce(paths, (path) => this.recordAt(path));
    return records.filter((record) => record !== undefined);
  }

  note(folder: string, entry: Entry | undefined): void {
    if (entry) this.known.set(folder, sealOf(entry));
    else this.known.delete(folder);
  }

  /** The next run reads the records again. */
  forget(): void {
    this.known.clear();
  }

  /** The entry is a later version of the table than the engine knows. */
  isAhead(folder: string, entry: Entry | undefined): boolean {
    return entry?.kind === "table" && entry.table.version > (this.known.get(folder)?.version ?? Infinity);
  }

  /** The lock keeps out only ingot. A change by anyone else during a run must not be sealed in as the run's own. */
  async checkUndisturbed(folder: string, entry: Entry | undefined): Promise<void> {
    const seal = this.known.get(folder);
    if (seal && entry && !(await holds(seal, entry))) throw conflict(folder);
  }

  async pledge(key: string, record: SealedRecord | undefined, commit: CommitName): Promise<void> {
    const file: StateFile = { key, record: await this.recordAt(this.pathOf(key)), pledge: { ...commit, record } };
    await writeDocument(this.lake.storage, this.pathOf(key), file);
  }

  async put(key: string, record: SealedRecord | undefined): Promise<void> {
    await (record
      ? writeDocument(this.lake.storage, this.pathOf(key), { key, record } satisfies StateFile)
      : this.lake.storage.remove([this.pathOf(key)]));
  }

  private async recordAt(path: string): Promise<SealedRecord | undefined> {
    const { record, pledge } = (await readDocument<StateFile>(this.lake.storage, path)) ?? {};
    if (!pledge) return record;
    const actions = await actionsAt(this.lake.storage, await this.lake.folderOf(pledge.table), pledge.version);
    return actions?.some(({ commitInfo }) => commitInfo?.txnId === pledge.txnId) ? pledge.record : record;
  }

  private folder(): string {
    return under(this.lake.root, "_ingot", "state");
  }

  private pathOf(key: string): string {
    return under(this.folder(), `${digest(key)}.json`);
  }
}
