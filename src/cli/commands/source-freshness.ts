import { resolve } from "node:path";
import { formatInstant } from "../../core/time.js";
import { type FreshnessResult, freshness } from "../../engine/commands/freshness.js";
import { checkOutput } from "../../engine/commands/query/output.js";
import type { Command } from "../command.js";
import { renderTable } from "../render/table.js";

const ageOf = ({ loadedAt, measuredAt }: FreshnessResult): number | null =>
  loadedAt === undefined ? null : Math.round((measuredAt - loadedAt) / 1000);

const newestOf = ({ loadedAt }: FreshnessResult): string | null =>
  loadedAt === undefined ? null : formatInstant(loadedAt);

export const command: Command<"source freshness"> = async ({ flags, open, cwd }) => {
  const ws = await open("read", { writesIn: ({ hooks }) => hooks !== undefined });
  const agesFile = flags.output === undefined ? undefined : resolve(cwd, flags.output);
  if (agesFile) checkOutput(ws.project, agesFile, flags.output ?? "");
  const ages = await freshness(ws, flags);
  ws.project.artifacts?.write({ ages, agesFile });
  const rows = ages.map((each) => {
    const age = ageOf(each);
    return [each.name, each.status, newestOf(each) ?? "", age === null ? "" : (age / 3600).toFixed(1)];
  });
  const headings = ["source", "status", "newest row (UTC)", { name: "hours ago", align: "right" } as const];
  return {
    json: {
      sources: ages.map((each) => ({
        name: each.name,
        status: each.status,
        loaded_at: newestOf(each),
        age_seconds: ageOf(each),
      })),
    },
    text: ages.length > 0 ? renderTable(headings, rows) : "No selected source declares its freshness.",
    diagnostics: ages.flatMap(({ diagnostics }) => diagnostics),
  };
};
