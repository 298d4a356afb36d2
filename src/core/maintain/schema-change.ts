/** What to do with a stored table whose columns, or clock, are no longer its model's. */

import { failure, IngotError } from "../diagnostic.js";
import { conform, scan, selectAll } from "../ir/build.js";
import type { Query } from "../ir/nodes.js";
import { abilitiesOf } from "../model/abilities.js";
import { fitsClock } from "../model/clock.js";
import type { ColumnSpec } from "../model/project.js";
import { isNoMigration, type Migration, migrationOf } from "../plan/migration.js";
import type { Unit } from "../plan/unit.js";
import { changedColumns, type Write } from "../plan/write.js";
import { quoteName } from "../quote.js";
import type { Clock } from "../time.js";
import { type Field, findNamed, typeText } from "../types.js";
import type { Compiled } from "./situation.js";

/** What a model says about changes to its columns. */
export interface Evolution {
  readonly columns: readonly ColumnSpec[];
  readonly rebuildOnSchemaChange?: boolean | undefined;
}

export interface SchemaChange extends Migration {
  /** Made in place, unless there are obstacles. */
  readonly writes: readonly Write[];
}

type Wanted = Pick<Unit, "table" | "columns"> & { readonly clock?: Clock | undefined };

const fillOf = ({ backfill, default: constant }: ColumnSpec): string | undefined => backfill ?? constant;

/** A fill sees the old row, with the columns that are being dropped, so a rename keeps its history. */
async function refilled({ sql }: Compiled, old: Query, columns: readonly Field[], fills: readonly ColumnSpec[]) {
  const item = ({ name, type }: Field, value = quoteName(name)) => ({
    raw: `CAST((${value}\n) AS ${typeText(type)}) AS ${quoteName(name)}`,
  });
  const items = await Promise.all(
    columns.map(async (column) => {
      const spec = findNamed(fills, column.name);
      if (!spec) return item(column);
      const filled = item(column, fillOf(spec));
      await sql`SELECT ${filled} FROM ${old}`.catch((error: unknown) => {
        if (!(error instanceof IngotError)) throw error;
        const help = "It is SQL over the stored row, so text needs its own quotes, as in \"'none'\".";
        const message = `The ${spec.backfill === undefined ? "default" : "backfill"} of ${column.name} is not valid: ${error.message}`;
        throw failure({ code: "bad-backfill", span: spec.span, message, help });
      });
      return filled;
    }),
  );
  return sql`SELECT ${items} FROM ${old}`;
}

function clockObstacles(stored: readonly Field[], clock: Clock | undefined): string[] {
  const type = clock && findNamed(stored, clock.column)?.type;
  const isUsable = !clock || (type && fitsClock(type, clock));
  return isUsable ? [] : [`the stored table has no usable ${clock.column}`];
}

export async function schemaChange(
  compiled: Compiled,
  { table, columns, clock }: Wanted,
  stored: readonly Field[],
  evolution: Evolution,
): Promise<SchemaChange> {
  const migration = migrationOf(stored, columns);
  const { changes, reorders } = migration;
  const obstacles = [
    ...migration.obstacles,
    ...clockObstacles(stored, clock),
    ...(evolution.rebuildOnSchemaChange && !isNoMigration(migration)
      ? ["its schema_evolution strategy is full_refresh"]
      : []),
  ];
  if (obstacles.length > 0) return { ...migration, obstacles, writes: [] };

  const fills = evolution.columns.filter(
    (spec) => fillOf(spec) !== undefined && findNamed(columns, spec.name) && !findNamed(stored, spec.name),
  );
  const alter = (some: typeof changes): Write[] => (some.length > 0 ? [{ kind: "alter", table, changes: some }] : []);
  if (!reorders && fills.length === 0) return { ...migration, writes: alter(changes) };

  // No ALTER moves a column or fills one, so the rows are written again. Where that commits apart, it does all the work.
  const { transactional } = abilitiesOf(compiled.project.target);
  const early = changes.filter(({ kind }) => transactional && (kind !== "drop" || fills.length === 0));
  const widest = changedColumns(
    stored,
    changes.filter(({ kind }) => kind !== "drop"),
  );
  const old = conform(selectAll(scan(table, changedColumns(stored, early))), widest);
  const query = await refilled(compiled, old, columns, fills);
  return {
    ...migration,
    writes: [...alter(early), { kind: "replace-table", table, query, layout: clock && { clock } }],
  };
}

export function refuseColumnRemoval({ name, span }: Pick<Unit, "name" | "span">, { changes }: Migration): void {
  const dropped = changes.flatMap((change) => (change.kind === "drop" ? change.name : []));
  if (dropped.length === 0) return;
  throw failure({
    code: "column-removal",
    span,
    message: `The stored table of ${name} has ${dropped.join(", ")}, which the model no longer gives.`,
    help: "Pass --allow-column-removal to drop that data, or put the column back.",
  });
}
