/**
 * The engine's records, in `_ingot.state`. One that describes a table is stored with a seal: a token that is also in
 * the table's comment, which replacing the table loses, a hash of its definition, its row count, and a stamp of its storage.
 * An unmarked table has no token, and its definition is read when the seal is closed.
 */

import { randomBytes } from "node:crypto";
import { failure } from "../../core/diagnostic.js";
import { quoteTable, quoteText } from "../../core/quote.js";
import { type TableName, tableKey, tableName } from "../../core/relation.js";
import { STATE_FORMAT } from "../../core/state/document.js";
import type { Occupant, StateRecord, StoredRecord } from "../backend.js";
import { onlySession, type Session } from "../embedded/session.js";
import { type Catalog, type Entry, type Lookup, tokenIn, UNREAD } from "./catalog.js";
import type { CatalogCache, CatalogChanges } from "./catalog-cache.js";
import { SEPARATOR, type Stamps } from "./stamps.js";
import { askEach } from "./storage.js";

export const stateTable = tableName("_ingot", "state");

// No primary key: its index would make transactions on different keys conflict.
// No compression: DuckDB would unpack every document to read one, and pack them all again at each checkpoint.
export const createStateTable = (catalog: Catalog): string =>
  `CREATE TABLE IF NOT EXISTS ${catalog.quote(stateTable)} (key VARCHAR NOT NULL, format INTEGER NOT NULL,
   document VARCHAR NOT NULL USING COMPRESSION uncompressed,
   table_catalog VARCHAR, table_schema VARCHAR, table_name VARCHAR, seal VARCHAR)`;

const inList = (column: string): string => `${column} IN (SELECT unnest(from_json($1, '["VARCHAR"]')))`;

async function sealsOf(session: Session, entries: readonly Entry[]): Promise<Map<Entry, string>> {
  const tables = entries.filter(({ kind }) => kind === "table");
  const answers = await askEach(
    session,
    tables.map(({ table }) => table),
    (table) => `count(*)::VARCHAR FROM ${quoteTable(table)}`,
  );
  const counts = new Map(tables.map((entry, at) => [entry, answers[at]?.[0]]));
  // A view cannot be altered, only replaced, which loses its token.
  const definitionOf = ({ kind, comment, definition }: Entry): string =>
    kind === "view" && tokenIn(comment) ? "" : definition;
  return new Map(
    entries.map((entry) => [entry, [tokenIn(entry.comment), definitionOf(entry), counts.get(entry)].join(":")]),
  );
}

const isUnmarked = (seal: string): boolean => seal.startsWith(":");

const lacksDefinition = (seal: string): boolean => !isUnmarked(seal) && seal.split(":")[1] === UNREAD;

/** A seal without its stamp, and with the definition that was read after its commit. */
function completed(seal: string, cache: CatalogCache): string {
  const [token = "", definition, count] = seal.split(SEPARATOR)[0]?.split(":") ?? [];
  return [token, lacksDefinition(seal) ? cache.definitionOf(token) : definition, count].join(":");
}

export async function readState(
  session: Session,
  cache: CatalogCache,
  stamps: Stamps,
  keys: readonly string[],
): Promise<Map<string, StoredRecord>> {
  const { catalog } = cache;
  const lookup = cache.on(session);
  if (keys.length === 0 || !(await lookup.entry(stateTable))) return new Map();
  const rows = await session.texts(
    `SELECT key, format::VARCHAR, document, table_catalog, table_schema, table_name, seal
     FROM ${catalog.quote(stateTable)} WHERE ${inList("key")}`,
    [JSON.stringify(keys)],
  );
  const records = rows.map(([key, version, document, database, schema, name, seal]) => {
    if (Number(version) > STATE_FORMAT) {
      throw failure({
        code: "newer-state",
        message: `This database was written by a newer ingot (state format ${version}; this one reads ${STATE_FORMAT}).`,
        help: "Upgrade ingot.",
      });
    }
    const table =
      schema && name ? { ...tableName(schema, name), ...(database ? { catalog: database } : {}) } : undefined;
    return { key: key ?? "", document: document ?? "", table, seal };
  });
  if (records.some(({ seal }) => seal && lacksDefinition(seal))) await cache.readDefinitions();
  const entries = await lookup.find(records.flatMap(({ table }) => table ?? []));
  const seals = await sealsOf(
    session,
    [...entries.values()].filter(({ comment, definition }) => tokenIn(comment) || definition !== UNREAD),
  );
  const matching = records.flatMap(({ key, table, seal }) => {
    const entry = table && entries.get(catalog.key(table));
    return entry && seal && seals.get(entry) === completed(seal, cache) ? { key, table, seal, kind: entry.kind } : [];
  });
  const unchanged = await stamps.unchanged(
    session,
    matching.filter(({ kind }) => kind === "table"),
  );
  const intact = new Set([...unchanged, ...matching.flatMap(({ key, kind }) => (kind === "view" ? key : []))]);
  return new Map(
    records.map(({ key, document, table }) => [key, { document, table, intact: !table || intact.has(key) }]),
  );
}

