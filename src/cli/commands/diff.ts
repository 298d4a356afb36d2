import { diff } from "../../engine/commands/diff/diff.js";
import type { Command, FlagsOf } from "../command.js";
import { badArguments } from "../flags.js";
import { countsOf, diffJson, diffText } from "../render/diff.js";

function checkFlags({ against, format, env, database, json }: FlagsOf<"diff">): void {
  if (env !== undefined && (against !== undefined || format !== "text"))
    throw badArguments("diff --env compares rows, and takes neither --against nor --format.", "Drop one of them.");
  if (against !== undefined && database !== undefined)
    throw badArguments("--against opens no target, so --database has no use.", "Drop one of them.");
  if (json && format !== "text")
    throw badArguments(`--json and --format ${format} both want stdout.`, "Drop one of them.");
}

export const command: Command<"diff"> = async (context) => {
  const { flags } = context;
  checkFlags(flags);
  if (flags.env !== undefined) return (await import("./diff-env.js")).command(context);
  const ws = await context.open("read", { against: flags.against });
  const result = await diff(ws, flags);
  const counts = countsOf(result);
  const differs =
    counts.changed + counts.new + counts.renamed + counts.removed > 0 ||
    result.models.some((model) => model.restsOnUndescribed);
  // Before any text is cut short, since a part of a secret is harder to tell.
  const markdown = async (): Promise<string> =>
    (await import("../render/diff-markdown.js")).diffMarkdown(
      ws.secrets.hideIn(result),
      ws.project.target.name,
      ws.warnings,
    );
  return {
    ...(differs && { exitCode: 1 }),
    json: { ...(differs && { status: "changed" }), ...diffJson(result) },
    text: flags.format === "markdown" ? await markdown() : diffText(result),
    diagnostics: result.diagnostics,
  };
};
