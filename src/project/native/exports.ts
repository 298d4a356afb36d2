/** The CSV files that `ingot query --output` has written into a project. They are results, and no seeds. */
import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const listOf = (root: string): string => join(root, ".ingot", "exports");

/** As paths from the root. */
export function exportsIn(root: string): ReadonlySet<string> {
  return new Set(existsSync(listOf(root)) ? readFileSync(listOf(root), "utf8").split("\n") : []);
}

export function noteExport(root: string, file: string): void {
  if (exportsIn(root).has(file)) return;
  mkdirSync(dirname(listOf(root)), { recursive: true });
  appendFileSync(listOf(root), `${file}\n`);
}
