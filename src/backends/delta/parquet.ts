/** Writing a table's data files with DuckDB. They belong to no version until a commit adds them. */
import { mkdir, rm } from "node:fs/promises";
import { relative, sep } from "node:path";
import { failure } from "../../core/diagnostic.js";
import { cast, ref } from "../../core/ir/build.js";
import { clockTime } from "../../core/ir/clock.js";
import { quoteName, quoteText } from "../../core/quote.js";
import { type Clock, parseInstant, partitionAt } from "../../core/time.js";
import { findNamed, isFloat, isTimestamp, typeText } from "../../core/types.js";
import { printExpr } from "../../dialects/duckdb/print.js";
import { type Column, columnsOf } from "../delta-files/columns.js";
import { filePrefix, storedFile } from "../delta-files/paths.js";
import type { DataFile, Snapshot } from "../delta-files/protocol.js";
import { periodName, periodTag } from "../delta-files/prune.js";
import type { Session } from "../embedded/session.js";
import { clockOf } from "./layout.js";
import { type ColumnFigures, statsJson } from "./stats.js";

/** Names the folders of a table that is cut by period but has no Delta partitions. The files do not hold it. */
const periodColumn = "ingot_period";

type Entries<T> = readonly { readonly key: string; readonly value: T }[];

/** A row of `RETURN_STATS`. */
interface Written {
  readonly filename: string;
  readonly count: string;
  readonly file_size_bytes: string;
  readonly column_statistics: Entries<Entries<string | null>>;
  readonly partition_keys: Entries<string | null> | null;
}

const toObject = <T>(entries: Entries<T>): Record<string, T> =>
  Object.fromEntries(entries.map(({ key, value }) => [key, value]));

/** The commit checks nothing, so each value gets the table's own type here, and NOT NULL is enforced. */
function storedValue({ name, type, stored, field }: Column): string {
  const value = `CAST(CAST(${quoteName(name)} AS ${typeText(type)}) AS ${typeText(stored)})`;
  const checked = field.nullable
    ? value
    : `coalesce(${value}, error(${quoteText(`Column ${name} is NOT NULL, but a row has no value.`)}))`;
  return `${checked} AS ${quoteName(name)}`;
}

function periodOf({ name, type, stored }: Column, clock: Clock): string {
  const { grain } = clock;
  const time = `TRY_CAST(${printExpr(clockTime(cast(ref({ name, type: stored }), type), clock))} AS TIMESTAMP)`;
  const start =
    grain === "sunday-week"
      ? `time_bucket(INTERVAL 7 DAY, ${time}, TIMESTAMP '2000-01-02')`
      : `date_trunc('${grain}', ${time})`;
  return `CASE WHEN year(${time}) BETWEEN 1000 AND 9999 THEN strftime(${start}, '%Y-%m-%dT%H') END AS ${periodColumn}`;
}

/** Refuses a value that other readers would take for another, or could not parse. */
function partitionValue({ name, stored }: Column, value: string | null): string | null {
  if (value === null) return null;
  const isTime = stored.kind === "DATE" || isTimestamp(stored);
  if (value === "" || (isTime && parseInstant(value) === undefined) || isFloat(stored) || stored.kind === "BLOB") {
    throw failure({
      code: "bad-partition-value",
      message: `A Delta partition of column ${name} cannot hold the ${typeText(stored)} ${quoteText(value)}.`,
      help: "Filter such rows out or change the value, or partition the table by another column.",
    });
  }
  return stored.kind === "TIMESTAMPTZ" ? value.replace(" ", "T").replace("+00", "Z") : value;
}

async function writeInto(
  folder: string,
  session: Session,
  { metadata }: Snapshot,
  rows: string,
  batch: string,
): Promise<DataFile[]> {
  const columns = columnsOf(metadata);
  const partitions = columns.filter(({ name }) => metadata.partitionColumns.includes(name));
  const clock = partitions.length === 0 && !findNamed(columns, periodColumn) ? clockOf(metadata) : undefined;
  const cut = clock && findNamed(columns, clock.column);
  const folders = cut ? [periodColumn] : metadata.partitionColumns.map(quoteName);
  const options = [
    "FORMAT parquet, APPEND, RETURN_STATS, FILE_SIZE_BYTES '256MB'",
    `FILENAME_PATTERN '${filePrefix}${batch}-{uuid}'`,
    ...(folders.length > 0 ? [`PARTITION_BY (${folders.join(", ")})`] : []),
  ];
  const stored = `SELECT ${columns.map(storedValue).join(", ")} FROM (${rows}\n)`;
  const select = cut ? `SELECT *, ${periodOf(cut, clock)} FROM (${stored})` : stored;
  const written = await session.call(async (connection) => {
    await mkdir(folder, { recursive: true });
    const result = await connection.runAndReadAll(`COPY (${select}) TO ${quoteText(folder)} (${options.join(", ")})`);
    return result.getRowObjectsJson() as unknown as Written[];
  });

  for (const { filename } of written.filter(({ count }) => count === "0")) await rm(filename);
  return written
    .filter(({ count }) => count !== "0")
    .map((file) => {
      const keys = toObject(file.partition_keys ?? []);
      const figures = new Map<string, ColumnFigures>(
        file.column_statistics.map(({ key, value }) => [key, toObject(value)]),
      );
      const start = parseInstant(`${keys[periodColumn]}:00`);
      const period = cut && start !== undefined ? partitionAt(start, clock.grain) : undefined;
      return {
        path: relative(folder, file.filename)
          .split(sep)
          .map((part) => encodeURI(part))
          .join("/"),
        size: Number(file.file_size_bytes),
        modificationTime: Date.now(),
        partitionValues: Object.fromEntries(
          partitions.map((column) => [column.name, partitionValue(column, keys[column.name] ?? null)]),
        ),
        stats: statsJson(file.count, columns, figures),
        tags: cut && period && { [periodTag]: JSON.stringify([periodName(cut.name, clock), period.start, period.end]) },
      };
    });
}

/** `rows` is a query that has every column of the table, by name. `batch` goes into each file's name. */
export async function writeFiles(session: Session, table: Snapshot, rows: string, batch: string): Promise<DataFile[]> {
  const added = await table.storage.addFiles(table.folder, async (local) =>
    (await writeInto(local, session, table, rows, batch)).map((file) => ({
      ...storedFile(table.folder, file),
      path: decodeURI(file.path),
      file,
    })),
  );
  return added.map(({ file }) => file);
}
