import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";

const folders = ["src/compiler", "src/engine/commands", "src/cli"];

/** Files that have yet to ask `abilitiesOf`. */
const exempt = ["src/engine/commands/test/feed.ts", "src/engine/commands/verify/replay.ts"];

const nameTest = /\btype [!=]== "(duckdb|delta|spark)"|switch \([\w.]*target\.type\)/;

test("code asks what a target can do, and never what it is called", () => {
  const files = folders.flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: "utf8" }).map((file) => `${folder}/${file}`),
  );
  const checked = files.filter((file) => /(?<!\.test)\.ts$/.test(file) && !exempt.includes(file));
  expect(checked).not.toEqual([]);
  expect(checked.filter((file) => nameTest.test(readFileSync(file, "utf8")))).toEqual([]);
});
