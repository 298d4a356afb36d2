import { previews, reportOn } from "../../engine/commands/dbt/queries.js";
import { exportRows } from "../../engine/commands/query/export.js";
import type { Command } from "../command.js";
import { badArguments } from "../flags.js";
import { rowsJson } from "../render/row-diff.js";
import { renderRows } from "../render/table.js";
import { printable } from "../render/text.js";

const DEFAULT_LIMIT = 5;

export const command: Command<"show"> = async ({ flags, open }) => {
  const { inline, select, selector, limit = DEFAULT_LIMIT } = flags;
  const ws = await open("read");
  if ((inline === undefined) === (select.length === 0 && selector === undefined))
    throw badArguments("show needs either --select or --inline.", "Write ingot show --select NAME.");
  const [shown, rendered] = await previews(ws, { ...flags, limit });
  const [sections, results]: [string[], object[]] = [[], []];
  for (const { name, query } of shown) {
    if (flags.output === "json" && !flags.json) {
      const chunks: Buffer[] = [];
      await exportRows(ws, query, { format: "json", sink: async (chunk) => void chunks.push(Buffer.from(chunk)) });
      const node = name === undefined ? "" : `"node": ${JSON.stringify(name)}, `;
      sections.push(`{${node}"show": ${Buffer.concat(chunks).toString().trim()}}`);
    } else {
      const rows = await (await ws.backend()).rows(query);
      results.push({ name, rows: rowsJson(rows) });
      sections.push(`${name === undefined || flags.quiet ? "" : `${printable(name)}\n`}${renderRows(rows)}\n`);
    }
  }
  return {
    json: { results },
    report: inline === undefined ? reportOn(rendered) : {},
    text: sections.join("\n"),
    diagnostics: rendered.flatMap((each) => (each.status === "failed" ? each.diagnostics : [])),
  };
};
