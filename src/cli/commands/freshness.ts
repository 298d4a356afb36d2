import { resolve } from "node:path";
import { freshness } from "../../engine/commands/freshness.js";
import { checkOutput } from "../../engine/commands/query/output.js";
import type { CommandResult, Context } from "../command.js";
import { ageJson, renderAges } from "../render/ages.js";

/** `source freshness` is the same, with an `--output` for dbt's sources.json. */
export async function command({ flags, open, cwd }: Context<"freshness" | "source freshness">): Promise<CommandResult> {
  const ws = await open("read", { writesIn: ({ hooks }) => hooks !== undefined });
  const output = "output" in flags ? flags.output : undefined;
  const agesFile = output === undefined ? undefined : resolve(cwd, output);
  if (agesFile) checkOutput(ws.project, agesFile, output ?? "");
  const ages = await freshness(ws, flags);
  ws.project.artifacts?.write({ ages, agesFile });
  return {
    json: { sources: ages.map(ageJson) },
    text: ages.length > 0 ? renderAges(ages) : "No selected source declares its freshness.",
    diagnostics: ages.flatMap(({ diagnostics }) => diagnostics),
  };
}
