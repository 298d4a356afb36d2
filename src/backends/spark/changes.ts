/** What has become of a Delta source's rows since a commit, from the files that its log adds and removes. */
import { type Fingerprints, noFingerprints, subtractFingerprints, totalOf } from "../../core/fingerprint.js";
import { conform, scan, selectAll } from "../../core/ir/build.js";
import type { Scan } from "../../core/ir/nodes.js";
import { type TableName, tableKey } from "../../core/relation.js";
import { floorTo, type Instant, parseInstant } from "../../core/time.js";
import { type Field, sameName } from "../../core/types.js";
import { sparkQuery } from "../../dialects/spark/print.js";
import { quoteText } from "../../dialects/spark/quote.js";
import type { VersionedTable } from "../../dialects/spark/time-travel.js";
import { isHeld } from "../../dialects/spark/types.js";
import type { Backend, Change, Since } from "../backend.js";
import type { Pins } from "../pins.js";
import type { Described } from "./catalog.js";
import { coverOf, hasPlainRange, hasPlainValue, type LoggedFile } from "./cover.js";
import { fingerprintRows } from "./fingerprint.js";
import {
  type Commit,
  changesRows,
  commitsOf,
  definesTable,
  deltaHead,
  type Head,
  type SealedCommit,
  sealedCommit,
} from "./history.js";
import { actionsOf, ifUnreadable, MOST_COMMITS, physicalNames, versionsFrom } from "./log.js";
import type { Runner } from "./pool.js";
import { byPosition } from "./wire.js";

const MOST_ACTIONS = 100_000;
const MOST_RANGES = 3;

interface DeltaSource {
  readonly runner: Runner;
  /** At the version that the run reads. */
  readonly table: VersionedTable;
  readonly shape: Described;
  readonly scan: Pick<Scan, "columns" | "clock">;
}

/** The columns by which files are told apart. */
interface Keys {
  readonly partitions: readonly Field[];
  readonly ranges: readonly Field[];
}

interface ChangedFile extends LoggedFile {
  readonly isRemoved: boolean;
  /** Without those that its deletion vector marks. Absent where the log does not say. */
  readonly rows?: number;
}

function keysOf({ shape, scan: { clock } }: DeltaSource): Keys {
  const isPartition = ({ name }: Field): boolean => shape.partitionedBy.includes(name);
  const isClock = ({ name }: Field): number => Number(sameName(name, clock?.column ?? ""));
  const ranges = shape.columns.filter((column) => !isPartition(column) && hasPlainRange(column.type));
  return {
    partitions: shape.columns.filter((column) => isPartition(column) && hasPlainValue(column.type)),
    ranges: ranges.toSorted((a, b) => isClock(b) - isClock(a)).slice(0, MOST_RANGES),
  };
}

const STATS =
  "numRecords BIGINT, minValues MAP<STRING, STRING>, maxValues MAP<STRING, STRING>, nullCount MAP<STRING, STRING>";

/** SQL for the JSON of a `ChangedFile`. */
function fileJson({ partitions, ranges }: Keys, nameOf: (column: Field) => string): string {
  const entry = (map: string, column: Field): string => `try_element_at(${map}, ${quoteText(nameOf(column))})`;
  const range = (column: Field): string =>
    `array(${["minValues", "maxValues", "nullCount"].map((map) => entry(`stats.${map}`, column)).join(", ")})`;
  return `to_json(named_struct('isRemoved', action.remove IS NOT NULL,
  'rows', stats.numRecords - coalesce(file.deletionVector.cardinality, 0),
  'values', array(${partitions.map((column) => entry("file.partitionValues", column)).join(", ")}),
  'ranges', array(${ranges.map(range).join(", ")})))`;
}