/** Completes the seals of this process. Call it last. */
export async function closeSeals(session: Session, cache: CatalogCache, stamps: Stamps): Promise<void> {
  await cache.readDefinitions(onlySession(session));
  const update = `UPDATE ${cache.catalog.quote(stateTable)} SET seal = r[3]
    FROM unnest(from_json($1, '[["VARCHAR"]]')) AS _(r) WHERE key = r[1] AND seal = r[2]`;
  await stamps.finish(session, (stamped) => {
    const rows = stamped.map(({ key, seal, stamp, definition }) => {
      const full = completed(isUnmarked(seal) ? seal.replace(UNREAD, definition) : seal, cache);
      return [key, seal, full + SEPARATOR + stamp];
    });
    return session.run(update, [JSON.stringify(rows)]);
  });
}

/** The token in a comment is ingot's mark. */
export async function occupantsOf(
  lookup: Lookup,
  catalog: Catalog,
  tables: readonly TableName[],
): Promise<Map<string, Occupant>> {
  const entries = await lookup.find(tables);
  return new Map(
    tables.flatMap((table) => {
      const entry = entries.get(catalog.key(table));
      if (!entry) return [];
      return [
        [tableKey(table), { kind: entry.kind, mark: tokenIn(entry.comment) ? { project: undefined } : undefined }],
      ];
    }),
  );
}

async function withToken(session: Session, entry: Entry): Promise<Entry> {
  if (tokenIn(entry.comment)) return entry;
  const comment = `${entry.comment} [ingot ${randomBytes(8).toString("hex")}]`.trimStart();
  await session.run(`COMMENT ON ${entry.kind.toUpperCase()} ${quoteTable(entry.table)} IS ${quoteText(comment)}`);
  return { ...entry, comment };
}

/** The seal of each of the tables that exists, by its catalog key. */
export async function sealTables(
  session: Session,
  catalog: Catalog,
  changes: CatalogChanges,
  records: readonly StateRecord[],
): Promise<Map<string, string>> {
  const found = await changes.lookup.find(records.flatMap(({ table }) => table ?? []));
  const byTable = new Map(records.flatMap(({ table, unmarked }) => (table ? [[catalog.key(table), unmarked]] : [])));
  const entries: Entry[] = [];
  for (const [key, unmarked] of byTable) {
    const entry = found.get(key);
    if (!entry) continue;
    // No stamp would ever close the seal of a table in another database.
    if (unmarked && !tokenIn(entry.comment)) {
      if (!catalog.isAttached(entry.table)) entries.push({ ...entry, definition: UNREAD });
      continue;
    }
    const marked = await withToken(session, entry);
    // What an older snapshot saw of a table that this transaction left alone is no news.
    if (marked !== entry || changes.known.has(key)) changes.sealed(marked);
    entries.push(marked);
  }
  return new Map([...(await sealsOf(session, entries))].map(([entry, seal]) => [catalog.key(entry.table), seal]));
}

export interface StateChanges {
  readonly records: ReadonlyMap<string, StateRecord | undefined>;
  readonly seals: ReadonlyMap<string, string>;
  readonly stamps: Stamps;
  /** Older records of these tables are no longer intact, whatever the row count says. */
  readonly written: readonly TableName[];
}

export async function saveState(
  session: Session,
  catalog: Catalog,
  { records, seals, stamps, written }: StateChanges,
): Promise<void> {
  const state = catalog.quote(stateTable);
  const databaseOf = (table: TableName): string | undefined => (catalog.isAttached(table) ? table.catalog : undefined);
  const text = (value: string | undefined): string => (value === undefined ? "NULL" : quoteText(value));
  const isWritten = written.map(
    (table) => `(lower(table_name) = lower(${text(table.name)}) AND lower(table_schema) = lower(${text(table.schema)})
      AND lower(table_catalog) IS NOT DISTINCT FROM lower(${text(databaseOf(table))}))`,
  );
  const statements = written.length > 0 ? [`UPDATE ${state} SET seal = NULL WHERE ${isWritten.join(" OR ")}`] : [];
  if (records.size > 0)
    statements.unshift(`DELETE FROM ${state} WHERE key IN (${[...records.keys()].map(text).join(", ")})`);
  if (statements.length > 0) await session.run(statements.join(";\n"));

  const rows = [...records].flatMap(([key, record]) => {
    if (!record) return [];
    const { document, table } = record;
    const seal = table && seals.get(catalog.key(table));
    const place = table && [databaseOf(table), table.schema, table.name, seal && stamps.begin({ key, table, seal })];
    return [[key, String(STATE_FORMAT), document, ...(place ?? [])]];
  });
  if (rows.length === 0) return;
  await session.run(
    `INSERT INTO ${state} SELECT r[1], r[2], r[3], r[4], r[5], r[6], r[7] FROM unnest(from_json($1, '[["VARCHAR"]]')) AS _(r)`,
    [JSON.stringify(rows)],
  );
}
