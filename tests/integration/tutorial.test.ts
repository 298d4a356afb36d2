/** Follows docs/tutorial.md as a reader would. After a change, rewrite it with `npx vitest run --project local tutorial --update`. */
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { copyExample, ingot, repoRoot } from "../support/cli.js";

const page = join(repoRoot, "docs/tutorial.md");

test("docs/tutorial.md shows what its commands print", async () => {
  const stages = copyExample("tutorial");
  rmSync(join(stages, "work"), { recursive: true, force: true });
  let cwd = resolve(stages, "../..");
  const failed: string[] = [];

  async function shell(line: string): Promise<string> {
    const [program, ...args] = line.match(/"[^"]*"|\S+/g)?.map((word) => word.replaceAll('"', "")) ?? [];
    const [from, to] = args.slice(-2).map((path) => resolve(cwd, path));
    if (program === "cd") cwd = from;
    else if (program === "cp") cpSync(from, to, { recursive: true });
    else if (program === "rm") rmSync(from);
    else if (program === "node") return execFileSync(process.execPath, args, { cwd, encoding: "utf8" });
    else {
      const { code, stdout, stderr } = await ingot(cwd, ...args.slice(1));
      if (code !== 0) failed.push(`${args[1]} exits ${code}`);
      return (stderr + stdout).replaceAll(`${cwd}/`, "").replace(/ +(in )?\d+\.\d+ ?s(\.?)$/gm, "$2");
    }
    return "";
  }

  async function regenerated(piece: string): Promise<string> {
    const [, file] = /^<!-- (.*) -->/.exec(piece) ?? [];
    if (file) return `<!-- ${file} -->\n\`\`\`sql\n${readFileSync(join(cwd, file), "utf8")}\`\`\``;
    if (!piece.startsWith("```console")) return piece;
    let session = "";
    for (const [prompt, line] of piece.matchAll(/^\$ (.*)\n/gm)) session += prompt + (await shell(line));
    return `\`\`\`console\n${session.trimEnd()}\n\`\`\``;
  }

  let text = "";
  for (const piece of readFileSync(page, "utf8").split(/^((?:<!-- .* -->\n```sql|```console)\n[\s\S]*?^```)$/m)) {
    text += await regenerated(piece);
  }
  await expect(text).toMatchFileSnapshot(page);
  expect(failed).toEqual(["diff exits 1", "run exits 1", "run exits 1"]);
});

test("the README's session is one of the tutorial's", () => {
  const [, session] = /^```console\n([\s\S]*?)^```$/m.exec(readFileSync(join(repoRoot, "README.md"), "utf8")) ?? [];
  expect(readFileSync(page, "utf8")).toContain(session);
});
