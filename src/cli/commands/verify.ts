import { counted } from "../../core/counted.js";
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
  const isBehind = models.some((model) => model.status === "different" || model.status === "missing");
  const mend =
    ws.project.format === "native"
      ? "`ingot run` brings stale tables up to date, and `ingot run --rescan` also those that were edited in place."
      : "`ingot run --full-refresh --select <model>` rebuilds a table.";
  const total = [
    `${same} of ${counted(models.length, "model")} equal their full rebuild${held}.`,
    ...(isBehind ? [mend] : []),
  ];
  return {
    exitCode: status === "ok" ? 0 : 1,
    json: { status, models: models.map(modelJson) },
    text: [...models.flatMap(sections), total.join("\n")].join("\n\n"),
    diagnostics,
  };
};
