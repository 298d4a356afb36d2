/**
 * A Delta table's log, read as files through the server. One such query can speak of many commits or tables, and can
 * be part of another, which DESCRIBE HISTORY cannot. A server may forbid it, so every caller has another way.
 */
import { escapeGlob, quoteName, quoteText } from "../../dialects/spark/quote.js";
import { fieldsOf, physicalName } from "../delta-files/protocol.js";
import { isStatementFailure } from "./errors.js";
import type { Runner } from "./pool.js";

/** For `catch`. A lost connection or a cancel stays a failure. */
export function ifUnreadable(error: unknown): undefined {
  if (isStatementFailure(error)) return undefined;
  throw error;
}

const padded = (version: number): string => String(version).padStart(20, "0");

const inLog = (location: string, files: string): string => quoteName(`${escapeGlob(location)}/_delta_log/${files}`);

/** Each has its name in the statement that reads them. */
export const MOST_COMMITS = 10_000;

export const versionsFrom = (first: number, last: number): number[] =>
  Array.from({ length: last - first + 1 }, (_, index) => first + index);

const FILE =
  "STRUCT<path: STRING, dataChange: BOOLEAN, extendedFileMetadata: BOOLEAN, partitionValues: MAP<STRING, STRING>, stats: STRING, deletionVector: STRUCT<cardinality: BIGINT>>";
const ACTION = `commitInfo STRUCT<operation: STRING, userMetadata: STRING, inCommitTimestamp: BIGINT>,
  metaData STRUCT<schemaString: STRING>, add ${FILE}, remove ${FILE}`.replace(/\s+/g, " ");

/**
 * For FROM: a row for each action of those commits that are there, with its `version` and the `action`. `at` is the
 * time that DESCRIBE HISTORY gives the commit, on the row of its `commitInfo`.
 */
export const actionsOf = (location: string, versions: readonly number[]): string => `(
SELECT version, action, CAST(coalesce(timestamp_millis(action.commitInfo.inCommitTimestamp), written) AS STRING) AS at
FROM (
  SELECT CAST(substr(_metadata.file_name, 1, 20) AS BIGINT) AS version, _metadata.file_modification_time AS written,
    from_json(value, ${quoteText(ACTION)}, map('mode', 'FAILFAST')) AS action
  FROM text.${inLog(location, `{${versions.map(padded).join(",")}}.json`)}
)) AS log`;

export interface Logged {
  readonly location: string;
  readonly version: number;
}

/** The scheme and host, and a path that needs no escape. Hadoop drops the escapes in a list of paths. */
const PLAIN = /^(\w+:(?:\/\/[\w.@:-]*)?\/)([\w./=+-]+)$/;

/** When each of these commits was written, where it is still the newest of its table. It opens no file. */
export async function newestTimes(runner: Runner, commits: readonly Logged[]): Promise<(string | undefined)[]> {
  const fileOf = (folder: string, version: number): string => `${folder}/_delta_log/${padded(version)}.json`;
  const byOrigin = new Map<string, string[]>();
  for (const { location, version } of commits) {
    const [, origin, path] = PLAIN.exec(location) ?? [];
    if (origin && path)
      byOrigin.set(origin, [...(byOrigin.get(origin) ?? []), fileOf(path, version), fileOf(path, version + 1)]);
  }
  const listings = [...byOrigin].map(
    ([origin, files]) =>
      `SELECT path, CAST(modificationTime AS STRING) FROM binaryFile.${quoteName(`${origin}{${files.join(",")}}`)}`,
  );
  const result = listings.length > 0 ? await runner.run(listings.join("\nUNION ALL ")).catch(ifUnreadable) : undefined;
  const times = new Map(result?.rows.map(([path, time]) => [String(path), String(time)]));
  return commits.map(({ location, version }) =>
    times.has(fileOf(location, version + 1)) ? undefined : times.get(fileOf(location, version)),
  );
}

/** The newest definition up to that version is in a commit since the last checkpoint, or else in the checkpoint. */
async function schemaAt(runner: Runner, { location, version }: Logged): Promise<string | undefined> {
  const first = async (sql: string): Promise<string | undefined> => (await runner.run(sql)).rows[0]?.[0]?.toString();
  const names = `SELECT CAST(substr(_metadata.file_name, 1, 20) AS BIGINT) AS version FROM binaryFile.${inLog(location, "*.checkpoint*.parquet")}`;
  const found = await first(`SELECT max(version) FROM (${names}) WHERE version <= ${version}`).catch(ifUnreadable);
  const checkpoint = Number(found ?? 0);
  const commits = actionsOf(location, versionsFrom(checkpoint, version));
  const schema = await first(
    `SELECT max_by(action.metaData.schemaString, version) FROM ${commits} WHERE action.metaData IS NOT NULL`,
  );
  if (schema !== undefined) return schema;
  const parts = inLog(location, `${padded(checkpoint)}.checkpoint*.parquet`);
  return first(`SELECT max(metaData.schemaString) FROM parquet.${parts}`);
}

/** By column: its name in the log, for a table with column mapping. */
export async function physicalNames(runner: Runner, table: Logged): Promise<Map<string, string>> {
  const schemaString = await schemaAt(runner, table);
  const fields = schemaString === undefined ? [] : fieldsOf({ schemaString });
  return new Map(fields.map((field) => [field.name, physicalName(field)]));
}
