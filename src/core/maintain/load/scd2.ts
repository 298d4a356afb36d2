/** Keeps every version of each key's row. A closed version is never written again. */

import { type Diagnostic, failure } from "../../diagnostic.js";
import { conform, outputsOf } from "../../ir/build.js";
import type { Fragment } from "../../ir/fragment.js";
import type { Query } from "../../ir/nodes.js";
import type { Scd2 } from "../../model/load.js";
import type { Model } from "../../model/project.js";
import type { Planner } from "../../plan/plan.js";
import { check, stage } from "../../plan/plan.js";
import type { Write } from "../../plan/write.js";
import { quoteName } from "../../quote.js";
import { type Field, findNamed, sameName, typeText } from "../../types.js";
import type { Compiled } from "../situation.js";
import {
  columnFor,
  type Increment,
  keySql,
  namesOf,
  needColumn,
  qualified,
  raw,
  sameKeys,
  storedRows,
} from "./increment.js";
import { type Assignments, bookkeepingNames, conventionOf } from "./scd2-conventions.js";

export const withoutBookkeeping = (method: Scd2, columns: readonly Field[]): Field[] =>
  columns.filter(({ name }) => !bookkeepingNames(method).some((own) => sameName(own, name)));

/** Another tool's versions are dated as that tool dates them. */
const isNative = ({ body }: Model): boolean => body.kind === "sql";

/** The rows as current versions. */
export function asVersions(
  { compiled, model }: { readonly compiled: Pick<Compiled, "sql" | "startedAt">; readonly model: Model },
  method: Scd2,
  rows: Query,
): Promise<Query> {
  const taken = bookkeepingNames(method).flatMap((name) => findNamed(outputsOf(rows), name) ?? []);
  if (taken.length > 0) {
    const message = `${model.name} gives ${namesOf(taken)}, which its history needs for itself.`;
    throw failure({ code: "reserved-column", span: model.span, message, help: "Rename or leave out these columns." });
  }
  const convention = conventionOf(method, compiled.startedAt);
  const stated = method.time === undefined ? undefined : convention.time(keySql(rows, method.time));
  const time = stated && isNative(model) ? `coalesce(${stated}, ${convention.now})` : (stated ?? convention.now);
  const opened = convention.opened(
    method.keys.map((key) => keySql(rows, key)),
    time,
  );
  return compiled.sql`SELECT *, ${[...opened].map(([name, sql]) => raw(`${sql} AS ${quoteName(name)}`))} FROM ${rows}`;
}

/** No version starts before the key's last one did, or before that one ended. So no two overlap, and none ends before it starts. */
async function inSequence(increment: Increment, method: Scd2, versions: Query): Promise<Query> {
  const { compiled } = increment;
  const keys = method.keys.map((key) => ({ name: needColumn(increment.model, increment.columns, key, "a key").name }));
  const list = keys.map(({ name }) => raw(quoteName(name)));
  return compiled.sql`
    SELECT _new.* REPLACE (greatest(_new._valid_from, _last._ingot_floor) AS _valid_from)
    FROM ${versions} AS _new LEFT JOIN (
      SELECT ${list}, max(CASE WHEN _is_current THEN _valid_from ELSE _valid_until END) AS _ingot_floor
      FROM ${storedRows(increment)} GROUP BY ${list}
    ) AS _last ON ${raw(sameKeys("_new", "_last", keys))}`;
}

/** A stored row has NULL in a column that was added later, which is no difference. */
const anyDiffers = (rows: Query): Fragment =>
  raw(
    outputsOf(rows)
      .map((column) => `(${qualified("_old", column)} IS NOT NULL AND NOT (${sameKeys("_old", "_new", [column])}))`)
      .join(" OR "),
  );

/** `updated_at` is trusted, but a run has both rows at hand to see that it did not advance. */
async function* warnOfMissedChanges({ model }: Increment, method: Scd2, counted: Query): Planner<void> {
  const found = yield* check(`no row changes with no later ${method.time}`, counted);
  const count = Number(found.rows[0]?.[0] ?? 0);
  if (count === 0) return;
  const warning: Diagnostic = {
    code: "false-declaration",
    span: model.span,
    model: model.name,
    message: `${count === 1 ? "1 row" : `${count} rows`} of ${model.name} changed with no later ${method.time}, and so got no new version.`,
    help: "Remove `updated_at` to start a version whenever a column changes.",
  };
  yield [{ kind: "warn", warning }];
}

