/** Finds the project that a command is about, without reading it. */
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { isProjectRoot } from "../../project/read.js";

export function nearestRoot(start: string): string {
  for (let folder = start; folder !== dirname(folder); folder = dirname(folder)) {
    if (isProjectRoot(folder)) return folder;
  }
  return start;
}

export const isDbtRoot = (folder: string): boolean => existsSync(join(folder, "dbt_project.yml"));

/** Outside any project they count too, since one of them may name the project. */
export function readsDbtVariables(start: string): boolean {
  const root = nearestRoot(start);
  return isDbtRoot(root) || !isProjectRoot(root);
}
