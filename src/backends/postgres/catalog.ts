/** What PostgreSQL's catalog says of a table. */
import type { Client } from "pg";
import { failure } from "../../core/diagnostic.js";
import { type TableName, tableLabel, tableName } from "../../core/relation.js";
import { didYouMean } from "../../core/suggest.js";

export interface PgColumn {
  readonly name: string;
  /** Its type as PostgreSQL spells it. */
  readonly written: string;
  /** The name of the type under all domains and arrays, or `enum`. */
  readonly base: string;
  /** Of a numeric, its precision and scale. -1 for none. */
  readonly modifier: number;
  /** 0 for what is no array. */
  readonly dimensions: number;
}

export interface PgTable {
  /** Quoted. */
  readonly sql: string;
  readonly oid: number;
  readonly columns: readonly PgColumn[];
  /** The user may see where each row is stored. */
  readonly hasPages: boolean;
  /** It has partitions or children, each with pages of its own. */
  readonly hasParts: boolean;
}

/** The snapshot is of no use for some table, and a later one may be. */
export class Redefined extends Error {}

/** Always quoted, since PostgreSQL folds a bare name to lower case. */
export const pgName = (name: string): string => `"${name.replaceAll('"', '""')}"`;

const relations = `
  SELECT nspname AS schema, relname AS name FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
  WHERE relkind IN ('r', 'p', 'm', 'v', 'f') AND lower(nspname) = lower($1)`;

const facts = `
  SELECT oid, relkind IN ('r', 'p', 'm') AND has_table_privilege(oid, 'SELECT') AS "hasPages", relhassubclass AS "hasParts"
  FROM pg_class WHERE oid = $1::text::regclass`;

const columns = `
  WITH RECURSIVE layers AS (
    SELECT attnum, attname, attndims, format_type(atttypid, atttypmod) AS written, atttypid AS type, atttypmod AS modifier, 0 AS dimensions
    FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT attnum, attname, attndims, written, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
      CASE WHEN typtype = 'd' THEN typtypmod ELSE modifier END,
      CASE typtype WHEN 'd' THEN dimensions ELSE dimensions + greatest(attndims, 1) END
    FROM layers JOIN pg_type t ON t.oid = type WHERE typtype = 'd' OR typcategory = 'A'
  )
  SELECT attname AS name, written, modifier, dimensions,
    CASE WHEN typtype = 'e' THEN 'enum' WHEN typtype = 'b' THEN typname::text ELSE '' END AS base
  FROM layers JOIN pg_type t ON t.oid = type WHERE typtype <> 'd' AND typcategory <> 'A' ORDER BY attnum`;

/** A name that is spelled exactly wins. Otherwise case does not count, as elsewhere in ingot. */
async function spelled(client: Client, table: TableName, connection: string): Promise<TableName> {
  const { rows } = await client.query<{ schema: string; name: string }>(relations, [table.schema]);
  const all = rows.map(({ schema, name }) => tableName(schema, name));
  const [label, labels] = [tableLabel(table), all.map(tableLabel)];
  const alike = all.filter((each) => each.name.toLowerCase() === table.name.toLowerCase());
  const found = alike.length === 1 ? alike[0] : alike.find((each) => tableLabel(each) === label);
  if (found) return found;
  throw failure({
    code: "missing-source",
    message: `There is no table ${label} in connection ${connection}.`,
    help: `${didYouMean(label, labels)}Create it, or correct the source's \`name\`.`,
  });
}

/** Also takes the lock that any reader takes, which lasts as long as the transaction. */
export async function openTable(client: Client, table: TableName, connection: string): Promise<PgTable> {
  const { schema, name } = await spelled(client, table, connection);
  const sql = `${pgName(schema)}.${pgName(name)}`;
  await client.query(`SELECT FROM ${sql} LIMIT 0`);
  const [found] = (await client.query<Omit<PgTable, "sql" | "columns">>(facts, [sql])).rows;
  // The name has passed to a table that is newer than the snapshot.
  if (!found) throw new Redefined();
  return { sql, ...found, columns: (await client.query<PgColumn>(columns, [sql])).rows };
}

/** The rows of the catalog that say what the relations which this transaction has locked are. */
const definitions = Object.entries({
  pg_class: "oid",
  pg_attribute: "attrelid",
  pg_inherits: "inhparent",
  pg_rewrite: "ev_class",
  pg_policy: "polrelid",
}).map(([catalog, key]) => `SELECT xmax FROM ${catalog} WHERE ${key} IN (SELECT relation FROM locked)`);

/**
 * Names, columns and storage are always those of now, whatever the snapshot. So after a migration that commits between
 * the snapshot and the lock, a table may look empty, or a column NULL. Then a locked relation, also one behind a view,
 * is unknown to the snapshot, or a row that defines it was replaced: its `xmax`, given back its epoch, has committed.
 */
export async function wasRedefined(client: Client): Promise<boolean> {
  const { rows } = await client.query(`
    WITH locked AS (SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation'),
    replacers AS (
      SELECT oldest, oldest + (xmax::text::bigint - oldest)::bit(32)::int AS id
      FROM (${definitions.join(" UNION ALL ")}) AS d, txid_snapshot_xmin(txid_current_snapshot()) AS oldest
      WHERE xmax::text <> '0'
    )
    SELECT FROM locked WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = relation)
    UNION ALL SELECT FROM replacers WHERE CASE WHEN id >= oldest THEN txid_status(id) = 'committed' END`);
  return rows.length > 0;
}

/** A table's lock does not keep its schema from being renamed, and another from taking that name. */
export async function hasItsName(client: Client, { sql, oid }: PgTable): Promise<boolean> {
  return (await client.query("SELECT WHERE to_regclass($1)::oid = $2", [sql, oid])).rows.length > 0;
}

/** Whether policies apply to the table, or to one behind the view. With `row_security` off, that is an error. */
export async function hasPolicies(client: Client, { sql }: PgTable): Promise<boolean> {
  const found = await client.query(`SAVEPOINT policies; SET LOCAL row_security = off; SELECT FROM ${sql} LIMIT 0`).then(
    () => false,
    (error: { readonly code?: string }) => error.code === "42501" || Promise.reject(error),
  );
  await client.query("ROLLBACK TO policies; RELEASE policies");
  return found;
}