/** Whether `_new` starts a version after `_old`. */
function isChanged(increment: Increment, method: Scd2, added: readonly string[]): string {
  const { compiled, model, rows } = increment;
  const given = outputsOf(rows);
  if (method.detect === "time") {
    const start = { name: conventionOf(method, compiled.startedAt).validFrom };
    const time = isNative(model) && method.time !== undefined ? columnFor(given, method.time) : undefined;
    if (!time) return `${qualified("_old", start)} < ${qualified("_new", start)}`;
    // Where either time is NULL, the columns tell.
    const [before, after] = ["_old", "_new"].map((side) => `CAST(${qualified(side, time)} AS TIMESTAMPTZ)`);
    return `coalesce(${before} < ${after}, ${isChanged(increment, { ...method, detect: "columns" }, added)})`;
  }
  const compared = method.compared?.map((name) => needColumn(model, given, name, "a compared column")) ?? given;
  // dbt takes a column that is new to the table for a change in every row.
  if (method.convention === "dbt" && compared.some(({ name }) => added.includes(name))) return "true";
  return compared.length > 0 ? `NOT (${sameKeys("_old", "_new", compared)})` : "false";
}

export async function* scd2(increment: Increment, method: Scd2, added: readonly string[]): Planner<Write> {
  const { compiled, model, rows, columns } = increment;
  const convention = conventionOf(method, compiled.startedAt);
  const lacking = bookkeepingNames(method).filter((name) => !findNamed(columns, name));
  if (lacking.length > 0) {
    const message = `The table of ${model.name} does not hold versions: it lacks ${lacking.join(", ")}.`;
    throw failure({ code: "schema-changed", span: model.span, message, help: "Add these columns, or drop the table." });
  }

  const names = method.keys.map((_, at) => ({ name: `_ingot_key${at}` }));
  const keyed = (of: Query) => method.keys.map((key, at) => raw(`${keySql(of, key)} AS _ingot_key${at}`));
  const [stored, dated] = [storedRows(increment), await asVersions(increment, method, rows)];
  const versions = isNative(model) ? await inSequence(increment, method, dated) : dated;
  const old = await compiled.sql`
    SELECT *, ${keyed(stored)}, ${raw(convention.isDeleted)} AS _ingot_deleted FROM ${stored} WHERE ${raw(convention.isCurrent)}`;
  const fresh = await compiled.sql`SELECT *, ${keyed(versions)}, true AS _ingot_found FROM ${versions}`;
  const sameKey = raw(sameKeys("_old", "_new", names));
  const changed = raw(`(_old._ingot_deleted OR ${isChanged(increment, method, added)})`);
  const isGone = raw(method.missing === "keep" ? "false" : "NOT _old._ingot_deleted");

  const start = qualified("_new", { name: convention.validFrom });
  if (isNative(model) && method.detect === "time") {
    const missed =
      await compiled.sql`SELECT count(*) FROM ${old} AS _old JOIN ${fresh} AS _new ON ${sameKey} WHERE NOT ${changed} AND (${anyDiffers(rows)})`;
    yield* warnOfMissedChanges(increment, method, missed);
  }

  const ended = yield* stage(
    "ended",
    await compiled.sql`
      SELECT _old.*, _new._ingot_found IS NULL AS _ingot_gone, ${raw(start)} AS _ingot_next
      FROM ${old} AS _old LEFT JOIN ${fresh} AS _new ON ${sameKey}
      WHERE CASE WHEN _new._ingot_found THEN ${changed} ELSE ${isGone} END`,
  );
  const started = await compiled.sql`
    SELECT _new.* FROM ${fresh} AS _new LEFT JOIN ${old} AS _old ON ${sameKey} WHERE _old._ingot_deleted IS NULL OR ${changed}`;

  const items = (assignments: Assignments) =>
    columns.map(({ name, type }) => {
      const [, sql = quoteName(name)] = [...assignments].find(([own]) => sameName(own, name)) ?? [];
      return raw(`CAST(${sql} AS ${typeText(type)}) AS ${quoteName(name)}`);
    });
  const gone = isNative(model) ? `greatest(${convention.now}, _valid_from)` : convention.now;
  const end = `CASE WHEN _ingot_gone THEN ${gone} ELSE _ingot_next END`;
  const query = await compiled.sql`
    SELECT * FROM ${conform(started, columns)}
    UNION ALL SELECT ${items(convention.closed(end))} FROM ${ended}
    UNION ALL SELECT ${items(convention.deleted)} FROM ${ended} WHERE _ingot_gone AND ${raw(String(method.missing === "new-record"))}`;

  // A key that is an expression is told by dbt's id, which is its hash.
  const keys = method.keys.flatMap((key) => columnFor(columns, key) ?? []);
  const identity = convention.identity.flatMap((name) => findNamed(columns, name) ?? []);
  return { kind: "replace-keys", table: model.table, keys: conform(ended, [...keys, ...identity]), query };
}
