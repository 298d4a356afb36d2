/** The target's records, and those of built tables as far as the tables still bear them out. */
import type { Backend, Reader, StoredRecord, Transaction } from "../../backends/backend.js";
import { failure, hasCode, type IngotError, present } from "../../core/diagnostic.js";
import type { Fingerprints } from "../../core/fingerprint.js";
import { storedAlike } from "../../core/held-types.js";
import { scan, selectAll } from "../../core/ir/build.js";
import type { StoredState } from "../../core/maintain/situation.js";
import type { Abilities } from "../../core/model/abilities.js";
import { fitsClock } from "../../core/model/clock.js";
import type { TableName } from "../../core/relation.js";
import { contentOf, noContent } from "../../core/state/content.js";
import type { Opened, Parted } from "../../core/state/document.js";
import { Part, readDocument, writeDocument } from "../../core/state/document.js";
import { stateKey } from "../../core/state/keys.js";
import type { Found, StateJson, TableState } from "../../core/state/table.js";
import { blankState, decodeState, encodeState, partsOf, reconcile, sameClock } from "../../core/state/table.js";
import type { Clock, Window } from "../../core/time.js";
import type { Field } from "../../core/types.js";
import { findNamed } from "../../core/types.js";

/** Of all its rows, or of those in some windows. */
export function fingerprintTable(
  reader: Pick<Reader, "fingerprint">,
  table: TableName,
  { columns, clock }: Pick<TableState, "columns" | "clock">,
  within?: readonly Window[],
): Promise<Fingerprints> {
  return reader.fingerprint(selectAll(scan(table, columns, { clock, within })), { clock });
}

/** By digest: a part that is stored with its head, or null for one that has a row of its own. */
interface WithParts {
  readonly parts?: Readonly<Record<string, unknown>>;
}

const partKey = (key: string, digest: string): string => `${key}#${digest}`;

const lostPart = (key: string): IngotError =>
  failure({
    code: "damaged-state",
    message: `The record ${key} is missing from the target's state.`,
    help: "If another run was writing, try again. Otherwise pass --rescan, which does without it.",
  });

export class StateStore implements StoredState {
  private readonly records = new Map<string, Promise<StoredRecord | undefined>>();
  private readonly states = new Map<string, Promise<(Found & Pick<StateJson, "hashName">) | undefined>>();
  /** By key: the parts that have rows, once this run has put the record. */
  private readonly rows = new Map<string, ReadonlySet<string>>();

  constructor(
    private readonly backend: Backend,
    private readonly abilities: Abilities,
    private readonly rescan: boolean,
  ) {}

  /** Reads these records in one request, since on Spark each costs seconds. */
  prefetch(keys: readonly string[]): void {
    const wanted = [...new Set(keys)].filter((key) => !this.records.has(key));
    if (wanted.length === 0) return;
    const all = this.backend.readState(wanted);
    for (const key of wanted) {
      const record = all.then((found) => found.get(key));
      // Whoever asks for the record hears of the failure.
      record.catch(() => {});
      this.records.set(key, record);
    }
  }

  /** As it was when it was first asked for. */
  async record(key: string): Promise<StoredRecord | undefined> {
    this.prefetch([key]);
    return this.records.get(key);
  }

  /** Goes on as if this had been stored, with the table as it says. */
  presume(key: string, document: string | undefined, state?: TableState): void {
    this.records.set(key, Promise.resolve(document === undefined ? undefined : { document, intact: true }));
    this.states.set(
      key,
      Promise.resolve(state && { ...state, repaired: false, hashName: this.backend.traits.hashName }),
    );
  }

  /** After a failure, which may have committed some of what was put. */
  reread(isDoubtful: (key: string) => boolean): void {
    for (const known of [this.records, this.states, this.rows])
      for (const key of known.keys()) if (isDoubtful(key)) known.delete(key);
  }

  /** With its parts unread, unless `whole`. */
  async open<Head>(key: string, whole = false): Promise<Opened<Head> | undefined> {
    const record = await this.record(key);
    if (!record) return undefined;
    const head = readDocument<Head & WithParts>(record.document);
    const parts = new Map(
      Object.entries(head.parts ?? {}).map(([name, json]) => [
        name,
        json === null ? Part.unread(name, partKey(key, name)) : Part.of(json, name),
      ]),
    );
    try {
      if (whole || this.rescan) await this.read([...parts.values()]);
    } catch (error) {
      if (this.rescan && hasCode(error, "damaged-state")) return undefined;
      throw error;
    }
    return { head, part: <Json>(name: string) => present(parts.get(name), "part") as Part<Json> };
  }

