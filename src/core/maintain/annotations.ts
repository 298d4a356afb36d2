/** The comments and indexes that a project asks for on a table. They change no row. */

import type { Diagnostic } from "../diagnostic.js";
import { digest } from "../fingerprint.js";
import { scan, selectAll } from "../ir/build.js";
import type { Query } from "../ir/nodes.js";
import type { Annotations } from "../model/project.js";
import type { Plan, Planner, Step } from "../plan/plan.js";
import { interleaving, read, scripts } from "../plan/plan.js";
import { creates, type Write } from "../plan/write.js";
import { quoteName, quoteTable, quoteText } from "../quote.js";
import { type TableName, tableKey } from "../relation.js";
import { findNamed, types } from "../types.js";
import type { Buildable } from "./maintainer.js";
import type { Situation } from "./situation.js";

const indexName = ({ name }: TableName, index: Annotations["indexes"][number]): string =>
  `${name}_${digest(index).slice(0, 8)}`;

const creatingIndexes = (table: TableName, { indexes }: Annotations): string[] =>
  indexes.map(
    (index) =>
      `CREATE ${index.unique ? "UNIQUE " : ""}INDEX IF NOT EXISTS ${quoteName(indexName(table, index))} ON ${quoteTable(table)} (${index.columns.join(", ")})`,
  );

async function commenting(node: Buildable, { comment, columns }: Annotations, situation: Situation): Promise<Plan> {
  const { name, table, span } = node;
  const info = await situation.describe(table);
  // A dry run may not know the columns.
  if (!info || info.columns.length === 0) return [];
  const missing = columns.filter((column) => !findNamed(info.columns, column.name)).map((column) => column.name);
  const message = `${name} has no column ${missing.join(", ")}, so that description is not stored.`;
  const warning: Diagnostic = {
    code: "unknown-column",
    model: name,
    span,
    message,
    help: "Correct or remove the column's entry.",
  };
  const on = (what: string, text: string): string => `COMMENT ON ${what} IS ${quoteText(text)}`;
  return [
    ...(missing.length > 0 && !situation.flags.dryRun ? [{ kind: "warn", warning } as const] : []),
    ...scripts([
      ...(comment ? [on(`${info.kind.toUpperCase()} ${quoteTable(table)}`, comment)] : []),
      ...columns
        .filter((column) => !missing.includes(column.name))
        .map((column) => on(`COLUMN ${quoteTable(table)}.${quoteName(column.name)}`, column.comment)),
    ]),
  ];
}

const writesTo = (table: TableName, steps: Plan): Write[] =>
  steps.flatMap((step) => (step.kind === "write" && tableKey(step.write.table) === tableKey(table) ? step.write : []));

/** DuckDB drops or retypes no column of a table that has an index. */
const needsNoIndex = (write: Write): boolean =>
  write.kind === "alter" && write.changes.some(({ kind }) => kind !== "add");

/** Their names, in a DuckDB database. */
export function indexesOn(table: TableName): Query {
  const sql = `(SELECT index_name FROM duckdb_indexes() WHERE lower(schema_name) = lower(${quoteText(table.schema)})
    AND lower(table_name) = lower(${quoteText(table.name)}))`;
  return selectAll(scan({ kind: "external", sql }, [{ name: "index_name", type: types.VARCHAR }]));
}

/** Whoever made them: dbt gives an index another name each time. */
async function* droppingIndexes(table: TableName): Planner<void> {
  const found = yield* read(indexesOn(table));
  yield scripts(found?.rows.map(([name]) => `DROP INDEX IF EXISTS ${quoteTable({ ...table, name: name ?? "" })}`));
}

/** What goes before a step. An index follows its table at once: DuckDB makes none over rows that are being changed. */
async function* before(
  node: Buildable,
  wanted: Annotations,
  situation: Situation,
  step: Step,
  earlier: Plan,
): Planner<void> {
  const { table } = node;
  if (writesTo(table, earlier.slice(-1)).some((write) => creates(write) || needsNoIndex(write)))
    yield scripts(creatingIndexes(table, wanted));
  if (wanted.indexes.length > 0 && writesTo(table, [step]).some(needsNoIndex)) yield* droppingIndexes(table);
  const isLoad = node.kind === "model" && node.strategy.kind === "load";
  if (step.kind === "commit" && writesTo(table, earlier).some((write) => isLoad || creates(write)))
    yield await commenting(node, wanted, situation);
}

/** The same Plans, in which a new table gets its annotations, and a load its comments each time. */
export function annotating<Result>(node: Buildable, situation: Situation, planner: Planner<Result>): Planner<Result> {
  const { annotations: wanted } = node;
  return wanted ? interleaving(planner, (step, earlier) => before(node, wanted, situation, step, earlier)) : planner;
}
