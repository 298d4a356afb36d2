/** Puts the rows of one query into a model's table, by the model's strategy. */

import { present } from "../../diagnostic.js";
import { columnNamed, conform, derived, outputsOf, selectAll } from "../../ir/build.js";
import { inWindows } from "../../ir/clock.js";
import type { Query } from "../../ir/nodes.js";
import { storedColumns } from "../../ir/stored.js";
import type { Rendered } from "../../model/body.js";
import { loadMethodOf } from "../../model/history.js";
import type { Load, LoadMethod, Merge, Scd2 } from "../../model/load.js";
import type { Model } from "../../model/project.js";
import type { Planner } from "../../plan/plan.js";
import { stage, writing } from "../../plan/plan.js";
import { changedColumns, type Layout, type Write } from "../../plan/write.js";
import type { Window } from "../../time.js";
import { type Field, findNamed } from "../../types.js";
import { deleteInsert } from "./delete-insert.js";
import { columnChanges } from "./drift.js";
import { evolve } from "./evolve.js";
import { columnFor, type Increment, type LoadJob, needColumn, newRows, refuseDuplicates } from "./increment.js";
import { merge } from "./merge.js";
import { asVersions, scd2, withoutBookkeeping } from "./scd2.js";

export interface Delivery extends Pick<Rendered, "interval"> {
  readonly query: Query;
  readonly batch: Window | undefined;
}

/** With the names and types that a table gives its columns. */
const underStoredNames = (query: Query): Query => conform(selectAll(derived(query, "_rows")), storedColumns(query));

export function layoutOf(model: Model, columns: readonly Field[]): Layout | undefined {
  const method = loadMethodOf(model);
  if (method?.kind === "insert-overwrite")
    return { columns: method.partitionBy.flatMap((key) => columnFor(columns, key)?.name ?? []) };
  if (method?.kind !== "microbatch") return undefined;
  return { clock: { column: needColumn(model, columns, method.column, "the event time").name, grain: method.grain } };
}

/** Only the key of a dbt snapshot may be an expression. */
function checkKeys(job: LoadJob, method: Merge | Scd2, rows: Query): Planner<void> {
  if (method.kind === "merge" || method.convention !== "dbt")
    for (const key of method.keys) needColumn(job.model, outputsOf(rows), key, "a key");
  return refuseDuplicates(job, rows, method.keys);
}

/** The first build, or a full refresh. Gives the table's columns. */
export async function* create(job: LoadJob, { method }: Load, given: Query): Planner<readonly Field[]> {
  const { model } = job;
  let query = given;
  if (method.kind === "merge" || method.kind === "scd2") {
    query = yield* stage("rows", underStoredNames(query));
    yield* checkKeys(job, method, query);
    if (method.kind === "scd2") query = await asVersions(job, method, query);
  }
  const columns = storedColumns(query);
  yield writing([{ kind: "replace-table", table: model.table, query, layout: layoutOf(model, columns) }]);
  return columns;
}

async function* writeOf(
  increment: Increment,
  method: LoadMethod,
  delivery: Delivery,
  added: readonly string[],
): Planner<Write> {
  const { model, columns } = increment;
  const { table } = model;
  const query = newRows(increment);
  switch (method.kind) {
    case "append":
      return { kind: "append", table, query };
    case "replace":
    case "truncate-insert":
      return { kind: "replace-rows", table, query };
    case "merge":
      return merge(increment, method);
    case "scd2":
      return yield* scd2(increment, method, added);
    case "delete-insert":
      return deleteInsert(increment, method);
    case "insert-overwrite":
      if (method.partitionBy.length === 0) return { kind: "replace-rows", table, query };
      return deleteInsert(increment, { kind: "delete-insert", keys: method.partitionBy });
    case "time-interval": {
      const column = needColumn(model, columns, method.column, "the incremental key");
      const { low, high } = present(delivery.interval, "interval");
      const bound = (time: string): string => (method.granularity === "date" ? time.slice(0, 10) : time);
      return { kind: "replace-between", table, query, column, low: bound(low), high: bound(high) };
    }
    case "microbatch": {
      const clock = needColumn(model, columns, method.column, "the event time");
      const [windows, from] = [[present(delivery.batch, "batch")], derived(query, "_batch")];
      return {
        kind: "replace-windows",
        table,
        clock,
        windows,
        query: selectAll(from, inWindows(columnNamed(from, clock.name), windows, {})),
      };
    }
    case "ddl":
    case "script":
      throw new Error(`Internal error: a ${method.kind} model has no rows to write.`);
  }
}

/** By the other tool's `on_schema_change`. */
function altered(job: LoadJob, load: Load, stored: readonly Field[], given: readonly Field[]) {
  const own = load.method.kind === "scd2" ? withoutBookkeeping(load.method, stored) : stored;
  const changes = columnChanges(job, load, own, given);
  const writes: Write[] = changes.length > 0 ? [{ kind: "alter", table: job.model.table, changes }] : [];
  return { changes, writes, columns: changedColumns(stored, changes) };
}

/** Adds to a table that has the columns `stored`. Gives its columns afterwards. */
export async function* extend(
  job: LoadJob,
  load: Load,
  stored: readonly Field[],
  delivery: Delivery,
): Planner<readonly Field[]> {
  const { method } = load;
  const query = underStoredNames(delivery.query);
  const { changes, columns, writes } =
    job.compiled.project.format === "native"
      ? await evolve(job, load, stored)
      : altered(job, load, stored, outputsOf(query));
  const typed = conform(
    query,
    outputsOf(query).map((column) => findNamed(columns, column.name) ?? column),
  );
  // The query may read the table, and a keyed write reads the query more than once.
  const isReadOnce = ["append", "truncate-insert", "time-interval", "microbatch"].includes(method.kind);
  const rows = isReadOnce && changes.length === 0 ? typed : yield* stage("rows", typed);
  const added = changes.flatMap((change) => (change.kind === "add" ? change.column.name : []));
  if (method.kind === "merge" || method.kind === "scd2") yield* checkKeys(job, method, rows);
  yield writing(writes);
  yield writing([yield* writeOf({ ...job, columns, rows }, method, delivery, added)]);
  return columns;
}
