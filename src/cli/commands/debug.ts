import { debug } from "../../engine/commands/dbt/project.js";
import type { Command } from "../command.js";
import { printable } from "../render/text.js";

export const command: Command<"debug"> = async ({ options }) => {
  const { project, target } = await debug(options);
  const { name, type, schema } = target;
  return {
    json: { project, target: { name, type, schema } },
    text: printable(`Project ${project} reaches target ${name} (${type}, schema ${schema}). All checks passed.`),
  };
};
