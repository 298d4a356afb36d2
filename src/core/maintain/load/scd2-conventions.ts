/** The columns in which a table of versions keeps its history. */
import type { Scd2 } from "../../model/load.js";
import { quoteName } from "../../quote.js";
import type { Instant } from "../../time.js";
import { enclosed } from "./increment.js";

/** SQL by the name of the column that it fills. */
export type Assignments = ReadonlyMap<string, string>;

export interface Convention {
  /** The time of this run. */
  readonly now: string;
  readonly validFrom: string;
  /** With the keys, these tell a current version from the closed ones. */
  readonly identity: readonly string[];
  /** Conditions on a stored row. A deleted key may have a current version that says so. */
  readonly isCurrent: string;
  readonly isDeleted: string;
  time(sql: string): string;
  /** In the order of the table. */
  opened(keys: readonly string[], time: string): Assignments;
  closed(time: string): Assignments;
  /** The version that records the deletion of a stored row. */
  readonly deleted: Assignments;
}

const timeText = (instant: Instant): string => new Date(instant).toISOString().replace("T", " ").slice(0, -1);

function dbt({ renamed = {}, openEnd = "NULL", missing }: Scd2, startedAt: Instant): Convention {
  const usual = ["dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted"];
  const [id = "", updatedAt = "", validFrom = "", validTo = "", isDeleted = ""] = usual.map(
    (name) => renamed[name] || name,
  );
  const now = `CAST('${timeText(startedAt)}' AS TIMESTAMP)`;
  const hash = (parts: readonly string[]): string =>
    `md5(${parts.map((part) => `coalesce(CAST(${part} AS VARCHAR), '')`).join(" || '|' || ")})`;
  const recordsDeletes = missing === "new-record";
  return {
    now,
    validFrom,
    identity: [id, validTo],
    isCurrent: `(${quoteName(validTo)} IS NULL OR ${quoteName(validTo)} = ${enclosed(openEnd)})`,
    isDeleted: recordsDeletes ? `${quoteName(isDeleted)} IS NOT DISTINCT FROM 'True'` : "false",
    time: (sql) => sql,
    opened: (keys, time) =>
      new Map([
        [id, hash([...keys, time])],
        [updatedAt, time],
        [validFrom, time],
        // The CASE gives the end the type of the start.
        [validTo, `CASE WHEN false THEN ${time} ELSE ${enclosed(openEnd)} END`],
        ...(recordsDeletes ? [[isDeleted, "'False'"] as const] : []),
      ]),
    closed: (time) => new Map([[validTo, time]]),
    deleted: new Map([
      [id, hash([quoteName(id), now])],
      [updatedAt, now],
      [validFrom, now],
      [isDeleted, "'True'"],
    ]),
  };
}

function bruin(startedAt: Instant): Convention {
  const time = (sql: string): string => `CAST(${sql} AS TIMESTAMPTZ)`;
  return {
    now: time(`'${timeText(startedAt)}+00'`),
    validFrom: "_valid_from",
    identity: ["_is_current"],
    isCurrent: "_is_current",
    isDeleted: "false",
    time,
    opened: (_, at) =>
      new Map([
        ["_valid_from", at],
        ["_valid_until", time("'9999-12-31 23:59:59+00'")],
        ["_is_current", "true"],
      ]),
    closed: (at) =>
      new Map([
        ["_valid_until", at],
        ["_is_current", "false"],
      ]),
    deleted: new Map(),
  };
}

export const conventionOf = (method: Scd2, startedAt: Instant): Convention =>
  method.convention === "dbt" ? dbt(method, startedAt) : bruin(startedAt);

export const bookkeepingNames = (method: Scd2): string[] => [...conventionOf(method, 0).opened([], "").keys()];

/** Those of a native model. */
export const versionColumns: readonly string[] = [...bruin(0).opened([], "").keys()];
