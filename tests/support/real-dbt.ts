/** dbt itself, in a Python environment of its own. */
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

const run = promisify(execFile);
const pins = ["dbt-core==1.11.16", "dbt-duckdb==1.12.0", "duckdb==2.0.1"];
const home = process.env.INGOT_DBT_VENV ?? join(homedir(), ".cache", "ingot", "dbt-venv");
export const program = (name: string): string => join(home, process.platform === "win32" ? "Scripts" : "bin", name);

/** It has duckdb, so it serves for Python models too. */
export const dbtPython = program("python");

/** The suite runs it once, before any file: two installs into one folder break each other. */
export async function setup(): Promise<void> {
  if (!existsSync(program("python"))) await run("python3", ["-m", "venv", home]);
  await run(program("python"), ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", ...pins]);
}

export async function dbt(dir: string, ...args: string[]): Promise<void> {
  const env = { ...process.env, DO_NOT_TRACK: "1", DBT_SEND_ANONYMOUS_USAGE_STATS: "false", TZ: "UTC" };
  await run(program("dbt"), [...args, "--no-use-colors"], { cwd: dir, env }).catch((error) => {
    throw new Error(`dbt ${args.join(" ")} failed\n${error.stdout}${error.stderr}`);
  });
}
