import { wholeFile } from "../../../core/diagnostic.js";
import type { Workspace } from "../../workspace.js";

/** Runs a query of the model dialect on the target. Every value is text, the same on each backend, or null. */
export async function query(ws: Workspace, sql: string): Promise<Record<string, string | null>[]> {
  const { columns, rows } = await (await ws.backend()).rows(await ws.resolve(wholeFile("<query>", sql)));
  return rows.map((row) => Object.fromEntries(columns.map(({ name }, index) => [name, row[index] ?? null])));
}
