import { expect, test } from "vitest";
import type { OptionSpec } from "../../src/cli/flags.js";
import { everyCommand } from "../../src/cli/shared-flags.js";
import { type CommandSpec, commands } from "../../src/cli/table.js";

const introduction = `# Command line

<!-- Generated from src/cli/table.ts by: npx vitest run --project local cli-reference --update -->

\`ingot COMMAND --help\` has each command's details and examples. Results go to stdout; progress and [diagnostics](errors.md) go
to stderr. The exit code is 0 when done, 1 for a refusal, a failure or a difference, and 2 for bad arguments or configuration.
Windows are half-open, in UTC or [a clock's own zone](reach.md#local-days-and-integer-clocks). A bound is a date, or a time
such as \`2026-04-10 08:00\`.`;

const all: [string, CommandSpec][] = Object.entries(commands);
const code = (text: string) => `\`${text}\``;
const row = (cells: readonly string[]) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
const table = (heads: readonly string[], rows: readonly (readonly string[])[]) =>
  [row(heads), `${"|---".repeat(heads.length)}|`, ...rows.map(row)].join("\n");
const optionsOf = (flags: CommandSpec["flags"]) => Object.values(flags).flatMap((flag) => flag.options);

function commandRow([name, { summary, alias, args }]: [string, CommandSpec]): string[] {
  const listed = Object.values(args);
  const usage = code([name, ...listed.map(({ syntax }) => syntax)].join(" "));
  return [alias ? `${usage}, or ${code(alias)}` : usage, summary, listed.map(({ help }) => help).join("; ")];
}

interface Use extends OptionSpec {
  readonly takers: readonly string[];
}

const longName = ({ syntax }: OptionSpec) => syntax.slice(syntax.indexOf("--"));

/** Each option once, with the commands in which it has that meaning. Those of every command come first. */
function uses(): Use[] {
  const found = new Map<string, Use>();
  for (const [name, { flags }] of all) {
    for (const option of optionsOf(flags)) {
      const key = `${option.syntax} ${option.help}`;
      found.set(key, { ...option, takers: [...(found.get(key)?.takers ?? []), name] });
    }
  }
  const sorted = [...found.values()].toSorted((a, b) => longName(a).localeCompare(longName(b), "en"));
  return [...optionsOf(everyCommand).map((option) => ({ ...option, takers: ["All"] })), ...sorted];
}

const isForOtherTool = ({ group = "" }: OptionSpec) => group.startsWith("Options for");
const optionTable = (options: readonly Use[]) =>
  table(
    ["Option", "Meaning", "Commands"],
    options.map(({ syntax, help, takers }) => [code(syntax), help, takers.join(", ")]),
  );

test("docs/cli.md describes the commands that exist", async () => {
  const blocks = [
    introduction,
    table(["Command", "Does", "Argument"], all.map(commandRow)),
    "## Options",
    optionTable(uses().filter((use) => !isForOtherTool(use))),
    "## Options for dbt, Bruin and Profiles projects",
    optionTable(uses().filter(isForOtherTool)),
  ];
  await expect(`${blocks.join("\n\n")}\n`).toMatchFileSnapshot("../../docs/cli.md");
});
