/** A table of PostgreSQL, as DuckDB reads it from the cache. */
import { failure, present } from "../../core/diagnostic.js";
import type { Fingerprints } from "../../core/fingerprint.js";
import { quoteName } from "../../core/quote.js";
import { type ForeignTable, foreignLabel, tableLabel } from "../../core/relation.js";
import { type Field, findNamed, typeText } from "../../core/types.js";
import { fingerprintSql } from "../embedded/fingerprint.js";
import type { Sessions } from "../embedded/session.js";
import type { Origin } from "../in-place/origin.js";
import { perVisit, type Remote } from "../remote/remote.js";
import { hasPolicies } from "./catalog.js";
import { readCopies } from "./copies.js";
import { Mirror, type PieceCopy } from "./mirror.js";
import { type PieceSum, pieceSums, placesOf } from "./places.js";
import { Snapshot } from "./snapshot.js";
import { readingsOf } from "./types.js";

const snapshots = perVisit<Snapshot>();
const mirrors = perVisit<Promise<Mirror>>();

const snapshotOf = (remote: Remote, connection: string): Snapshot =>
  snapshots(remote, connection, () => {
    const { project, signal } = remote.options;
    const named = project.nodes.flatMap((node) =>
      node.kind === "source" && node.foreign?.connection === connection ? node.foreign.table : [],
    );
    const tables = [...new Map(named.map((table) => [tableLabel(table), table])).values()];
    const url = present(project.connections?.get(connection), "connection").address();
    const snapshot = new Snapshot({ connection, url, tables, signal });
    remote.visit.endings.push(() => snapshot.close());
    return snapshot;
  });

async function openMirror(remote: Remote, foreign: ForeignTable): Promise<Mirror> {
  const snapshot = snapshotOf(remote, foreign.connection);
  return snapshot.use(foreign.table, async (client, table) => {
    const places = placesOf(table, readingsOf(foreign, table.columns), foreign.clock);
    const sums = await snapshot.witnessed<PieceSum>(client, pieceSums(places));
    if (sums.length > 0 || !(await hasPolicies(client, table)))
      return new Mirror(remote, snapshot, foreign, places, sums);
    throw failure({
      code: "missing-source",
      message: `${foreignLabel(foreign)} is under row-level security, and shows this user no row. That need not mean that it is empty.`,
      help: "Give the user a policy that shows rows, or BYPASSRLS.",
    });
  });
}

/** With `numbered`, a last column holds the position of each row's piece. */
function rowsOf({ places }: Mirror, pieces: readonly PieceCopy[], columns: readonly Field[], numbered = false): string {
  const items = columns.map(({ name, type }) => {
    const at = places.readings.indexOf(present(findNamed(places.readings, name), "column"));
    return `CAST(${pieces.length > 0 ? `c${at}` : "NULL"} AS ${typeText(type)}) AS ${quoteName(name)}`;
  });
  if (pieces.length === 0) return `SELECT ${items.join(", ")} WHERE false`;
  return `SELECT ${[...items, ...(numbered ? ["file_index"] : [])].join(", ")} FROM ${readCopies(pieces.map(({ path }) => path))}`;
}

function among({ pieces }: Mirror, ids: readonly string[] | undefined): readonly PieceCopy[] {
  const wanted = ids && new Set(ids);
  return wanted ? pieces.filter(({ id }) => wanted.has(id)) : pieces;
}

export function postgresOrigin(remote: Remote, sessions: Sessions, { listed, ...foreign }: ForeignTable): Origin {
  const mirror = (): Promise<Mirror> => mirrors(remote, JSON.stringify(foreign), () => openMirror(remote, foreign));
  return {
    describe: async () =>
      snapshotOf(remote, foreign.connection).use(foreign.table, async (_, { columns }) => ({
        kind: "table",
        columns: readingsOf(foreign, columns).map(({ name, type }) => ({ name, type })),
      })),
    pieces: async () => (await mirror()).pieces.map(({ id, stamp }) => ({ id, stamp })),
    async fingerprintPieces(session, { ids, columns, clock }) {
      const [table, found] = [await mirror(), new Map<string, Fingerprints>()];
      for (const pieces of remote.cache.inGroups(among(table, ids), ({ size }) => size)) {
        const release = await table.obtain(sessions, pieces);
        const sql = rowsOf(table, pieces, columns, true);
        const hashed = await fingerprintSql(session, sql, columns, { clock, byPiece: true }).finally(release);
        for (const [at, fingerprints] of hashed) found.set(present(pieces[Number(at)]).id, fingerprints);
      }
      return found;
    },
    async sql(session, { columns }) {
      const table = await mirror();
      const pieces = among(table, listed);
      session.onReturn(await table.obtain(sessions, pieces));
      return `(${rowsOf(table, pieces, columns)})`;
    },
  };
}
