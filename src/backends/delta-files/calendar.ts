/**
 * Spark 2, and a later one in its LEGACY mode, counts days before 15 October 1582 on the Julian calendar, and times
 * before 1900 by Java's old time zones too. Only the footer of a file says so.
 */
import { basename } from "node:path";
import { quoteText } from "../../core/quote.js";
import type { SqlType } from "../../core/types.js";
import { containsType } from "../../dialects/spark/types.js";
import type { Session } from "../embedded/session.js";
import type { Column } from "./columns.js";
import { filePrefix, pathList, pathsOnDisk } from "./paths.js";
import type { DataFile, Snapshot } from "./protocol.js";

const isCounted = ({ kind }: SqlType): boolean => kind === "DATE" || kind === "TIMESTAMPTZ";

/** Going by the log alone. */
function mayHoldEarlyTimes(file: DataFile, columns: readonly Column[]): boolean {
  if (basename(file.path).startsWith(filePrefix)) return false;
  const { minValues, nullCount, numRecords } = JSON.parse(file.stats ?? "{}");
  return columns.some(({ physical: { name } }) => {
    const isAllNull = numRecords !== undefined && nullCount?.[name] === numRecords;
    return !isAllNull && !(typeof minValues?.[name] === "string" && minValues[name] >= "1901");
  });
}

/** By their positions in the snapshot. */
interface LegacyFiles {
  readonly dates: readonly number[];
  readonly timestamps: readonly number[];
}

/** The files that may have such values in these columns. */
export async function legacyFiles(
  session: Session,
  snapshot: Snapshot,
  columns: readonly Column[],
): Promise<LegacyFiles> {
  const counted = columns.filter(({ stored }) => containsType(stored, isCounted));
  const files = counted.length === 0 ? [] : snapshot.files.filter((file) => mayHoldEarlyTimes(file, counted));
  if (files.length === 0) return { dates: [], timestamps: [] };
  const local = await pathsOnDisk(session, { ...snapshot, files });
  const found = await session.texts(
    `SELECT file_name, decode(key), decode(value) FROM parquet_kv_metadata(${pathList(local)})
     WHERE key IN ('org.apache.spark.legacyDateTime', 'org.apache.spark.legacyINT96', 'org.apache.spark.version')`,
  );
  const positions = (test: (key: string, value: string) => boolean): number[] => {
    const paths = new Set(found.flatMap(([path, key, value]) => (test(key ?? "", value ?? "") ? path : [])));
    const legacy = new Set(files.filter((_, at) => paths.has(local[at] ?? "")));
    return snapshot.files.flatMap((file, index) => (legacy.has(file) ? index : []));
  };
  // Timestamps of the type INT96 have a mode of their own, and stayed on the old calendar until Spark 3.1.
  return {
    dates: positions((key, value) => key.endsWith("legacyDateTime") || /^[12]\./.test(value)),
    timestamps: positions((key, value) => !key.endsWith("version") || /^([12]|3\.0)\./.test(value)),
  };
}

/** Gives a date of those files the year, month and day that Spark reads, and refuses an early timestamp. */
export const onGregorianCalendar =
  ({ folder }: Snapshot, files: LegacyFiles) =>
  (value: string, type: SqlType): string => {
    const legacy = type.kind === "DATE" ? files.dates : files.timestamps;
    if (legacy.length === 0 || !isCounted(type)) return value;
    const whenBefore = (limit: string, then: string): string =>
      `CASE WHEN ${value} < ${limit} AND file_index IN (${legacy.join(", ")}) THEN ${then} ELSE ${value} END`;
    if (type.kind === "TIMESTAMPTZ") {
      const message = `The Delta table at ${folder} has a timestamp before 1900 on Spark's legacy calendar. Rewrite it with spark.sql.parquet.datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED.`;
      return whenBefore("TIMESTAMPTZ '1900-01-01 00:00:00+00'", `error(${quoteText(message)})`);
    }
    // Julian centuries since March of the year 0. Three in four end with a leap day that the Gregorian calendar lacks.
    const centuries = `floor((${value} - DATE '1970-01-01' + 719470) / 36525)`;
    return whenBefore("DATE '1582-10-15'", `${value} + CAST(2 - ${centuries} + floor(${centuries} / 4) AS INTEGER)`);
  };
