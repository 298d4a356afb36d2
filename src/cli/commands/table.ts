import { nodeNamed } from "../../core/selectors.js";
import { findNamed, typeText } from "../../core/types.js";
import type { Command } from "../command.js";
import { jsonText } from "../render/json.js";
import { renderTable } from "../render/table.js";

export const command: Command<"table"> = async ({ args, flags, open }) => {
  const ws = await open("read", { offline: true });
  const node = nodeNamed(ws.project, args.model, flags.scope);
  const columns = (await ws.columnsOf(node.name)).map(({ name, type }) => ({
    name,
    type: typeText(type),
    description: findNamed(node.columns, name)?.description,
  }));
  const json = { name: node.name, columns };
  const described = columns.some(({ description }) => description);
  const table = renderTable(
    ["column", "type", ...(described ? ["description"] : [])],
    columns.map(({ name, type, description = "" }) => [name, type, ...(described ? [description] : [])]),
  );
  return { json, text: flags.format === "json" ? jsonText(json) : table };
};
