import { counted } from "../../core/counted.js";
import type { TextResult } from "../../core/result.js";
import { formatInstant } from "../../core/time.js";
import { type SqlType, typeText } from "../../core/types.js";
import type { RowDiff, SideDiff } from "../../engine/rows/row-diff.js";
import { indented, renderRows, renderTable } from "./table.js";
import { printable } from "./text.js";

const SHOWN_PARTITIONS = 20;

const spelled = (type: SqlType | undefined): string | null => (type ? typeText(type) : null);

function sideText(label: string, { rows, unmatched, sample }: SideDiff): string[] {
  if (unmatched === 0) return [];
  const heading = `${counted(unmatched, "row")} of ${counted(rows, "row")} only in ${printable(label)}`;
  if (sample.rows.length === 0) return [`${heading}.`];
  return [`${heading}${sample.rows.length < unmatched ? ", such as" : ""}:\n${indented(renderRows(sample))}`];
}

function partitionsText({ partitions }: RowDiff, labels: readonly string[]): string[] {
  if (partitions.length === 0) return [];
  const table = renderTable(
    ["partition", ...labels.map((label) => ({ name: `only in ${label}`, align: "right" as const }))],
    partitions.slice(0, SHOWN_PARTITIONS).map(({ start, left, right }) => [formatInstant(start), left, right]),
  );
  const rest = partitions.length - SHOWN_PARTITIONS;
  return [rest > 0 ? `${table}\n... and ${rest} more; --json lists them all` : table];
}

/** Empty when nothing differs. `labels` name the left side and the right. */
export function renderRowDiff(diff: RowDiff, labels: readonly [string, string]): string {
  const columns = diff.columns.map(({ name, left, right }) => [name, spelled(left) ?? "-", spelled(right) ?? "-"]);
  return [
    ...(columns.length > 0 ? [renderTable(["column", ...labels], columns)] : []),
    ...partitionsText(diff, labels),
    ...sideText(labels[0], diff.left),
    ...sideText(labels[1], diff.right),
  ].join("\n\n");
}

export const rowsJson = ({ columns, rows }: TextResult): object[] =>
  rows.map((row) => Object.fromEntries(columns.map(({ name }, index) => [name, row[index]])));

const sideJson = ({ rows, unmatched, sample }: SideDiff): object => ({
  rows,
  unmatched,
  sample: rowsJson(sample),
});

export const rowDiffJson = (diff: RowDiff): object => ({
  columns: diff.columns.map(({ name, left, right }) => ({ name, left: spelled(left), right: spelled(right) })),
  partitions: diff.partitions.map(({ start, left, right }) => ({ partition: formatInstant(start), left, right })),
  left: sideJson(diff.left),
  right: sideJson(diff.right),
});
