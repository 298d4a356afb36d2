import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { execute } from "../measure.mjs";

const duckdbPins = { 1.5: "duckdb==1.5.6", "2.0": "duckdb==2.0.1" };

/** Installs a peer in an environment of its own, and gives the path of its program. */
export function install(program, pins, duckdb) {
  const home = join(homedir(), ".cache", "ingot", "peers", `${program}-${duckdb}`);
  if (!existsSync(home)) execute(["python3", "-m", "venv", home]);
  execute([join(home, "bin", "pip"), "install", "--quiet", ...pins, duckdbPins[duckdb]]);
  return join(home, "bin", program);
}
