import { isError } from "../../core/diagnostic.js";
import { strategyOf } from "../../core/model/strategy.js";
import { formatWindow, partitionAt, windowJson } from "../../core/time.js";
import { type Explanation, explain } from "../../engine/commands/explain/explain.js";
import { explanationJson } from "../../engine/commands/explain/json.js";
import type { Workspace } from "../../engine/workspace.js";
import type { Command, CommandResult, FlagsOf } from "../command.js";
import { badArguments } from "../flags.js";
import { comment, script } from "../render/run.js";

async function showSql(
  ws: Workspace,
  { node, increments }: Explanation,
  { period }: FlagsOf<"explain">,
): Promise<CommandResult> {
  if (node.kind !== "model")
    throw badArguments(`${node.name} is a ${node.kind}, so it has no SQL.`, "Name a model: `ingot ls` lists them.");
  if (strategyOf(node) === "ephemeral")
    throw badArguments(`${node.name} is ephemeral, so no statement builds it.`, "Name a model that reads it.");
  const { statementsByTrigger } = await import("../../engine/commands/explain/triggers.js");
  const { sessionStatements } = await import("../../engine/execute/spelling.js");
  const window = period ?? partitionAt(ws.startedAt, increments?.clock.grain ?? "day");
  const triggers = await statementsByTrigger(ws, node, window);
  const session = await sessionStatements(ws.project);
  const blocks = triggers.flatMap(({ trigger, windows, statements }) => [
    "",
    comment(`trigger: ${trigger}`),
    ...(windows ? [comment(`writes ${windows.map(formatWindow).join(" ") || "nothing"}`)] : []),
    ...script(statements),
  ]);
  const heading = `${node.name}${period ? ` over ${formatWindow(period)}` : ", as of now; --period gives a window"}`;
  return {
    json: {
      period: windowJson(window),
      session,
      triggers: triggers.map((each) => ({ ...each, windows: each.windows?.map(windowJson) })),
    },
    text: [comment(heading), ...script(session), ...blocks].join("\n"),
  };
}

export const command: Command<"explain"> = async ({ args, flags, open, terminal }) => {
  const example = "ingot explain MODEL --show-sql --period 2026-04-10..2026-04-11";
  if (flags.period && !flags.showSql) throw badArguments("--period needs --show-sql.", `Write ${example}.`);
  if (flags.showSql && args.model === undefined) throw badArguments("--show-sql needs a model.", `Write ${example}.`);
  if (args.model !== undefined && flags.select.length + flags.exclude.length > 0)
    throw badArguments("A model and a selection were both given.", "Give one model, or --select and --exclude.");

  const ws = await open("read", { offline: true });
  const explanations = await explain(ws, { ...flags, model: args.model });
  const diagnostics = explanations.flatMap((each) => each.diagnostics);
  const json = {
    execution_order: explanations.map(({ node }) => node.name),
    models: Object.fromEntries(explanations.map((each) => [each.node.name, explanationJson(each)])),
  };
  if (flags.json && !flags.showSql) return { json, diagnostics };
  const { renderExplanation, renderOverview } = await import("../render/explain.js");
  const one = args.model === undefined ? undefined : explanations[0];
  if (!one) return { json, text: renderOverview(explanations), diagnostics };
  if (!flags.showSql) return { json, text: renderExplanation(one, terminal?.color ?? false), diagnostics };
  const shown = diagnostics.some(isError) ? {} : await showSql(ws, one, flags);
  return { ...shown, json: { ...json, ...shown.json }, diagnostics };
};
