import { expect, test } from "vitest";
import type { Flag } from "../../src/cli/flags.js";
import { everyCommand } from "../../src/cli/shared-flags.js";
import { type CommandSpec, commands } from "../../src/cli/table.js";

const introduction = `# Command line

<!-- Generated from src/cli/table.ts by: npx vitest run --project local cli-reference --update -->

Results go to stdout; progress and diagnostics go to stderr. With \`--json\`, stdout is one JSON document, on failure too.
Windows are half-open, in UTC or [a clock's own zone](clocks.md), and a bound is a date or a time such as \`2026-04-10 08:00\`.

| Exit code | Means |
|---|---|
| 0 | Done |
| 1 | A refusal; a failed model, test or check; or a difference was found |
| 2 | Bad arguments or configuration |`;

const cell = (text: string) => text.replaceAll("|", "\\|");
const table = (heading: string, rows: readonly { syntax: string; help: string }[]) =>
  rows.length === 0
    ? []
    : [
        [
          `| ${heading} | Meaning |`,
          "|---|---|",
          ...rows.map((row) => `| \`${cell(row.syntax)}\` | ${cell(row.help)} |`),
        ].join("\n"),
      ];
const options = (flags: Record<string, Flag<unknown>>) =>
  table(
    "Option",
    Object.values(flags).flatMap((flag) => flag.options),
  );

function section(name: string, { summary, details, alias, examples, args, flags }: CommandSpec): string[] {
  const usage = ["ingot", name, ...Object.values(args).map(({ syntax }) => syntax)].join(" ");
  return [
    `## ${name}`,
    `\`${usage}\`${alias ? ` (also \`ingot ${alias}\`)` : ""}`,
    `${summary}.${details ? ` ${details}` : ""}`,
    ...table("Argument", Object.values(args)),
    ...options(flags),
    ...(examples ? [["```sh", ...examples, "```"].join("\n")] : []),
  ];
}

test("docs/cli.md describes the commands that exist", async () => {
  const all: [string, CommandSpec][] = Object.entries(commands);
  const index = all.map(([name, { summary }]) => `| [${name}](#${name.replace(" ", "-")}) | ${summary} |`);
  const blocks = [
    introduction,
    ["| Command | Does |", "|---|---|", ...index].join("\n"),
    "## Options of every command",
    ...options(everyCommand),
    ...all.flatMap(([name, spec]) => section(name, spec)),
  ];
  await expect(`${blocks.join("\n\n")}\n`).toMatchFileSnapshot("../../docs/cli.md");
});
