import { nodeNamed } from "../../core/selectors.js";
import { history, type Manifest } from "../../engine/commands/history.js";
import type { Command } from "../command.js";
import { renderTable } from "../render/table.js";

const numbers = ["ran", "fresh", "failed", "partitions", "seconds"].map((name) => ({ name, align: "right" as const }));

function rowOf({ started_at, command, window, status, models, seconds }: Manifest): (string | number)[] {
  const count = (wanted: string): number => models.filter((model) => model.status === wanted).length;
  const partitions = models.reduce((sum, model) => sum + model.partitions_computed, 0);
  const started = started_at.slice(0, 19).replace("T", " ");
  return [
    started,
    command,
    window ? `[${window.join(", ")})` : "",
    status,
    ...["ran", "fresh", "failed"].map(count),
    partitions,
    seconds.toFixed(2),
  ];
}

export const command: Command<"history"> = async ({ args, flags, open }) => {
  const ws = await open("read");
  const model = args.model === undefined ? undefined : nodeNamed(ws.project, args.model, flags.scope).name;
  const runs = (await history(ws, { model, limit: flags.limit })).map((run) => ({
    ...run,
    models: run.models.filter(({ name }) => name === (model ?? name)),
  }));
  const table = renderTable(["started (UTC)", "command", "window", "status", ...numbers], runs.map(rowOf));
  return { json: { runs }, text: runs.length > 0 ? table : `No run on target ${ws.project.target.name} is recorded.` };
};
