/**
 * A table that a transaction has written to, from a head that it knew. If nobody else commits, each write makes the next
 * version. So the query that fingerprints the new rows reads that version, and reads the log too, to prove it.
 */
import type { Fingerprints } from "../../core/fingerprint.js";
import type { Query } from "../../core/ir/nodes.js";
import { type TableName, tableKey } from "../../core/relation.js";
import { quoteText } from "../../dialects/spark/quote.js";
import { atVersions } from "../../dialects/spark/time-travel.js";
import { type FingerprintOptions, fingerprintQuery } from "./fingerprint.js";
import { commitSeal, type Head, UPKEEP } from "./history.js";
import { actionsOf, ifUnreadable, versionsFrom } from "./log.js";
import type { Runner } from "./pool.js";

export interface Trail {
  readonly table: TableName;
  readonly location: string;
  /** The first and the last version that the writes should have made. */
  readonly first: number;
  readonly last: number;
}

/** After one more write. It starts at the `head` where that was known, and otherwise goes on from the `earlier` trail. */
export function trailAfter(
  table: TableName,
  location: string | undefined,
  head: Head | undefined,
  earlier: Trail | undefined,
): Trail | undefined {
  if (location === undefined) return undefined;
  if (head?.version !== undefined) return { table, location, first: head.version + 1, last: head.version + 1 };
  return earlier && { ...earlier, last: earlier.last + 1 };
}

/** Undefined where the log does not show those commits to be by `author`. */
export async function fingerprintOnTrail(
  runner: Runner,
  { table, location, first, last }: Trail,
  author: string,
  query: Query,
  options: FingerprintOptions,
): Promise<{ readonly fingerprints: Fingerprints; readonly head: Head } | undefined> {
  const versions = versionsFrom(first, last);
  // Delta may compact the table after a write, in a commit that has our name too.
  const commits = `SELECT at, version, NULL, NULL FROM ${actionsOf(location, versions)}
WHERE action.commitInfo.userMetadata = ${quoteText(author)}
  AND action.commitInfo.operation NOT IN (${UPKEEP.map(quoteText).join(", ")})`;
  const times = new Map<number, string>();
  const withCommits: Pick<Runner, "run"> = {
    async run(sql) {
      const { names, rows } = await runner.run(`(${sql})\nUNION ALL\n${commits}`);
      for (const [at, version, count] of rows) if (count === null) times.set(Number(version), String(at));
      return { names, rows: rows.filter(([, , count]) => count !== null) };
    },
  };
  const then = atVersions(query, (each) => (tableKey(each) === tableKey(table) ? { ...each, version: last } : each));
  const fingerprints = await fingerprintQuery(withCommits, then, options).catch(ifUnreadable);
  const timestamp = times.get(last);
  if (!fingerprints || timestamp === undefined || times.size < versions.length) return undefined;
  return { fingerprints, head: { seal: commitSeal({ version: last, timestamp }), version: last, location } };
}
