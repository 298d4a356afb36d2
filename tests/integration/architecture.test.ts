/** Rules of the architecture that are not about imports. */
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";

function matching(folders: string[], pattern: RegExp): string[] {
  const files = folders
    .flatMap((folder) => readdirSync(folder, { recursive: true, encoding: "utf8" }).map((file) => `${folder}/${file}`))
    .filter((file) => /(?<!\.test)\.ts$/.test(file));
  expect(files).not.toEqual([]);
  return files.filter((file) => pattern.test(readFileSync(file, "utf8")));
}

test("code asks what a target can do, and never what it is called", () => {
  const nameTest = /\btype [!=]== "(duckdb|delta|spark)"|switch \([\w.]*target\.type\)/;
  expect(matching(["src/core", "src/compiler", "src/engine", "src/cli"], nameTest)).toEqual([]);
});

test("the engine asks a model's maintainer, and never for its strategy", () => {
  expect(matching(["src/engine", "src/cli"], /\.strategy\b(?!\.js)|\bstrategy\.kind/)).toEqual([]);
});