/** What the commits after `from` did, or why that cannot be told. */
async function changedFiles(
  source: DeltaSource,
  from: SealedCommit,
  to: SealedCommit,
): Promise<readonly ChangedFile[] | "redefined" | "unknown"> {
  const { runner, shape } = source;
  const { location } = shape;
  if (to.version <= from.version) return "redefined";
  if (location === undefined || to.version - from.version > MOST_COMMITS) return "unknown";
  const keys = keysOf(source);
  const isMapped = "delta.columnMapping.maxColumnId" in shape.properties;
  const names = isMapped ? await physicalNames(runner, { location, version: to.version }) : undefined;
  // The log has no statistics under the empty name, which is safe.
  const nameOf = ({ name }: Pick<Field, "name">): string => (names ? (names.get(name) ?? "") : name);
  const partitionNames = `array(${shape.partitionedBy.map((name) => quoteText(nameOf({ name }))).join(", ")})`;
  // A removal need not give its file's partition. Where it does, Spark leaves out a value that is NULL.
  const isPlaced = `size(array_except(map_keys(file.partitionValues), ${partitionNames})) = 0
    AND (file.extendedFileMetadata OR size(file.partitionValues) = ${shape.partitionedBy.length})`;
  const versions = versionsFrom(from.version, to.version);
  const { rows } = await runner.run(`SELECT version, action.commitInfo.operation, at, action.metaData IS NOT NULL,
  CASE WHEN file IS NULL THEN NULL WHEN ${keys.partitions.length === 0 || isPlaced} THEN ${fileJson(keys, nameOf)} ELSE '' END
FROM (SELECT *, from_json(file.stats, '${STATS}') AS stats
  FROM (SELECT *, coalesce(action.add, action.remove) AS file FROM ${actionsOf(location, versions)}))
WHERE action.commitInfo IS NOT NULL OR version > ${from.version} AND (action.metaData IS NOT NULL OR file IS NOT NULL AND file.dataChange IS NOT FALSE)
LIMIT ${MOST_ACTIONS}`);

  const commits = new Map<number, Pick<Commit, "operation" | "timestamp">>();
  for (const [version, operation, at] of rows)
    if (operation !== null) commits.set(Number(version), { operation: String(operation), timestamp: String(at) });
  const isUpkeep = (version: unknown): boolean => !changesRows(commits.get(Number(version)) ?? { operation: "" });
  const isOther = ({ version, timestamp }: SealedCommit): boolean =>
    (commits.get(version)?.timestamp ?? timestamp) !== timestamp;
  if ([from, to].some(isOther) || rows.some(([version, , , defines]) => defines && !isUpkeep(version)))
    return "redefined";
  const files = rows.flatMap(([, , , , file]) => (file === null ? [] : String(file)));
  if (commits.size < versions.length || rows.length === MOST_ACTIONS || files.includes("")) return "unknown";
  return files.map((file) => JSON.parse(file) as ChangedFile);
}

/** Where the table is partitioned by its clock, and no file has rows without a time. */
function partitionsOf(source: DeltaSource, files: readonly ChangedFile[]): Instant[] | undefined {
  const { clock } = source.scan;
  const at = keysOf(source).partitions.findIndex(
    ({ name, type }) => type.kind === "DATE" && sameName(name, clock?.column ?? ""),
  );
  const days = files.flatMap(
    ({ values }) => (/^[1-8]\d{3}-/.test(values[at] ?? "") && parseInstant(values[at] ?? "")) || [],
  );
  return clock && days.length === files.length ? days.map((day) => floorTo(day, clock.grain)) : undefined;
}

const rowsIn = (files: readonly ChangedFile[], isRemoved: boolean): number =>
  files.reduce((sum, file) => sum + (file.isRemoved === isRemoved ? (file.rows ?? Number.NaN) : 0), 0);

/**
 * Both versions are read under one condition. Other files hold the same rows in both, so it does no harm to cover some
 * of those too. Spark logs no ranges for a file that it removes, but its rows mostly lie in the ranges of the files that
 * take its place. A removed row that does not makes the difference one row more than the log says.
 */
