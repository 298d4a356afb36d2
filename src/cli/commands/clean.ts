import { clean } from "../../engine/commands/dbt/clean.js";
import type { Command } from "../command.js";
import { printable } from "../render/text.js";

export const command: Command<"clean"> = async ({ options }) => {
  const { removed, warnings } = await clean(options);
  const text = removed.map((path) => printable(`Cleaned ${path}`)).join("\n") || "There is nothing to clean.";
  return { json: { cleaned: removed }, text, diagnostics: warnings };
};
