import { isEphemeral } from "../../compiler/compiler.js";
import { strategyOf } from "../../core/model/strategy.js";
import { tableLabel } from "../../core/relation.js";
import { selectNodes } from "../../core/selectors.js";
import type { Command } from "../command.js";
import { renderTable } from "../render/table.js";

export const command: Command<"ls"> = async ({ flags, open }) => {
  const { project, graph, compiler } = await open("read");
  const nodes = selectNodes(project, graph, flags)
    .map((name) => compiler.node(name))
    .filter(({ kind }) => kind === (flags.kind ?? kind))
    .map((node) => ({
      name: node.name,
      kind: node.kind,
      strategy: strategyOf(node),
      table: isEphemeral(node) || (node.kind === "source" && node.files) ? null : tableLabel(node.table),
      clock: node.clock ? { column: node.clock.column, grain: node.clock.grain } : null,
      file: node.span.file.path,
      tags: node.tags,
      depends_on: graph.inputsOf(node.name),
    }));
  const rows = nodes.map(({ name, kind, strategy, clock, table }) => [
    ...[name, kind, strategy],
    clock ? `${clock.column} by ${clock.grain}` : "",
    table ?? "",
  ]);
  return {
    json: { nodes },
    // With --quiet, only names, for scripts.
    text: flags.quiet
      ? nodes.map(({ name }) => name).join("\n")
      : renderTable(["name", "kind", "strategy", "clock", "table"], rows),
  };
};
