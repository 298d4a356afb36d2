/** Keeps every version of each key's row. A closed version is never written again. */
import { failure } from "../../core/diagnostic.js";
import { conform, outputsOf } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import type { Scd2 } from "../../core/model/load.js";
import { type Field, findNamed, sameName, typeText } from "../../core/types.js";
import type { Write } from "../../core/write.js";
import { quoteName } from "../../dialects/duckdb/quote.js";
import {
  columnFor,
  type Increment,
  type Job,
  keySql,
  namesOf,
  needColumn,
  qualified,
  raw,
  sameKeys,
  storedRows,
} from "./job.js";
import { type Assignments, bookkeepingNames, conventionOf } from "./scd2-conventions.js";

export const withoutBookkeeping = (method: Scd2, columns: readonly Field[]): Field[] =>
  columns.filter(({ name }) => !bookkeepingNames(method).some((own) => sameName(own, name)));

/** The rows as current versions. */
export function asVersions({ ws, model }: Omit<Job, "transaction">, method: Scd2, rows: Query): Promise<Query> {
  const taken = bookkeepingNames(method).flatMap((name) => findNamed(outputsOf(rows), name) ?? []);
  if (taken.length > 0) {
    const message = `${model.name} gives ${namesOf(taken)}, which its history needs for itself.`;
    throw failure({ code: "reserved-column", span: model.span, message, help: "Rename or leave out these columns." });
  }
  const convention = conventionOf(method, ws.startedAt);
  const time = method.time === undefined ? convention.now : convention.time(keySql(rows, method.time));
  const opened = convention.opened(
    method.keys.map((key) => keySql(rows, key)),
    time,
  );
  return ws.sql`SELECT *, ${[...opened].map(([name, sql]) => raw(`${sql} AS ${quoteName(name)}`))} FROM ${rows}`;
}

/** Whether `_new` starts a version after `_old`. */
function isChanged({ ws, model, rows }: Increment, method: Scd2, added: readonly string[]): string {
  if (method.detect === "time") {
    const start = { name: conventionOf(method, ws.startedAt).validFrom };
    return `${qualified("_old", start)} < ${qualified("_new", start)}`;
  }
  const given = outputsOf(rows);
  const compared = method.compared?.map((name) => needColumn(model, given, name, "a compared column")) ?? given;
  // dbt takes a column that is new to the table for a change in every row.
  if (method.convention === "dbt" && compared.some(({ name }) => added.includes(name))) return "true";
  return compared.length > 0 ? `NOT (${sameKeys("_old", "_new", compared)})` : "false";
}

export async function scd2(increment: Increment, method: Scd2, added: readonly string[]): Promise<Write> {
  const { ws, model, rows, columns } = increment;
  const convention = conventionOf(method, ws.startedAt);
  const lacking = bookkeepingNames(method).filter((name) => !findNamed(columns, name));
  if (lacking.length > 0) {
    const message = `The table of ${model.name} does not hold versions: it lacks ${lacking.join(", ")}.`;
    throw failure({ code: "schema-changed", span: model.span, message, help: "Add these columns, or drop the table." });
  }

  const names = method.keys.map((_, at) => ({ name: `_ingot_key${at}` }));
  const keyed = (of: Query) => method.keys.map((key, at) => raw(`${keySql(of, key)} AS _ingot_key${at}`));
  const [stored, versions] = [storedRows(increment), await asVersions(increment, method, rows)];
  const old = await ws.sql`
    SELECT *, ${keyed(stored)}, ${raw(convention.isDeleted)} AS _ingot_deleted FROM ${stored} WHERE ${raw(convention.isCurrent)}`;
  const fresh = await ws.sql`SELECT *, ${keyed(versions)}, true AS _ingot_found FROM ${versions}`;
  const sameKey = raw(sameKeys("_old", "_new", names));
  const changed = raw(`(_old._ingot_deleted OR ${isChanged(increment, method, added)})`);
  const isGone = raw(method.missing === "keep" ? "false" : "NOT _old._ingot_deleted");

  const start = qualified("_new", { name: convention.validFrom });
  const ended = await increment.transaction.stage(
    await ws.sql`
      SELECT _old.*, _new._ingot_found IS NULL AS _ingot_gone, ${raw(start)} AS _ingot_next
      FROM ${old} AS _old LEFT JOIN ${fresh} AS _new ON ${sameKey}
      WHERE CASE WHEN _new._ingot_found THEN ${changed} ELSE ${isGone} END`,
  );
  const started = await ws.sql`
    SELECT _new.* FROM ${fresh} AS _new LEFT JOIN ${old} AS _old ON ${sameKey} WHERE _old._ingot_deleted IS NULL OR ${changed}`;

  const items = (assignments: Assignments) =>
    columns.map(({ name, type }) => {
      const [, sql = quoteName(name)] = [...assignments].find(([own]) => sameName(own, name)) ?? [];
      return raw(`CAST(${sql} AS ${typeText(type)}) AS ${quoteName(name)}`);
    });
  const end = `CASE WHEN _ingot_gone THEN ${convention.now} ELSE _ingot_next END`;
  const query = await ws.sql`
    SELECT * FROM ${conform(started, columns)}
    UNION ALL SELECT ${items(convention.closed(end))} FROM ${ended}
    UNION ALL SELECT ${items(convention.deleted)} FROM ${ended} WHERE _ingot_gone AND ${raw(String(method.missing === "new-record"))}`;

  // A key that is an expression is told by dbt's id, which is its hash.
  const keys = method.keys.flatMap((key) => columnFor(columns, key) ?? []);
  const identity = convention.identity.flatMap((name) => findNamed(columns, name) ?? []);
  return { kind: "replace-keys", table: model.table, keys: conform(ended, [...keys, ...identity]), query };
}
