import { readFileSync } from "node:fs";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { codes } from "../../src/core/codes.js";

const introduction = `# Error and warning codes

<!-- Generated from src/core/codes.ts by: npx vitest run --project local error-codes --update -->

Every error and warning has a code, which scripts may match on: it is in brackets on stderr, and is \`code\` in the
\`diagnostics\` of \`--json\` and of the [library](library.md). The message gives the particulars and the next step. One code
can be an error in one place and a warning in another. A row with several codes tells of them in their order.

| Codes | Meaning |
|---|---|`;

const areas = Object.entries<readonly (readonly string[])[]>(codes);
const listed = areas.flatMap(([, rows]) => rows.flatMap((row) => row.slice(1)));

// The type checker holds the other direction: no diagnostic can have a code that is not listed.
test("each listed code is listed once, and is in use", () => {
  const files = globSync("src/**/*.ts", { ignore: ["**/*.test.ts", "src/core/codes.ts"] });
  const source = files.map((file) => readFileSync(file, "utf8")).join("\n");
  expect(listed.filter((code, at) => listed.indexOf(code) !== at)).toEqual([]);
  expect(listed.filter((code) => !source.includes(`"${code}"`))).toEqual([]);
});

test("docs/errors.md lists the codes that exist", async () => {
  const line = ([meaning, ...names]: readonly string[]) => `| \`${names.join("`, `")}\` | ${meaning} |`;
  const lines = areas.flatMap(([area, rows]) => [`| **${area}** | |`, ...rows.map(line)]);
  await expect(`${[introduction, ...lines].join("\n")}\n`).toMatchFileSnapshot("../../docs/errors.md");
});
