/** Which files the versions of a table's retention period need, going by its log. */
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { failure } from "../../core/diagnostic.js";
import { isInS3, withS3Scheme } from "../../core/location.js";
import { HOUR } from "../../core/time.js";
import { locationOf, vectorPath } from "../delta-files/paths.js";
import type { Action, DataFile, Snapshot } from "../delta-files/protocol.js";
import { logFolder } from "../storage/storage.js";

const hoursIn: Readonly<Record<string, number>> = {
  week: 168,
  day: 24,
  hour: 1,
  minute: 1 / 60,
  second: 1 / 3600,
  millisecond: 1 / 3600e3,
  microsecond: 1 / 3600e6,
  nanosecond: 1 / 3600e9,
};

/** delta-rs takes a week for what it cannot read, such as `30 days`, which Spark accepts. */
export function retentionHours({ folder, metadata }: Snapshot): number {
  const text = metadata.configuration["delta.deletedFileRetentionDuration"] ?? "1 week";
  const parts = text
    .toLowerCase()
    .replace("interval", "")
    .trim()
    .split(/(?<=[a-z])\s+/);
  const hours = parts.reduce((sum, part) => {
    const [count, unit = ""] = part.split(/\s+/);
    return sum + Number(count) * (hoursIn[unit.replace(/s$/, "")] ?? Number.NaN);
  }, 0);
  if (hours >= 0) return hours;
  throw failure({
    code: "delta-failed",
    message: `The Delta table at ${folder} has the retention "${text}", which ingot cannot read.`,
    help: "Set delta.deletedFileRetentionDuration to a value such as 'interval 30 days'.",
  });
}

type Named = Pick<DataFile, "path" | "deletionVector">;

/** Where an object stands on this disk, in an outline of its bucket. */
export type Outlined = (url: string) => string;

/** Links are resolved, so that a file has one name however a log spells it. What is not on this disk is left out. */
const realPaths = (folder: string, files: readonly Named[], outlined: Outlined | undefined): string[] =>
  files
    .flatMap(({ path, deletionVector }) => [path, (deletionVector && vectorPath(deletionVector)) ?? []].flat())
    .flatMap((path) => {
      if (outlined && isInS3(withS3Scheme(path))) return outlined(locationOf("s3://", { path }));
      return /^(?!file:)[a-z][a-z0-9+.-]+:\/\//i.test(path) ? [] : locationOf(folder, { path });
    })
    .filter(existsSync)
    .map((path) => realpathSync(path));

function parseAction(line: string, path: string): Action {
  try {
    return JSON.parse(line);
  } catch (error) {
    throw failure({
      code: "delta-failed",
      message: `${path} cannot be read, so nothing tells which files its table needs: ${(error as Error).message}`,
      help: "Restore the file, or move its table out of the lake.",
    });
  }
}

/** The actions that are still in the log, each with the time of its commit. */
const loggedActions = (folder: string): (Action & { readonly time: number })[] =>
  readdirSync(logFolder(folder))
    .filter((name) => /^\d{20}\.json$/.test(name))
    .flatMap((name) => {
      const path = join(logFolder(folder), name);
      const time = statSync(path).mtimeMs;
      const lines = readFileSync(path, "utf8").split("\n");
      return lines.filter((line) => line.trim()).map((line) => ({ ...parseAction(line, path), time }));
    });

/** Every file that the log's entries name. */
export const loggedFiles = (folder: string, outlined?: Outlined): string[] =>
  realPaths(
    folder,
    loggedActions(folder).flatMap(({ add, remove, cdc }) => add ?? remove ?? cdc ?? []),
    outlined,
  );

/** The files that the table has, those that it lost in the last `hours`, and its change data of that time. */
export function neededFiles({ folder, files }: Snapshot, hours: number, outlined?: Outlined): string[] {
  const start = Date.now() - hours * HOUR;
  const recent = loggedActions(folder).flatMap(({ remove, cdc, time }) =>
    (remove?.deletionTimestamp ?? time) > start ? (remove ?? cdc ?? []) : [],
  );
  return realPaths(folder, [...files, ...recent], outlined);
}
