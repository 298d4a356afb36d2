import { counted } from "../../core/counted.js";
import { tableLabel } from "../../core/relation.js";
import { type Pruned, prune } from "../../engine/commands/prune.js";
import type { Command } from "../command.js";
import { renderTable } from "../render/table.js";

function rowsOf({ table, node = "", isGone, helpers, holdsHistory }: Pruned): string[][] {
  const labels = [...(isGone ? [] : [table]), ...helpers].map(tableLabel);
  return labels.map((label, at) => [
    label,
    node,
    holdsHistory && at === 0 ? "holds history" : at > 0 || isGone ? "helper" : "",
  ]);
}

export const command: Command<"prune"> = async ({ flags, open }) => {
  const pruned = await prune(await open(flags.yes ? "write" : "read"), flags);
  const tables = pruned.map(({ table, node, isGone, helpers, holdsHistory }) => ({
    table: tableLabel(table),
    model: node ?? null,
    exists: !isGone,
    helpers: helpers.map(tableLabel),
    history: holdsHistory,
  }));
  const [json, rows] = [{ dropped: flags.yes, tables }, pruned.flatMap(rowsOf)];
  if (rows.length === 0) return { json, text: "Nothing to prune." };
  const count = counted(rows.length, "table");
  const consent = pruned.some(({ holdsHistory }) => holdsHistory)
    ? ", and needs --discard-history for each that holds history"
    : "";
  const summary = flags.yes ? `Dropped ${count}.` : `\`ingot prune --yes\` drops ${count}${consent}.`;
  return { json, text: `${renderTable(["table", "built for", "note"], rows)}\n\n${summary}` };
};
