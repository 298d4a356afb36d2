/** What each model cost in the runs that left a manifest. */
import type { Cost } from "../../../site/data.js";
import type { Workspace } from "../../workspace.js";
import { type Entry, recentRuns } from "../history/manifests.js";
import { methodWords } from "./upkeep.js";

/** A scheduler can leave many thousands. */
const MOST_RUNS = 100;

function costOf(entry: Entry, startedAt: string): Cost {
  const { status, method, why, seconds, rows_deleted, rows_inserted, partitions_computed, rebuild } = entry;
  const blamed = rebuild?.reason === "sql" ? rebuild : undefined;
  const work = status === "ran" && {
    method: method && methodWords(method),
    deleted: rows_deleted ?? undefined,
    inserted: rows_inserted ?? undefined,
    partitions: partitions_computed || undefined,
    clause: blamed?.place && blamed.clause ? { place: blamed.place, sql: blamed.clause } : undefined,
  };
  return { at: startedAt.slice(0, 19).replace("T", " "), status, seconds, why: blamed?.why ?? why, ...work };
}

/** By name: the last run that included it and, if that one did not write it, the last that did. */
export async function lastCosts(ws: Workspace): Promise<ReadonlyMap<string, readonly Cost[]>> {
  const costs = new Map<string, readonly Cost[]>();
  for (const run of await recentRuns(ws, { model: undefined, limit: MOST_RUNS })) {
    for (const entry of run.models) {
      const later = costs.get(entry.name) ?? [];
      const isWanted = later.length === 0 || (entry.status === "ran" && later.every(({ status }) => status !== "ran"));
      if (isWanted) costs.set(entry.name, [...later, costOf(entry, run.started_at)]);
    }
  }
  return costs;
}
