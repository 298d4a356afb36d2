/**
 * The local half of finding changes. Each piece has a copy in the cache, whose rows keep their cells and hashes.
 * Where an earlier version of it is there, only the cells that differ are fetched.
 */
import { mkdirSync, renameSync } from "node:fs";
import { basename, join } from "node:path";
import type { Client } from "pg";
import { to as copyTo } from "pg-copy-streams";
import { failure, type IngotError, present } from "../../core/diagnostic.js";
import { digest } from "../../core/fingerprint.js";
import { type ForeignTable, foreignLabel } from "../../core/relation.js";
import type { Piece } from "../backend.js";
import type { Sessions } from "../embedded/session.js";
import { filesUnder } from "../files/folders.js";
import type { Copy, Release } from "../remote/cache.js";
import type { Remote } from "../remote/remote.js";
import { cellsIn, type Makings, writeCopy } from "./copies.js";
import { CELLS, cellSums, copyOut, type PieceSum, type Places, pieceOf, type Sum, steadying } from "./places.js";
import { lastRows, type Snapshot } from "./snapshot.js";
import { spool } from "./spool.js";
import { receivedValue, sentValue } from "./types.js";

export interface PieceCopy extends Piece, Copy, Sum {}

/** A piece that is to be fetched, with its earlier version if that is at hand. */
interface Job {
  readonly piece: PieceCopy;
  readonly earlier: { readonly path: string; readonly cells: ReadonlyMap<number, string> } | undefined;
}

/** `wanted` are the cells to fetch. Without them, all are. */
interface Order extends Makings {
  readonly piece: PieceCopy;
  readonly wanted?: readonly Sum[];
  readonly rows: number;
}

const textOf = ({ rows, sum }: Sum): string => `${rows} ${sum}`;

/** `cells` are those that the server has of the piece now. */
function orderFor({ piece, earlier }: Job, cells: readonly Sum[]): Order {
  if (!earlier) return { piece, rows: Number(piece.rows) };
  const cellOf = ({ id }: Sum): number => Number(id) - Number(piece.id) * CELLS;
  const wanted = cells.filter((cell) => earlier.cells.get(cellOf(cell)) !== textOf(cell));
  const kept = new Set(cells.filter((cell) => !wanted.includes(cell)).map(cellOf));
  const stale = [...earlier.cells.keys()].filter((cell) => !kept.has(cell));
  const rows = wanted.reduce((sum, cell) => sum + Number(cell.rows), 0);
  return { piece, wanted, rows, base: { path: earlier.path, stale } };
}

export class Mirror {
  readonly pieces: readonly PieceCopy[];
  private readonly folder: string;
  /** Changes with anything that decides what a copy holds, but for the rows. */
  private readonly meaning: string;

  constructor(
    private readonly remote: Remote,
    private readonly snapshot: Snapshot,
    private readonly foreign: ForeignTable,
    readonly places: Places,
    sums: readonly PieceSum[],
  ) {
    this.folder = remote.cache.folderFor([remote.options.project.root, foreign.source]);
    this.meaning = digest([places.place, places.readings.map((each) => receivedValue(sentValue(each), each))]);
    this.pieces = sums.map(({ bytes, ...sum }) => {
      const stamp = digest([this.meaning, sum]);
      const size = Number(sum.rows) * (8 + 8 * places.readings.length) + Number(bytes);
      const path = join(this.folder, `${stamp}${this.suffixOf(sum)}`);
      return { ...sum, stamp, path, of: foreignLabel(foreign), size, isGuess: true, ending: "PAR1" };
    });
    remote.cache.keepOnly(this.folder, () => this.pieces.map(({ path }) => path));
  }

