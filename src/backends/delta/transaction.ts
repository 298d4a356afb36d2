/** Writes make files and wait. When the work is done, each table gets one commit, and the state follows the last. */
import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import { present } from "../../core/diagnostic.js";
import { scan, selectAll } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import type { Layout, Write } from "../../core/plan/write.js";
import type { TableName } from "../../core/relation.js";
import type { StateRecord } from "../backend.js";
import { checkWritable } from "../delta-files/features.js";
import { filePrefix } from "../delta-files/paths.js";
import type { Snapshot } from "../delta-files/protocol.js";
import { severalAtOnce } from "../remote/several.js";
import { checkpointIfDue, commit, conflict } from "./commit.js";
import { type Entry, infoOf, type Lake, type Lookup, missingTable } from "./lake.js";
import { layoutOf, marked } from "./layout.js";
import { type SealedRecord, type State, sealOf } from "./state.js";
import { viewOf } from "./views.js";
import { changeTable, createTable, type Writer } from "./writes.js";

/** A name that the transaction has used. */
interface Slot {
  readonly name: TableName;
  readonly folder: string;
  /** What it first found there. All its reads see that version, and its commit must be the next. */
  readonly found: Entry | undefined;
  now: Entry | undefined;
  /** The table in the log, which a view may hide. Set once the transaction starts to write files. */
  logged?: { readonly table: Snapshot | undefined };
  /** It was dropped or defined anew. */
  replaced?: boolean;
  /** A query has read what it found. */
  read?: boolean;
}

export class Changes {
  private readonly id = randomUUID();
  private readonly batch = this.id.slice(-12);
  private readonly slots = new Map<string, Slot>();
  private readonly records = new Map<string, StateRecord | undefined>();
  /** Folders where a commit has landed, or may have. */
  private readonly committed = new Set<string>();

  constructor(
    private readonly lake: Lake,
    private readonly state: State,
    private readonly project: string | undefined,
  ) {}

  readonly find: Lookup = async (name) => (await this.slot(name)).now;

  /** For a query, whose rows may go into a write. */
  readonly findRows: Lookup = async (name) => {
    const slot = await this.slot(name);
    if (slot.now === slot.found) slot.read = true;
    return slot.now;
  };

  /** The names used so far, among them those of tables that are not in the lake yet. */
  names(): TableName[] {
    return [...this.slots.values()].map(({ name }) => name);
  }

  async write(write: Write, tools: Omit<Writer, "batch">): Promise<void> {
    const writer = { ...tools, batch: this.batch };
    const slot = await this.slot(write.table);
    switch (write.kind) {
      case "drop":
        return this.replace(slot, undefined);
      case "view":
        await this.lake.checkVacant(slot.folder);
        await writer.session.columns(await writer.print(write.query, writer.session));
        return this.replace(slot, { kind: "view", view: viewOf(write.query, this.project) });
      case "replace-table":
        return this.create(slot, writer, write.query, write.layout);
      case "swap": {
        const from = await this.slot(write.from);
        if (from.now?.kind !== "table") throw missingTable(write.from);
        await this.create(
          slot,
          writer,
          selectAll(scan(write.from, infoOf(from.now).columns)),
          layoutOf(from.now.table.metadata),
        );
        return this.replace(from, undefined);
      }
      default:
        if (slot.now?.kind !== "table") throw missingTable(write.table);
        await this.startWriting(slot);
        slot.now = { kind: "table", table: await changeTable(writer, slot.now.table, write) };
    }
  }

  async putState(key: string, record: StateRecord | undefined): Promise<void> {
    if (record?.table) await this.slot(record.table);
    this.records.set(key, record);
  }

