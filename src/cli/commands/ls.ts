import { isEphemeral } from "../../compiler/compiler.js";
import { originOf } from "../../core/model/project.js";
import { strategyOf } from "../../core/model/strategy.js";
import { tableLabel } from "../../core/relation.js";
import { selectNodes } from "../../core/selectors.js";
import { codingOf, zoneText } from "../../core/time.js";
import type { Command } from "../command.js";
import { badArguments } from "../flags.js";
import { renderTable } from "../render/table.js";

export const command: Command<"ls"> = async ({ flags, open }) => {
  const { project, graph, compiler } = await open("read");
  const { kinds, models, exclude, scope } = flags;
  if (models.length > 0 && flags.select.length + kinds.length > 0)
    throw badArguments("--models excludes --select and --resource-type.", "Write --select with --resource-type model.");
  const selection = { select: [...flags.select, ...models], exclude, scope };
  const listed = project.tool?.list(selection);
  if (listed && !flags.json) return { text: listed.join("\n"), report: {} };
  const foreign = project.tool ? undefined : kinds.find((kind) => !["model", "seed", "source"].includes(kind));
  if (foreign) throw badArguments(`Only a dbt project lists the kind ${foreign}.`, "Choose from: model, seed, source.");
  const nodes = selectNodes(project, graph, selection)
    .map((name) => compiler.node(name))
    .filter(({ kind }) => project.tool || kinds.length === 0 || kinds.includes(kind))
    .map((node) => ({
      name: node.name,
      kind: node.kind,
      strategy: strategyOf(node),
      table: isEphemeral(node) || originOf(node) ? null : tableLabel(node.table),
      clock: node.clock ? { column: node.clock.column, grain: node.clock.grain, ...codingOf(node.clock) } : null,
      file: node.span.file.path,
      tags: node.tags,
      depends_on: graph.inputsOf(node.name),
    }));
  const rows = nodes.map(({ name, kind, strategy, clock, table }) => [
    ...[name, kind, strategy],
    clock ? `${clock.column} by ${clock.grain}${zoneText(clock)}` : "",
    table ?? "",
  ]);
  return {
    json: { nodes, listed },
    // With --quiet, only names, for scripts.
    text: flags.quiet
      ? nodes.map(({ name }) => name).join("\n")
      : renderTable(["name", "kind", "strategy", "clock", "table"], rows),
  };
};
