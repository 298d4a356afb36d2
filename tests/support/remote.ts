/** What the tests of remote sources have in common. */
import { existsSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { filesUnder } from "../../src/backends/files/folders.js";
import { ingotOk } from "./cli.js";

export const byDay = "timeseries: {partition_column: day, granularity: day}\n";

export const dailyModel = (sql: string) => `---\nrefresh: incremental\ngrain: partition\n${byDay}---\n${sql}`;

export const tableModel = (sql: string) => `---\nmaterialization: table\n---\n${sql}`;

/** Each row as a list, by way of ingot. */
export const rowsBy = async (dir: string, sql: string, ...more: string[]) =>
  (await ingotOk(dir, "query", "--format", "json", sql, ...more)).json.map(Object.values);

export const statuses = ({ json }) => Object.fromEntries(json.models.map(({ name, status }) => [name, status]));

const cacheOf = (dir: string) => join(dir, ".ingot", "fetched");

export const cachedFiles = (dir: string) => filesUnder(join(cacheOf(dir), "files"));

export const cachedBytes = (dir: string) => cachedFiles(dir).reduce((sum, path) => sum + statSync(path).size, 0);

export function deleteCache(dir: string) {
  if (!existsSync(cacheOf(dir))) throw new Error("There is no cache to delete.");
  rmSync(cacheOf(dir), { recursive: true });
}
