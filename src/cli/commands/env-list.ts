import { listEnvironments } from "../../engine/commands/env/register.js";
import type { Command } from "../command.js";
import { renderTable } from "../render/table.js";

export const command: Command<"env list"> = async ({ open }) => {
  const entries = await listEnvironments(await open("read", { environment: undefined }));
  const environments = entries.map(({ name, created, lastRun, holdings }) => ({
    name,
    created,
    last_run: lastRun,
    models: holdings.map(({ node }) => node),
  }));
  const rows = environments.map(({ name, last_run, models }) => [name, last_run, models.join(", ")]);
  return {
    json: { environments },
    text: rows.length > 0 ? renderTable(["environment", "last run", "models"], rows) : "There are no environments.",
  };
};