async function differenceOf(
  source: DeltaSource,
  files: readonly ChangedFile[],
  before: number,
): Promise<Fingerprints | undefined> {
  const { runner, table, shape } = source;
  const [columns, { clock }] = [source.scan.columns.filter(isHeld), source.scan];
  const { partitions, ranges } = keysOf(source);
  const all = [...columns, ...partitions, ...ranges];
  const axis = (column: Field) => ({ sql: `c${all.lastIndexOf(column)}`, type: column.type });
  const growth = rowsIn(files, false) - rowsIn(files, true);
  const ranged = Number.isNaN(growth) ? files : files.filter(({ isRemoved }) => !isRemoved);
  const cover = coverOf(files, ranged, { partitions: partitions.map(axis), ranges: ranges.map(axis) });

  if (cover === undefined || columns.length === 0) return undefined;
  const side = (name: string, version: number | undefined): string => {
    const then: VersionedTable = { ...table, version };
    const rows = byPosition(sparkQuery(conform(selectAll(scan(then, shape.columns)), all)), all);
    return `SELECT '${name}' AS side, * FROM ${rows}\nWHERE ${cover}`;
  };
  const both = `(${side("old", before)}\nUNION ALL\n${side("new", table.version)})`;
  const sides = await fingerprintRows(runner, both, columns, { clock, piece: "side" });
  const difference = subtractFingerprints(sides.get("new") ?? noFingerprints, sides.get("old") ?? noFingerprints);
  return Number.isNaN(growth) || totalOf(difference).rows === growth ? difference : undefined;
}

/** Where the log's files cannot be read, the history still names each commit's operation. */
async function kindInHistory(
  { runner, table }: DeltaSource,
  from: SealedCommit,
): Promise<"unknown" | "rewritten" | "redefined"> {
  const commits = await commitsOf(runner, table, MOST_COMMITS);
  const since = commits.filter((commit) => commit.version > from.version && changesRows(commit));
  const isOther = commits.some(({ version, timestamp }) => version === from.version && timestamp !== from.timestamp);
  if (isOther || since.some(definesTable)) return "redefined";
  return since.every(({ isAppend }) => isAppend) ? "unknown" : "rewritten";
}

/** `seal` is the table's now. */
async function changeSince(source: DeltaSource, since: Since, seal: string): Promise<Change> {
  if (since.mark === seal) return { kind: "partitions", starts: [] };
  const [from, to] = [sealedCommit(since.mark), sealedCommit(seal)];
  const files = (from && to && (await changedFiles(source, from, to).catch(ifUnreadable))) ?? "unknown";
  if (files === "unknown" && from) return { kind: await kindInHistory(source, from) };
  if (typeof files === "string") return { kind: files };
  const starts = files.length === 0 ? [] : partitionsOf(source, files);
  if (starts) return { kind: "partitions", starts };
  // Removed rows are read at the old version as well as at the new one, until a vacuum deletes their files.
  const pays = 2 * (rowsIn(files, true) || 0) <= since.rows;
  const rows = from && pays ? await differenceOf(source, files, from.version).catch(ifUnreadable) : undefined;
  return rows
    ? { kind: "difference", rows }
    : { kind: files.some(({ isRemoved }) => isRemoved) ? "rewritten" : "unknown" };
}

export function deltaChanges(
  runner: Runner,
  pins: Pins<Head>,
  describe: (table: TableName) => Promise<Described | undefined>,
): Backend["changes"] {
  return async (scan, since) => {
    const { relation } = scan;
    const shape = relation.kind === "table" ? await describe(relation) : undefined;
    if (relation.kind !== "table" || !shape?.isDelta) return undefined;
    // Two sources may name one table.
    const head = pins.get(tableKey(relation)) ?? (await deltaHead(runner, relation));
    pins.set(tableKey(relation), head);
    if (head.seal === undefined) return undefined;
    const table: VersionedTable = { ...relation, version: head.version };
    const change = since && (await changeSince({ runner, table, shape, scan }, since, head.seal));
    return { mark: head.seal, relation: table, change: change ?? { kind: "unknown" } };
  };
}
