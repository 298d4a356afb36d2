/** What the commands that write models share. */
import { derived, integer, selectAll } from "../core/ir/build.js";
import type { Selection } from "../core/selectors.js";
import type { RunResult } from "../engine/commands/run/report.js";
import type { Workspace } from "../engine/workspace.js";
import type { CommandResult, FlagsOf, Services } from "./command.js";
import { printable } from "./render/text.js";

type Choosing = Pick<FlagsOf<"run">, "select" | "exclude" | "scope" | "tags" | "excludeTags" | "downstream">;

/** Bruin's flags and a command's own arguments, as selectors. */
export function selectionOf(
  { select, exclude, scope, tags, excludeTags, downstream }: Choosing,
  named: readonly string[],
): Selection {
  const tagged = (list: readonly string[]): string[] => list.map((tag) => `tag:${tag}`);
  const chosen = [...named, ...select, ...tagged(tags)];
  return {
    scope,
    select: downstream ? chosen.map((selector) => (selector.endsWith("+") ? selector : `${selector}+`)) : chosen,
    exclude: [...exclude, ...tagged(excludeTags)],
  };
}

/** Tells the reader all that is selected, also by arguments, since templates and `retry` depend on it. */
export const selecting = (
  { invocation }: Services["options"],
  { select, exclude }: Selection,
): Pick<Services["options"], "invocation"> => ({
  invocation: invocation && { ...invocation, args: { ...invocation.args, select, exclude } },
});

const SHOWN_ROWS = 10;

/** Adds the first rows of each table that is now up to date. */
export async function withFirstRows(
  ws: Workspace,
  { nodes }: RunResult,
  result: CommandResult,
): Promise<CommandResult> {
  const { renderRows } = await import("./render/table.js");
  const sections: string[] = [];
  for (const { name } of nodes.filter(({ status }) => status === "ran" || status === "fresh")) {
    const rows = await ws.read(name);
    const first =
      rows && (await (await ws.backend()).rows({ ...selectAll(derived(rows, "shown")), limit: integer(SHOWN_ROWS) }));
    if (first) sections.push(`${printable(name)}\n${renderRows(first)}`);
  }
  return { ...result, text: [...sections, result.text].join("\n\n") };
}
