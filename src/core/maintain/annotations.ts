/** The comments and indexes that a project asks for on a table. They change no row. */

import { digest } from "../fingerprint.js";
import type { Annotations } from "../model/project.js";
import type { Plan, Planner } from "../plan/plan.js";
import { beforeCommits, scripts } from "../plan/plan.js";
import { creates } from "../plan/write.js";
import { quoteName, quoteTable, quoteText } from "../quote.js";
import { type TableName, tableKey } from "../relation.js";
import { findNamed } from "../types.js";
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
  const warning = { code: "unknown-column", model: name, span, message, help: "Correct or remove the column's entry." };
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

/** What follows these steps in their transaction. A new table gets all, and a load its comments each time. */
export async function* annotations(node: Buildable, situation: Situation, steps: Plan): Planner<void> {
  const { annotations: wanted, table } = node;
  const own = steps.flatMap((step) =>
    step.kind === "write" && tableKey(step.write.table) === tableKey(table) ? step.write : [],
  );
  const isLoad = node.kind === "model" && node.strategy.kind === "load";
  if (!wanted || !(isLoad ? own.length > 0 : own.some(creates))) return;
  yield await commenting(node, wanted, situation);
  if (own.some(creates)) yield scripts(creatingIndexes(table, wanted));
}

export const annotating = <Result>(node: Buildable, situation: Situation, planner: Planner<Result>): Planner<Result> =>
  node.annotations ? beforeCommits(planner, (steps) => annotations(node, situation, steps)) : planner;