  async commit(): Promise<void> {
    const changed = [...this.slots.values()].filter((slot) => slot.now !== slot.found);
    const described = await Promise.all(
      [...this.records.values()].flatMap((record) => (record?.table ? this.slot(record.table) : [])),
    );
    const inputs = [...this.slots.values()].filter(
      ({ read, folder, found }) => read && changed.length > 0 && this.state.isAhead(folder, found),
    );
    for (const slot of new Set([...changed, ...described, ...inputs])) {
      if (slot.read || !slot.replaced) await this.state.checkUndisturbed(slot.folder, slot.found);
    }

    const commits = changed.flatMap((slot) => {
      if (slot.now?.kind !== "table") return [];
      const table = { ...slot.now.table, version: (slot.logged?.table?.version ?? -1) + 1 };
      slot.now = { kind: "table", table };
      return [{ slot, table }];
    });
    const records = await this.sealedRecords();
    const last = commits.at(-1);
    if (last) {
      const name = { table: last.slot.name, version: last.table.version, txnId: this.id };
      await severalAtOnce([...records], ([key, record]) => this.state.pledge(key, record, name));
    }
    for (const { slot, table } of commits) await this.commitTable(slot, table);
    for (const { folder, now } of changed) {
      if (now?.kind === "view") await this.lake.putView(folder, now.view);
      if (!now) await this.lake.drop(folder);
      this.state.note(folder, now);
      this.lake.snapshots.pins.set(folder, undefined);
    }
    // Pledged records count already. Others go in order, since a part must be there before the record that lists it.
    if (last) await severalAtOnce([...records], ([key, record]) => this.state.put(key, record));
    else for (const [key, record] of records) await this.state.put(key, record);
    for (const { table } of commits) await checkpointIfDue(table);
  }

  /** Removes the files that no commit took. Any that stay behind are harmless, and `ingot vacuum` finds them. */
  async abandon(): Promise<void> {
    for (const { folder, logged } of this.slots.values()) {
      if (!logged || this.committed.has(folder)) continue;
      const { storage } = this.lake;
      const all = await storage.filesUnder(folder);
      await storage.remove(all.filter((path) => basename(path).startsWith(`${filePrefix}${this.batch}-`)));
      if (!logged.table) await storage.removeEmptyFolders(folder);
    }
  }

  private async slot(name: TableName): Promise<Slot> {
    const folder = await this.lake.folderOf(name);
    if (!this.slots.has(folder)) {
      const found = await this.lake.find(name);
      if (!this.slots.has(folder)) this.slots.set(folder, { name, folder, found, now: found });
    }
    return present(this.slots.get(folder));
  }

  private replace(slot: Slot, entry: Entry | undefined): void {
    slot.now = entry;
    slot.replaced = true;
  }

  private async startWriting(slot: Slot): Promise<Snapshot | undefined> {
    if (slot.logged) return slot.logged.table;
    const { found, folder } = slot;
    const table = found?.kind === "view" ? await this.lake.snapshots.newest(folder) : found?.table;
    if (table) checkWritable(table);
    else await this.lake.checkVacant(folder);
    slot.logged = { table };
    return table;
  }

  private async create(slot: Slot, writer: Writer, query: Query, layout: Layout | undefined): Promise<void> {
    const place = { folder: slot.folder, storage: this.lake.storage };
    const table = await createTable(writer, place, await this.startWriting(slot), query, layout);
    this.replace(slot, { kind: "table", table: marked(table, slot.name, this.project) });
  }

  private async sealedRecords(): Promise<Map<string, SealedRecord | undefined>> {
    const sealed = new Map<string, SealedRecord | undefined>();
    for (const [key, record] of this.records) {
      const entry = record?.table && (await this.find(record.table));
      sealed.set(key, record && { ...record, seal: entry && sealOf(entry) });
    }
    return sealed;
  }

  private async commitTable({ folder, logged, found }: Slot, table: Snapshot): Promise<void> {
    this.committed.add(folder);
    if (!(await commit(logged?.table, table, this.id))) {
      this.committed.delete(folder);
      throw conflict(folder);
    }
    await this.lake.snapshots.remember(table);
    if (found?.kind === "view") await this.lake.removeView(folder);
  }
}
