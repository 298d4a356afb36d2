/** What `diff` found, as lines for a terminal and as JSON. The Markdown has the same words. */
import { counted } from "../../core/counted.js";
import { tableLabel } from "../../core/relation.js";
import { typeText } from "../../core/types.js";
import { windowsText } from "../../core/windows-text.js";
import {
  type ColumnDiff,
  type DiffResult,
  type Effect,
  isEdited,
  type ModelDiff,
} from "../../engine/commands/diff/result.js";
import { type NodeResult, nodeJson, reasonsOf, reasonText } from "../../engine/commands/run/report.js";
import { script } from "./run.js";
import { printable, printableLines } from "./text.js";

export function columnLine({ name, from, to }: ColumnDiff): string {
  const types = [from ?? [], to ?? []].flat().map(typeText).join(" -> ");
  return `${from && to ? "~" : to ? "+" : "-"} ${name} ${types}`;
}

export const statusText = ({ status }: ModelDiff): string =>
  status === "unchanged" ? "downstream of a change" : status;

/** What has changed besides its SQL. */
export const otherChanges = (model: ModelDiff): string[] => [
  ...movedText(model),
  ...(model.hasOtherHooks ? ["its hooks have changed"] : []),
];

const movedText = ({ name, moved }: ModelDiff): string[] =>
  moved
    ? [
        `${moved.name === name ? "" : `was ${moved.name}; `}${tableLabel(moved.from)} moves to ${tableLabel(moved.to)}${moved.kind === "table" ? ", with its history" : ""}`,
      ]
    : [];

export const isListed = (model: ModelDiff): boolean =>
  isEdited(model) || model.work !== undefined || model.needs.length > 0 || model.restsOnUndescribed || isReached(model);

/** A view is not computed, and shows other values all the same. */
const isReached = ({ effect }: ModelDiff): boolean =>
  effect !== undefined && (effect.kind !== "columns" || effect.names.length > 0);

/** `shown` spells the names. */
export function effectText(effect: Effect, shown: (names: readonly string[]) => string): string {
  if (effect.kind !== "columns") return effect.kind === "rows" ? "any row" : "not known";
  return effect.names.length > 0 ? shown(effect.names) : "no stored value";
}

export function extentText({ computed, written = [], method }: NodeResult): string {
  if (computed) return `${counted(computed, "partition")} ${windowsText(written)}`;
  return method === "load" ? "its load, as in every run" : method === "view" ? "its definition" : "whole";
}

const keptText = ({ kept = [] }: NodeResult): string[] =>
  kept.length > 0 ? [`keeps ${windowsText(kept)}, whose source rows have expired`] : [];

/** A move has a line of its own. */
export const whyLines = (work: NodeResult): string[] => [
  ...reasonsOf(work, true)
    .filter(({ cause }) => cause.kind !== "moved")
    .map(reasonText),
  ...keptText(work),
];

const workLines = (work: NodeResult): string[] => [
  `to compute: ${extentText(work)}`,
  ...whyLines(work).map((line) => `  ${line}`),
];

const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${printable(line)}`);
const sqlLines = (statements: readonly string[]): string[] =>
  script(statements).map((statement) => `    ${printableLines(statement, "    ")}`);

function modelLines(model: ModelDiff): string[] {
  const { name, columns, migration, needs, risk, effect, work } = model;
  return [
    `${printable(name)}: ${statusText(model)}`,
    ...indented([
      ...otherChanges(model),
      ...columns.map(columnLine),
      ...(migration?.obstacles ?? []).map((obstacle) => `must be rebuilt: ${obstacle}`),
      ...needs.map(({ flag, why }) => `needs ${flag}: ${why}`),
      ...(risk ? [risk] : []),
    ]),
    ...sqlLines(migration?.statements ?? []),
    ...indented([
      ...(effect ? [`may differ: ${effectText(effect, (names) => names.join(", "))}`] : []),
      ...(work ? workLines(work) : []),
    ]),
  ];
}

export function countsOf({
  models,
  removed,
}: DiffResult): Record<"changed" | "new" | "renamed" | "removed" | "unchanged", number> {
  const count = (wanted: ModelDiff["status"]): number => models.filter(({ status }) => status === wanted).length;
  return {
    changed: count("changed"),
    new: count("new"),
    renamed: count("renamed"),
    removed: removed.length,
    unchanged: count("unchanged"),
  };
}

export const unknownIn = ({ models }: DiffResult): ModelDiff[] => models.filter(({ status }) => status === "unknown");

export function summaryOf(result: DiffResult): string {
  const isUsual = (word: string): boolean => word !== "renamed" && word !== "unknown";
  const counts = Object.entries({ ...countsOf(result), unknown: unknownIn(result).length }).filter(
    ([word, count]) => count > 0 || isUsual(word),
  );
  return `${counts.map(([word, count]) => `${count} ${word}`).join(", ")}.`;
}

export const diffText = (result: DiffResult): string =>
  [
    ...result.models.filter(isListed).flatMap(modelLines),
    ...result.removed.flatMap(({ table, statements, history }) => [
      `${printable(tableLabel(table))}: its model was removed, and it stays until you drop it`,
      ...indented(history ? [`${history}, and no rebuild gives those rows back`] : []),
      ...sqlLines(statements),
    ]),
    summaryOf(result),
  ].join("\n");

function modelJson(model: ModelDiff): object {
  const { name, kind, status, moved, columns, migration, needs, hasOtherHooks = false, risk, effect, work } = model;
  const { partitions_computed = 0, written = [], reasons = [], kept = [] } = work ? nodeJson(work) : {};
  return {
    name,
    kind,
    status,
    renamed_from: moved ? { name: moved.name, table: tableLabel(moved.from) } : null,
    columns: columns.map(({ name, from, to }) => ({
      name,
      from: from ? typeText(from) : null,
      to: to ? typeText(to) : null,
    })),
    hooks_changed: hasOtherHooks,
    may_differ: effect?.kind === "columns" ? effect.names : (effect?.kind ?? null),
    statements: migration?.statements ?? [],
    rebuild_because: migration?.obstacles ?? [],
    needs: needs.map(({ flag }) => flag),
    needs_because: needs.map(({ why }) => why),
    risk: risk ?? null,
    recomputed: work !== undefined,
    partitions_computed,
    written,
    kept,
    reasons,
  };
}

export const diffJson = (result: DiffResult): object => ({
  counts: countsOf(result),
  models: result.models.map(modelJson),
  removed: result.removed.map(({ table, statements, history }) => ({
    table: tableLabel(table),
    statements,
    history: history ?? null,
  })),
});
