/** Follows docs/tutorial.md as a reader would. After a change, rewrite it with `npx vitest run --project long tutorial --update`. */
import { execFileSync } from "node:child_process";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ingot, repoRoot, tempProject } from "../support/cli.js";

const page = join(repoRoot, "docs/tutorial.md");

test("docs/tutorial.md shows what its commands print", async () => {
  // All that the reader has: an empty folder, with the package installed.
  const cwd = tempProject();
  symlinkSync(join(repoRoot, "node_modules"), join(cwd, "node_modules"), "junction");
  const failed: string[] = [];

  async function shell(script: string): Promise<string> {
    if (!script.startsWith("npx ingot ")) return execFileSync("sh", ["-ec", script], { cwd, encoding: "utf8" });
    const [, , ...args] = script.match(/"[^"]*"|\S+/g)?.map((word) => word.replaceAll('"', "")) ?? [];
    const { code, stdout, stderr } = await ingot(cwd, ...args);
    if (code !== 0) failed.push(`${args[0]} exits ${code}`);
    return (stderr + stdout).replaceAll(`${cwd}/`, "").replace(/ +(in )?\d+\.\d+ ?s(\.?)$/gm, "$2");
  }

  async function regenerated(piece: string): Promise<string> {
    if (piece.startsWith("```sh")) await shell(piece.slice("```sh".length, -"```".length));
    if (!piece.startsWith("```console")) return piece;
    let session = "";
    for (const [prompt, line] of piece.matchAll(/^\$ (.*)\n/gm)) session += prompt + (await shell(line));
    return `\`\`\`console\n${session.trimEnd()}\n\`\`\``;
  }

  let text = "";
  for (const piece of readFileSync(page, "utf8").split(/^(```(?:sh|console)\n[\s\S]*?^```)$/m)) {
    text += await regenerated(piece);
  }
  await expect(text).toMatchFileSnapshot(page);
  expect(failed).toEqual(["diff exits 1", "run exits 1"]);
});

test("the README's session is one of the tutorial's", () => {
  const [, session] = /^```console\n([\s\S]*?)^```$/m.exec(readFileSync(join(repoRoot, "README.md"), "utf8")) ?? [];
  expect(readFileSync(page, "utf8")).toContain(session);
});
