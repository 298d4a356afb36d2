/** History is not a cache: which stored rows no rebuild gives back. */

import { scan, selectAll } from "../../core/ir/build.js";
import { expiredText, holdsLoad } from "../../core/maintain/history.js";
import type { ProjectNode } from "../../core/model/project.js";
import { companionTable, type TableName, tableLabel } from "../../core/relation.js";
import { isHistory } from "../../core/state/expiry.js";
import { foreign } from "../../core/state/provenance.js";
import { partsOf, type TableState } from "../../core/state/table.js";
import { type Clock, type Instant, partitionAt } from "../../core/time.js";
import { sameName } from "../../core/types.js";
import { ExpiryBook } from "../state/expiry.js";
import type { Session } from "../state/session.js";

/** The rows that a load has gathered; or partitions, of the table or of its partials, whose source rows have expired. */
export type History =
  | { readonly kind: "load" }
  | { readonly kind: "partitions" | "partials"; readonly clock: Clock; starts(): Promise<readonly Instant[]> };

/** The SQL that made the table may be gone, so its record alone must tell. */
export async function expiredPartitions({ ws, store, inputs }: Session, state: TableState): Promise<Instant[]> {
  const { clock, partitions, content } = state;
  if (!clock) return [];
  await store.read(partsOf(state));
  const names = new Set([...partitions.values()].flatMap(({ inputs }) => Object.keys(inputs)));
  const formerNames = ws.project.nodes.flatMap((node) => (node.kind === "model" ? (node.renamedFrom ?? []) : []));
  const isGone = (input: string): boolean =>
    !ws.compiler.find(input) && !formerNames.some(({ name }) => sameName(name, input));
  // A book of its own, since the models in between have yet to run.
  const shortfall = await new ExpiryBook(ws, store, inputs, true).shortfall(
    clock.grain,
    [...names].map((input) => ({ input, reaches: [] })),
  );
  return [...content.partitions.keys()].filter((start) => {
    const built = partitions.get(start) ?? foreign;
    // Of a source that the project no longer has, nobody can say which rows are left.
    const isUntold = built.expired !== undefined && Object.keys(built.inputs).some(isGone);
    return built.kept || isUntold || isHistory(partitionAt(start, clock.grain), built, {}, shortfall);
  });
}

/** What a table that exists may hold. It reads only records; `starts` reads the sources. */
export async function historiesIn(session: Session, table: TableName): Promise<History[]> {
  if (await holdsLoad(session.store, table)) return [{ kind: "load" }];
  const places = { partitions: table, partials: companionTable(table, "partials") };
  const found = (["partitions", "partials"] as const).map(async (kind): Promise<History[]> => {
    const state = await session.store.recorded(places[kind]);
    if (!state?.clock || state.partitions.size === 0) return [];
    return [{ kind, clock: state.clock, starts: () => expiredPartitions(session, state) }];
  });
  return (await Promise.all(found)).flat();
}

/** Words for the rows of a history. Undefined if it has none. */
export async function rowsOf(
  { backend }: Session,
  { table }: Pick<ProjectNode, "table">,
  history: History,
): Promise<string | undefined> {
  if (history.kind !== "load") {
    const starts = await history.starts();
    return starts.length > 0 ? `${tableLabel(table)} holds ${expiredText(starts, history.clock)}` : undefined;
  }
  const columns = (await backend.describe(table))?.columns;
  const counted = columns && (await backend.fingerprint(selectAll(scan(table, columns)), { countOnly: true }));
  return counted?.unplaced.rows ? `${tableLabel(table)} holds what earlier runs have gathered` : undefined;
}

/** The first of a table's histories that has rows, with words for them. */
export async function historyIn(
  session: Session,
  table: TableName,
): Promise<{ readonly kind: History["kind"]; readonly rows: string } | undefined> {
  for (const history of await historiesIn(session, table)) {
    const rows = await rowsOf(session, { table }, history);
    if (rows) return { kind: history.kind, rows };
  }
  return undefined;
}