  async read(parts: readonly Part[]): Promise<void> {
    const unread = parts.flatMap((part) => (part.isRead ? [] : { part, key: present(part.key, "key") }));
    if (unread.length === 0) return;
    const found = await this.backend.readState(unread.map(({ key }) => key));
    for (const { part, key } of unread) {
      const record = found.get(key);
      if (!record) throw lostPart(key);
      part.fill(record.document);
    }
  }

  recorded(table: TableName): Promise<(Found & Pick<StateJson, "hashName">) | undefined> {
    const key = stateKey(table);
    const state =
      this.states.get(key) ??
      this.open<StateJson>(key).then((opened) => opened && { ...decodeState(opened), hashName: opened.head.hashName });
    this.states.set(key, state);
    return state;
  }

  /** What is `recorded`, with the provenances of all its partitions read. */
  async recordedWithProvenances(table: TableName): Promise<TableState | undefined> {
    const state = await this.recorded(table);
    await this.read(state?.partitions.partsIn() ?? []);
    return state;
  }

  async find(table: TableName, clock: Clock | undefined, expected: readonly Field[]): Promise<Found | undefined> {
    const [record, state] = [await this.record(stateKey(table)), await this.recorded(table)];
    const comparable = state?.hashName === this.backend.traits.hashName ? state : undefined;
    const trusted = record?.intact && (!this.rescan || state?.kind === "view");
    if (comparable && trusted && sameClock(comparable.clock, clock)) return comparable;

    const info = await this.backend.describe(table);
    if (!info) return undefined;
    const columns = info.columns.map((column) => this.asWritten(column, [...(state?.columns ?? []), ...expected]));
    if (info.kind === "view") return blankState("view", columns);
    const clockType = clock && findNamed(columns, clock.column)?.type;
    const blank = blankState("table", columns, clockType && fitsClock(clockType, clock) ? clock : undefined);
    const content = contentOf(await fingerprintTable(this.backend, table, blank), blank.clock);
    if (state) await this.read(partsOf(state));
    return reconcile(comparable ?? (state && { ...state, content: noContent, whole: undefined }), {
      ...blank,
      content,
    });
  }

  /** Delta stores HUGEINT as a DECIMAL, and JSON as text. */
  private asWritten(column: Field, candidates: readonly Field[]): Field {
    if (this.abilities.isDatabase) return column;
    return candidates.find(({ name, type }) => name === column.name && storedAlike(type, column.type)) ?? column;
  }

  /** Whether `put` would change what is stored. */
  async differs(key: string, { head }: Parted): Promise<boolean> {
    const stored: WithParts | undefined = JSON.parse((await this.record(key))?.document ?? "{}");
    return JSON.stringify({ ...stored, parts: undefined }) !== writeDocument(head);
  }

  /** Writes the head, and the parts that are new. Undefined removes a record of any kind. */
  async put(
    transaction: Pick<Transaction, "putState">,
    key: string,
    record: Parted | undefined,
    table?: TableName,
  ): Promise<void> {
    const before = await this.rowsOf(key);
    const series = record?.series ?? [];
    const added = series.flat().filter((part) => !before.has(part.digest));
    await this.read(added);
    const inline = new Set(series.flatMap((parts) => parts.slice(-1)).filter((part) => added.includes(part)));
    const parts = Object.fromEntries(series.flat().map((part) => [part.digest, inline.has(part) ? part.json : null]));
    const rows = new Set(Object.keys(parts).filter((name) => parts[name] === null));
    // In this order, a head never names a part that is not there.
    for (const part of added.filter(({ digest }) => rows.has(digest)))
      await transaction.putState(partKey(key, part.digest), { document: JSON.stringify(part.json) }, { isPart: true });
    await transaction.putState(key, record && { document: writeDocument({ ...record.head, parts }), table });
    for (const name of before)
      if (!rows.has(name)) await transaction.putState(partKey(key, name), undefined, { isPart: true });
    this.rows.set(key, rows);
  }

  putTable(transaction: Pick<Transaction, "putState">, table: TableName, state: TableState): Promise<void> {
    return this.put(transaction, stateKey(table), encodeState(state, this.backend.traits.hashName), table);
  }

  private async rowsOf(key: string): Promise<ReadonlySet<string>> {
    const known = this.rows.get(key);
    if (known) return known;
    const { parts = {} }: WithParts = JSON.parse((await this.record(key))?.document ?? "{}");
    return new Set(Object.keys(parts).filter((name) => parts[name] === null));
  }
}
