import { counted } from "../../core/counted.js";
import { gathersHistory } from "../../core/model/history.js";
import type { ProjectNode } from "../../core/model/project.js";
import { formatWindow, windowJson } from "../../core/time.js";
import type { Replay } from "../../engine/commands/verify/replay.js";
import { isSteadyReplay, type Verified, verify } from "../../engine/commands/verify/verify.js";
import type { Command } from "../command.js";
import { badArguments } from "../flags.js";
import { renderRowDiff, rowDiffJson } from "../render/row-diff.js";
import { indented } from "../render/table.js";
import { printable } from "../render/text.js";

function replayText(name: string, replay: Replay): string {
  const { window, diff, duplicateKeys } = replay;
  const counts = `${counted(diff.left.rows, "row")}, then ${counted(diff.right.rows, "row")}`;
  const keys = duplicateKeys === undefined ? "" : `; ${counted(duplicateKeys, "duplicate key")}`;
  const head = `${name} replayed twice${window ? ` over ${formatWindow(window)}` : ""}: ${counts}${keys}`;
  return isSteadyReplay(replay)
    ? `${head}; the same rows.`
    : `${head}.\n${indented(renderRowDiff(diff, ["the first run", "the second"]))}`;
}

function sections(model: Verified): string[] {
  const { status, diff, ignoredColumns = [], replay } = model;
  const name = printable(model.name);
  return [
    status === "missing" && `${name} is not built.`,
    status === "skipped" &&
      `${name} was not compared: it has no query, or which rows it gives depends on the clock or on random().`,
    status === "different" &&
      diff &&
      `${name} differs from its full rebuild:\n${indented(renderRowDiff(diff, ["the table", "the rebuild"]))}`,
    ignoredColumns.length > 0 &&
      `${name} was compared without ${printable(ignoredColumns.join(", "))}, which may differ on every run.`,
    replay && replayText(name, replay),
  ].filter((section) => typeof section === "string");
}

/** What would bring a table that differs, or is missing, back to its rebuild. */
function adviceOn(node: ProjectNode, { diff }: Verified, isNative: boolean): string {
  if (!gathersHistory(node))
    return isNative
      ? "`ingot run` brings stale tables up to date, and `ingot run --rescan` also those that were edited in place."
      : "`ingot run --full-refresh --select <model>` rebuilds a table.";
  const [name, command] = [printable(node.name), isNative ? "run" : "build"];
  const update = `\`ingot ${command}\` brings ${name} up to date.`;
  return diff?.left.unmatched
    ? `${update} Rows that are left over then, such as those of deleted keys, are its history: only \`--discard-history ${name}\` drops them.`
    : update;
}

const modelJson = ({ name, status, diff, ignoredColumns, assumptions, replay }: Verified): object => ({
  name,
  status,
  ...(diff && rowDiffJson(diff)),
  ignored_columns: ignoredColumns,
  assumptions,
  replay: replay && {
    status: isSteadyReplay(replay) ? "same" : "different",
    window: replay.window && windowJson(replay.window),
    duplicate_keys: replay.duplicateKeys,
    ...rowDiffJson(replay.diff),
  },
});

export const command: Command<"verify"> = async ({ args, flags, open }) => {
  if (flags.window && !flags.repeat)
    throw badArguments("A window needs --repeat, which replays it.", "Without one, all of history is compared.");
  const ws = await open(flags.repeat ? "write" : "read");
  const { status, models, diagnostics } = await verify(ws, { ...flags, select: [...args.models, ...flags.select] });
  const same = models.filter((model) => model.status === "same").length;
  const checked = models.flatMap(({ assumptions = [] }) => assumptions).filter(({ holds }) => holds !== undefined);
  const held =
    checked.length > 0
      ? `; ${checked.filter(({ holds }) => holds).length} of ${counted(checked.length, "assumption")} ${checked.length === 1 ? "holds" : "hold"}`
      : "";
  const advice = models
    .filter((model) => model.status === "different" || model.status === "missing")
    .map((model) => adviceOn(ws.compiler.node(model.name), model, ws.project.format === "native"));
  const total = [`${same} of ${counted(models.length, "model")} equal their full rebuild${held}.`, ...new Set(advice)];
  return {
    exitCode: status === "ok" ? 0 : 1,
    json: { status, models: models.map(modelJson) },
    text: [...models.flatMap(sections), total.join("\n")].join("\n\n"),
    diagnostics,
  };
};
