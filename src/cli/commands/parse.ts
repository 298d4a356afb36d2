import { counted } from "../../core/counted.js";
import { toolOf } from "../../engine/commands/dbt/queries.js";
import type { Command } from "../command.js";

export const command: Command<"parse"> = async ({ open }) => {
  const ws = await open("read");
  const diagnostics = toolOf(ws, "parse").faults();
  const { nodes, checks, tests } = ws.project;
  const counts = { nodes: nodes.length, checks: checks.length, tests: tests.length };
  const text = `Read ${counted(counts.nodes, "node")}, ${counted(counts.checks, "check")} and ${counted(counts.tests, "test")}.`;
  return { json: counts, text, diagnostics, report: {}, exitCode: diagnostics.length > 0 ? 2 : 0 };
};
