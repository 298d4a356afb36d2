import { counted } from "../../core/counted.js";
import { tableLabel } from "../../core/relation.js";
import { selectNodes } from "../../core/selectors.js";
import { formatWindow, windowJson } from "../../core/time.js";
import { type CopyResult, copyTables } from "../../engine/commands/copy.js";
import type { Command } from "../command.js";
import { badArguments } from "../flags.js";
import { printable } from "../render/text.js";

function line(result: CopyResult): string[] {
  if (result.status === "failed") return [];
  const table = printable(tableLabel(result.table));
  if (result.status === "fresh") return [`${table} is equal already`];
  return [
    `${table}: ${counted(result.rows, "row")} replaced ${result.written?.map(formatWindow).join(" ") ?? "the table"}`,
  ];
}

const resultJson = (result: CopyResult): object => ({
  name: result.name,
  status: result.status,
  ...(result.status !== "failed" && {
    table: tableLabel(result.table),
    rows: result.rows,
    written: result.written?.map(windowJson) ?? "all",
  }),
});

export const command: Command<"copy"> = async ({ flags, open }) => {
  if (flags.env !== undefined)
    throw badArguments("An environment has no sources of its own to copy.", "Leave out --env: it reads production's.");
  if (flags.from === flags.to) throw badArguments(`--from and --to are both ${flags.to}.`, "Name two targets.");
  const [from, to] = [await open("read", { target: flags.from }), await open("write", { target: flags.to })];
  const nodes = selectNodes(from.project, from.graph, flags)
    .map((name) => from.compiler.node(name))
    .filter(({ kind }) => kind === "source" || flags.select.length > 0);
  const results = await copyTables(from, to, { ...flags, nodes });
  return {
    json: { from: flags.from, to: flags.to, models: results.map(resultJson) },
    text: results.length > 0 ? results.flatMap(line).join("\n") : "Nothing to copy.",
    diagnostics: results.flatMap((result) => (result.status === "failed" ? result.diagnostics : [])),
  };
};
