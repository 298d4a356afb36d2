import { counted } from "../../core/counted.js";
import { tableLabel } from "../../core/relation.js";
import { typeText } from "../../core/types.js";
import { windowsText } from "../../core/windows-text.js";
import { type ColumnDiff, type DiffResult, diff, type ModelDiff } from "../../engine/commands/diff.js";
import { nodeJson } from "../../engine/commands/run/report.js";
import type { Command } from "../command.js";
import { reasonLines, script } from "../render/run.js";
import { printable, printableLines } from "../render/text.js";

function columnLine({ name, from, to }: ColumnDiff): string {
  const types = [from ?? [], to ?? []].flat().map(typeText).join(" -> ");
  return `${from && to ? "~" : to ? "+" : "-"} ${name} ${types}`;
}

function workLines({ work }: ModelDiff): string[] {
  if (!work) return [];
  const extent = work.computed ? `${counted(work.computed, "partition")} ${windowsText(work.written ?? [])}` : "whole";
  return [`to compute: ${extent}`, ...reasonLines(work, true).map((line) => `  ${line}`)];
}

const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${printable(line)}`);
const sqlLines = (statements: readonly string[]): string[] =>
  script(statements).map((statement) => `    ${printableLines(statement, "    ")}`);

function modelLines(model: ModelDiff): string[] {
  const { statements = [], obstacles = [], flags = [] } = model.migration ?? {};
  return [
    `${printable(model.name)}: ${model.status === "unchanged" ? "downstream of a change" : model.status}`,
    ...indented([
      ...model.columns.map(columnLine),
      ...obstacles.map((obstacle) => `must be rebuilt: ${obstacle}`),
      ...flags.map((flag) => `needs ${flag}`),
    ]),
    ...sqlLines(statements),
    ...indented(workLines(model)),
  ];
}

const modelJson = ({ name, status, columns, migration, work }: ModelDiff): object => {
  const { partitions_computed = 0, written = [], reasons = [] } = work ? nodeJson(work) : {};
  return {
    name,
    status,
    columns: columns.map(({ name, from, to }) => ({
      name,
      from: from ? typeText(from) : null,
      to: to ? typeText(to) : null,
    })),
    statements: migration?.statements ?? [],
    rebuild_because: migration?.obstacles ?? [],
    needs: migration?.flags ?? [],
    recomputed: work !== undefined,
    partitions_computed,
    written,
    reasons,
  };
};

function countsOf({ models, removed }: DiffResult) {
  const count = (wanted: ModelDiff["status"]): number => models.filter(({ status }) => status === wanted).length;
  return { changed: count("changed"), new: count("new"), removed: removed.length, unchanged: count("unchanged") };
}

export const command: Command<"diff"> = async (context) => {
  if (context.flags.env !== undefined) return (await import("./diff-env.js")).command(context);
  const result = await diff(await context.open("read"), context.flags);
  const { models, removed, diagnostics } = result;
  const counts = countsOf(result);
  const differs = counts.changed + counts.new + counts.removed > 0;
  const summary = Object.entries(counts).map(([word, count]) => `${count} ${word}`);
  return {
    ...(differs && { exitCode: 1 }),
    json: {
      ...(differs && { status: "changed" }),
      counts,
      models: models.map(modelJson),
      removed: removed.map(({ table, statements }) => ({ table: tableLabel(table), statements })),
    },
    text: [
      ...models.filter(({ status, work }) => status === "new" || status === "changed" || work).flatMap(modelLines),
      ...removed.flatMap(({ table, statements }) => [
        `${printable(tableLabel(table))}: its model was removed, and it stays until you drop it`,
        ...sqlLines(statements),
      ]),
      `${summary.join(", ")}.`,
    ].join("\n"),
    diagnostics,
  };
};
