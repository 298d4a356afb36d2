import { columnLabel } from "../../core/algebra/column-graph.js";
import { lineage } from "../../engine/commands/lineage.js";
import type { Command } from "../command.js";
import { printable } from "../render/text.js";

const section = (title: string, names: readonly string[]): string[] =>
  names.length === 0 ? [`${title} no column.`] : [`${title}:`, ...names.map((name) => `  ${printable(name)}`)];

export const command: Command<"lineage"> = async ({ args, flags, open }) => {
  const ws = await open("read", { offline: true, asWritten: true });
  const found = await lineage(ws, args.column, flags.scope);
  const { decidesRowsOf, diagnostics } = found;
  const column = columnLabel(found.column);
  const [upstream, downstream] = [found.upstream.map(columnLabel), found.downstream.map(columnLabel)];
  const lines = [
    ...section(`${printable(column)} comes from`, upstream),
    ...section("It goes into", downstream),
    ...(decidesRowsOf.length > 0 ? section("It helps decide which rows there are in", decidesRowsOf) : []),
  ];
  return {
    json: { column, upstream, downstream, decides_rows_of: decidesRowsOf },
    text: lines.join("\n"),
    diagnostics,
  };
};
