/** The CSV files that `ingot query --output` has written into a project. They are results, and no seeds. */
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** Not in `.ingot`, which may be deleted and is never committed: the list must go where the files go. */
const listOf = (root: string): string => join(root, ".ingot-exports");

/** As paths from the root. */
export function exportsIn(root: string): ReadonlySet<string> {
  return new Set(existsSync(listOf(root)) ? readFileSync(listOf(root), "utf8").split(/\r?\n/) : []);
}

export function noteExport(root: string, file: string): void {
  if (!exportsIn(root).has(file)) appendFileSync(listOf(root), `${file}\n`);
}
