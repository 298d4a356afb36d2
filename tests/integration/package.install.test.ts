/** The committed tree, installed as users install it, on a machine that has Node and nothing else. */
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { repoRoot, tempProject, writeFiles } from "../support/cli.js";
import { openEditor } from "../support/editor.js";

const root = tempProject();
const [bin, clone] = [join(root, "bin"), join(root, "clone")];
mkdirSync(bin);
// Git's own scripts need the last four.
for (const tool of ["node", "npm", "npx", "git", "sh", "basename", "sed", "uname", "dirname"]) {
  symlinkSync(execFileSync("sh", ["-c", `command -v ${tool}`], { encoding: "utf8" }).trim(), join(bin, tool));
}
execFileSync("git", ["clone", "--quiet", repoRoot, clone]);

const env = { ...process.env, PATH: bin, npm_config_audit: "false", npm_config_prefer_offline: "true", NO_COLOR: "1" };
const sh = async (cwd: string, program: string, ...args: string[]) =>
  (await promisify(execFile)(program, args, { cwd, env })).stdout;

async function packed(): Promise<string> {
  symlinkSync(join(repoRoot, "node_modules"), join(clone, "node_modules"));
  const output = await sh(clone, "npm", "pack", "--silent", "--pack-destination", root);
  return join(root, output.trim().split("\n").at(-1));
}

test.each([
  ["npm pack", packed],
  ["a git URL", async () => `git+${pathToFileURL(clone)}`],
])("installed from %s, the command and the library work", async (_, source) => {
  const dir = tempProject({ "package.json": '{"type": "module"}' });
  await sh(dir, "npm", "install", await source());
  const ingot = (...args: string[]) => sh(dir, join(dir, "node_modules/.bin/ingot"), ...args);
  await ingot("init", "demo");
  await ingot("build", "--project-dir", "demo");
  expect(await ingot("verify", "--project-dir", "demo")).toContain("2 of 2 models equal their full rebuild");
  await ingot("docs", "generate", "--format", "html", "--project-dir", "demo");

  const editor = await openEditor(join(dir, "demo"), { program: join(dir, "node_modules/.bin/ingot") });
  expect(await editor.type("models/new.sql", "SELECT nope")).toMatchObject([{ code: "unknown-column" }]);
  await editor.quit();

  const page = readFileSync(join(repoRoot, "docs/library.md"), "utf8");
  const [, example, printed] = /```ts\n(.*?)```\s*```text\n(.*?)```/s.exec(page);
  const compilerOptions = { strict: true, module: "nodenext", target: "es2022", skipLibCheck: false, types: [] };
  writeFiles(dir, {
    "example.ts": example,
    "tsconfig.json": JSON.stringify({ compilerOptions, files: ["example.ts"] }),
  });
  await sh(dir, join(repoRoot, "node_modules/.bin/tsc"));
  expect(await sh(dir, "node", "example.js")).toBe(printed);
});

test("the VS Code extension packages", async () => {
  expect(await sh(clone, "npm", "run", "package:vscode")).toContain("extension.js");
  expect(readFileSync(join(clone, "editors/vscode/ingot.vsix")).includes("extension/dist/extension.js")).toBe(true);
});
