import { counted } from "../../core/counted.js";
import { vacuum } from "../../engine/commands/vacuum.js";
import type { Command } from "../command.js";
import { renderTable } from "../render/table.js";

export const command: Command<"vacuum"> = async ({ flags, open }) => {
  const tables = await vacuum(await open(flags.dryRun ? "read" : "write"), flags);
  const json = { dry_run: flags.dryRun, tables };
  const rows = tables.filter(({ files }) => files > 0);
  if (rows.length === 0) return { json, text: `Nothing to remove from ${counted(tables.length, "table")}.` };
  const total = (key: "files" | "bytes"): number => rows.reduce((sum, row) => sum + row[key], 0);
  const listing = renderTable(
    ["table", { name: "files", align: "right" }, { name: "bytes", align: "right" }],
    rows.map(({ table, files, bytes }) => [table, files, bytes]),
  );
  const verb = flags.dryRun ? "Would remove" : "Removed";
  return {
    json,
    text: `${listing}\n\n${verb} ${counted(total("files"), "file")}, ${counted(total("bytes"), "byte")}.`,
  };
};
