/**
 * A source's fingerprints, from the cheapest sound signal. A signal only says which rows to hash again, so digests
 * are made of row hashes whichever signal was used, and `--rescan` dirties nothing that did not change.
 */
import type { Backend, Piece } from "../../backends/backend.js";
import { addFingerprints, digest, type Fingerprints, noRows } from "../../core/fingerprint.js";
import { columnNamed, inWindows, isNull, or, selectAll } from "../../core/ir/build.js";
import type { Scan } from "../../core/ir/nodes.js";
import type { Source } from "../../core/model/project.js";
import { type ContentJson, contentJson, contentOf, readDocument, writeDocument } from "../../core/plan/state.js";
import { floorTo, type Instant, shift, type Window, windowsOf } from "../../core/time.js";

interface SignalJson {
  /** What the hashes depend on besides the rows. */
  readonly basis: string;
  readonly pieces?: readonly (Piece & { readonly content: ContentJson })[];
  readonly content?: ContentJson;
}

export interface Sensed {
  readonly content: Fingerprints;
  /** What lets the next run do less. */
  readonly document?: string | undefined;
}

/** With more separate windows than this, one pass over everything is quicker than their filter. */
const MAX_WINDOWS = 100;

const END_OF_TIME: Instant = Date.UTC(10_000, 0, 1);

function sum(parts: readonly Fingerprints[]): Fingerprints {
  const partitions = new Map<Instant, Fingerprints["unplaced"]>();
  for (const [start, each] of parts.flatMap((part) => [...part.partitions])) {
    const sofar = partitions.get(start);
    partitions.set(start, sofar ? addFingerprints(sofar, each) : each);
  }
  return { partitions, unplaced: parts.map(({ unplaced }) => unplaced).reduce(addFingerprints, noRows) };
}

const hashAll = (backend: Backend, scan: Scan): Promise<Fingerprints> =>
  backend.fingerprint(selectAll(scan), { clock: scan.clock });

const hashWithin = (backend: Backend, scan: Scan, within: readonly Window[]): Promise<Fingerprints> =>
  hashAll(backend, { ...scan, within });

async function byPieces(
  backend: Backend,
  { relation, columns, clock }: Scan,
  pieces: readonly Piece[],
  before: SignalJson["pieces"] = [],
): Promise<NonNullable<SignalJson["pieces"]>> {
  const known = new Map(before.map((piece) => [piece.id, piece]));
  const ids = pieces.filter(({ id, stamp }) => known.get(id)?.stamp !== stamp).map(({ id }) => id);
  const hashed = ids.length === 0 ? undefined : await backend.fingerprintPieces(relation, { ids, columns, clock });
  return pieces.map(({ id, stamp }) => {
    const old = known.get(id);
    return old?.stamp === stamp ? old : { id, stamp, content: contentJson(hashed?.get(id) ?? sum([])) };
  });
}

/** Rows are only ever added, so a partition with as many rows as before has the same ones. */
async function byCounts(backend: Backend, scan: Scan, before: Fingerprints): Promise<Fingerprints> {
  const { clock } = scan;
  const counts = await backend.fingerprint(selectAll(scan), { clock, countOnly: true });
  const kept = new Map(
    [...before.partitions].filter(([start, { rows }]) => counts.partitions.get(start)?.rows === rows),
  );
  const grown = [...counts.partitions.keys()].filter((start) => !kept.has(start));
  const windows = clock ? windowsOf(grown, clock.grain) : [];
  if (counts.unplaced.rows !== before.unplaced.rows || windows.length > MAX_WINDOWS) return hashAll(backend, scan);
  const unchanged = { partitions: kept, unplaced: before.unplaced };
  return windows.length === 0 ? unchanged : sum([unchanged, await hashWithin(backend, scan, windows)]);
}

/** Only partitions near the newest one of the previous run can change. */
async function byHorizon(backend: Backend, scan: Scan, source: Source, before: Fingerprints): Promise<Fingerprints> {
  const newest = [...before.partitions.keys()].reduce((a, b) => Math.max(a, b), Number.NEGATIVE_INFINITY);
  if (!scan.clock || !source.changesWithin || before.partitions.size === 0 || before.unplaced.rows > 0) {
    return hashAll(backend, scan);
  }
  // A stray date in the future must not push the horizon past the partitions that still change.
  const start = floorTo(shift(Math.min(newest, Date.now()), source.changesWithin, -1), scan.clock.grain);
  const column = columnNamed(scan, scan.clock.column);
  const recent = or([inWindows(column, [{ start, end: END_OF_TIME }]), isNull(column)]);
  const settled = { partitions: new Map([...before.partitions].filter(([at]) => at < start)), unplaced: noRows };
  return sum([settled, await backend.fingerprint(selectAll(scan, recent), { clock: scan.clock })]);
}

/** `previous` is the document that the last run left, unless everything is to be hashed again. */
export async function sense(
  backend: Backend,
  source: Source,
  scan: Scan,
  previous: string | undefined,
): Promise<Sensed> {
  const basis = digest([backend.traits.hashName, scan.relation, scan.columns, scan.clock]);
  const recorded = previous === undefined ? undefined : readDocument<SignalJson>(previous);
  const before = recorded?.basis === basis ? recorded : undefined;

  const listed = await backend.pieces(scan.relation);
  if (listed) {
    const pieces = await byPieces(backend, scan, listed, before?.pieces);
    const content = sum(pieces.map((piece) => contentOf(piece.content)));
    return { content, document: writeDocument({ basis, pieces } satisfies SignalJson) };
  }
  if (!source.appendOnly && !source.changesWithin) return { content: await hashAll(backend, scan) };

  const known = before?.content && contentOf(before.content);
  const content = await (!known
    ? hashAll(backend, scan)
    : source.appendOnly
      ? byCounts(backend, scan, known)
      : byHorizon(backend, scan, source, known));
  const sorted = { ...content, partitions: new Map([...content.partitions].sort(([a], [b]) => a - b)) };
  return { content, document: writeDocument({ basis, content: contentJson(sorted) } satisfies SignalJson) };
}