  /** `sessions` must be outside any transaction, which a statement that fails would end. */
  obtain(sessions: Sessions, pieces: readonly PieceCopy[]): Promise<Release> {
    const { cache } = this.remote;
    const versions = new Map(filesUnder(this.folder).map((path) => [basename(path).replace(/^\w+/, ""), path]));
    const unhold = cache.hold(pieces.flatMap((piece) => versions.get(this.suffixOf(piece)) ?? []));
    const fetch = async (missing: readonly PieceCopy[]): Promise<void> => {
      const jobs: Job[] = [];
      for (const piece of missing) {
        const path = versions.get(this.suffixOf(piece));
        // A copy that cannot be read is as good as none.
        const cells = path && (await sessions.use((session) => cellsIn(session, path)).catch(() => undefined));
        jobs.push({ piece, earlier: cells ? { path, cells } : undefined });
      }
      const done = new Set<PieceCopy>();
      await this.snapshot.use(this.foreign.table, async (client) => {
        const orders = await this.ordersFor(
          client,
          jobs.filter(({ piece }) => !done.has(piece)),
        );
        for await (const order of this.received(client, orders)) {
          await this.snapshot.aside(() => this.store(sessions, order));
          done.add(order.piece);
        }
      });
      if (done.size < jobs.length) throw this.unsteady();
    };
    return cache.obtain(pieces, fetch).finally(unhold);
  }

  /** The same for each version of a piece. */
  private suffixOf({ id }: Sum): string {
    return `-${this.meaning}-${id}.parquet`;
  }

  private async ordersFor(client: Client, jobs: readonly Job[]): Promise<Order[]> {
    const compared = jobs.flatMap(({ piece, earlier }) => (earlier ? Number(piece.id) : []));
    const cells = new Map(compared.map((id): [number, Sum[]] => [id, []]));
    if (compared.length > 0)
      for (const cell of await lastRows<Sum>(client, cellSums(this.places, compared)))
        cells.get(pieceOf(Number(cell.id)))?.push(cell);
    return jobs.map((job) => orderFor(job, cells.get(Number(job.piece.id)) ?? []));
  }

  /** Each order, once its lines are there. One COPY brings them all. */
  private async *received(client: Client, orders: readonly Order[]): AsyncGenerator<Order> {
    yield* orders.filter(({ rows }) => rows === 0);
    const open = new Map(orders.filter(({ rows }) => rows > 0).map((order) => [Number(order.piece.id), order]));
    if (open.size === 0) return;
    const expected = new Map([...open].map(([id, { rows }]) => [id, rows]));
    const total = orders.reduce((sum, { rows }) => sum + rows, 0);
    const sofar = { from: foreignLabel(this.foreign), unit: "row" as const, total, done: 0, bytes: 0 };
    const tell = (isOver: boolean): void => this.remote.options.onTransfer({ ...sofar, isOver });
    const sql = copyOut(this.places, {
      pieces: [...open].flatMap(([id, { wanted }]) => (wanted ? [] : id)),
      places: orders.flatMap(({ wanted = [] }) => wanted.map(({ id }) => Number(id))),
    });
    const folder = this.remote.cache.draft();
    await client.query(steadying(this.places));
    tell(false);
    try {
      for await (const lines of spool(client.query(copyTo(sql)), folder, expected)) {
        sofar.done += lines.rows;
        sofar.bytes += lines.bytes;
        tell(false);
        yield { ...present(open.get(lines.piece)), lines };
      }
    } finally {
      tell(true);
    }
  }

  private async store(sessions: Sessions, { piece, ...makings }: Order): Promise<void> {
    const [draft, table] = [this.remote.cache.draft(), { ...this.places, label: piece.of }];
    if ((await sessions.use((session) => writeCopy(session, draft, makings, table))) !== textOf(piece))
      throw this.unsteady();
    mkdirSync(this.folder, { recursive: true });
    renameSync(draft, piece.path);
  }

  private unsteady(): IngotError {
    return failure({
      code: "source-changed",
      message: `${foreignLabel(this.foreign)} gave other rows when it was read a second time in one snapshot.`,
      help: "If it is a view that calls a function such as random() or clock_timestamp(), leave that column out, or materialize the view.",
    });
  }
}
