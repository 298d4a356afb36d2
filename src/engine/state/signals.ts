/**
 * A source's fingerprints, from the cheapest sound signal. A signal only says which rows to hash again, so digests
 * are made of row hashes whichever signal was used, and `--rescan` dirties nothing that did not change.
 */

import type { Backend, Change, Piece } from "../../backends/backend.js";
import type { Diagnostic } from "../../core/diagnostic.js";
import { digest, type Fingerprints, noFingerprints, sumOfFingerprints } from "../../core/fingerprint.js";
import { formatInterval } from "../../core/interval.js";
import { selectAll } from "../../core/ir/build.js";
import { partitionCoding } from "../../core/ir/clock.js";
import type { Scan } from "../../core/ir/nodes.js";
import type { Source } from "../../core/model/project.js";
import type { Content, ContentJson, FingerprintsJson } from "../../core/state/content.js";
import {
  contentJson,
  contentOf,
  contentTotal,
  fingerprintsJson,
  fingerprintsOf,
  openContent,
} from "../../core/state/content.js";
import type { Listed, Opened, Parted } from "../../core/state/document.js";
import { inParts, itemsIn, listed } from "../../core/state/document.js";
import { type Clock, type Coding, type Instant, windowsOf } from "../../core/time.js";
import { breachOf, horizonOf, recountsOf } from "./declarations.js";
import type { HashedPiece } from "./held-files.js";

export interface SignalJson {
  /** What the hashes depend on besides the rows. */
  readonly basis: string;
  readonly coding?: Coding | undefined;
  /** The commit of a table's log that `content` is of. */
  readonly mark?: string | undefined;
  /** With a mark, a digest of the declarations, on which `content` may rest. */
  readonly declared?: string | undefined;
  readonly pieces?: Listed<HashedPiece>;
  readonly content?: ContentJson | FingerprintsJson;
}

export interface Sensed {
  readonly content: Content;
  /** What lets the next run do less. */
  readonly signal?: Parted<SignalJson> | undefined;
  /** What each file holds. */
  readonly pieces?: readonly HashedPiece[];
  /** A warning that the source's declaration was seen to be false. */
  readonly breach?: Diagnostic | undefined;
}

/** With more separate windows than this, one pass over everything is quicker than their filter. */
const MAX_WINDOWS = 100;

const sumOfPieces = (pieces: readonly HashedPiece[]): Fingerprints =>
  sumOfFingerprints(pieces.map(({ content }) => fingerprintsOf(content)));

/** What the source held when this signal was written. */
export function signalledContent(signal: Opened<SignalJson>, clock: Clock | undefined): Fingerprints {
  const { pieces = [], content } = signal.head;
  return content ? sumOfFingerprints([openContent(content, clock, signal.part)]) : sumOfPieces(itemsIn(signal, pieces));
}

const hashAll = async (backend: Backend, scan: Scan): Promise<Content> =>
  contentOf(await backend.fingerprint(selectAll(scan), { clock: scan.clock }), scan.clock);

async function byPieces(
  backend: Backend,
  { relation, columns, clock }: Scan,
  pieces: readonly Piece[],
  before: readonly HashedPiece[],
): Promise<HashedPiece[]> {
  const known = new Map(before.map((piece) => [piece.id, piece]));
  const ids = pieces.filter(({ id, stamp }) => known.get(id)?.stamp !== stamp).map(({ id }) => id);
  const hashed = ids.length === 0 ? undefined : await backend.fingerprintPieces(relation, { ids, columns, clock });
  return pieces.map(({ id, stamp }) => {
    const old = known.get(id);
    return old?.stamp === stamp ? old : { id, stamp, content: fingerprintsJson(hashed?.get(id) ?? noFingerprints) };
  });
}

/** `held` are those of the doubtful partitions that may have rows. */
async function hashAgain(
  backend: Backend,
  scan: Scan,
  before: Content,
  doubtful: readonly Instant[],
  held = doubtful,
): Promise<Content> {
  const grain = scan.clock?.grain;
  const windows = grain ? windowsOf(held, grain) : [];
  if (windows.length > MAX_WINDOWS) return hashAll(backend, scan);
  const hashed = windows.length > 0 ? (await hashAll(backend, { ...scan, within: windows })).partitions : [];
  const cleared = doubtful.map((start) => [start, undefined] as const);
  return { ...before, partitions: before.partitions.with([...cleared, ...hashed], grain) };
}

/** Counts each partition's rows, and hashes only those whose count has changed or that the declarations leave open. */
async function byCounts(backend: Backend, scan: Scan, source: Source, before: Content): Promise<Sensed> {
  const { clock } = scan;
  const counts = await backend.fingerprint(selectAll(scan), { clock, countOnly: true });
  const horizon = horizonOf(source, before, Date.now());
  const recounts = recountsOf(before, counts);
  const breach = breachOf(source, { before, counts, recounts, horizon });
  const recent = before.partitions.within([{ start: horizon, end: Number.POSITIVE_INFINITY }]).map(([start]) => start);
  const doubtful = [...recounts.map(({ start }) => start), ...recent];
  // No window holds the rows that have no partition.
  const unplacedOpen =
    counts.unplaced.rows !== before.unplaced.rows || (!source.appendOnly && counts.unplaced.rows > 0);
  if (breach || unplacedOpen) return { content: await hashAll(backend, scan), breach };
  const held = doubtful.filter((start) => counts.partitions.has(start));
  return { content: await hashAgain(backend, scan, before, doubtful, held) };
}

/** What a log shows is exact. The declarations count where it shows too little, unless it shows them to be beside the point. */
async function byChange(
  backend: Backend,
  scan: Scan,
  source: Source,
  before: Content,
  change: Change,
): Promise<Sensed> {
  if (change.kind === "partitions") return { content: await hashAgain(backend, scan, before, change.starts) };
  if (change.kind === "difference") return { content: contentOf(sumOfFingerprints([before, change.rows]), scan.clock) };
  const isTrusted = source.appendOnly ? change.kind === "unknown" : source.changesWithin && change.kind !== "redefined";
  return isTrusted ? byCounts(backend, scan, source, before) : { content: await hashAll(backend, scan) };
}

/** `previous` is the signal that the last run left, unless everything is to be hashed again. */
export async function sense(
  backend: Backend,
  source: Source,
  scan: Scan,
  previous: Opened<SignalJson> | undefined,
  /** The SQL of a source that is a view, and of the views behind it. Another may give other rows in the same numbers. */
  definitions: readonly string[],
): Promise<Sensed> {
  const basis = digest([backend.traits.hashName, scan.relation, scan.columns, scan.clock, ...definitions]);
  const before = previous?.head.basis === basis ? previous : undefined;
  const coding = partitionCoding(scan);

  const found = await backend.pieces(scan.relation);
  if (found) {
    const pieces = await byPieces(backend, scan, found, before ? itemsIn(before, before.head.pieces ?? []) : []);
    // One digest in 256 ends so.
    const parts = inParts(pieces, ({ id }) => digest(id).endsWith("00"));
    const signal = { head: { basis, coding, pieces: listed(parts) }, series: [parts] };
    return { content: contentOf(sumOfPieces(pieces), scan.clock), pieces, signal };
  }

  const declared = digest([source.appendOnly, source.changesWithin && formatInterval(source.changesWithin)]);
  const { mark, content: stored, declared: then = declared } = before?.head ?? {};
  const known = before && stored && then === declared ? openContent(stored, scan.clock, before.part) : undefined;
  const logged = await backend.changes?.(scan, known && mark ? { mark, rows: contentTotal(known).rows } : undefined);
  if (!logged && !source.appendOnly && !source.changesWithin) return { content: await hashAll(backend, scan) };

  const pinned = { ...scan, relation: logged?.relation ?? scan.relation };
  const sensed = known
    ? await byChange(backend, pinned, source, known, logged?.change ?? { kind: "unknown" })
    : { content: await hashAll(backend, pinned) };
  const { content } = sensed;
  return {
    ...sensed,
    signal: {
      head: { basis, coding, ...(logged && { mark: logged.mark, declared }), content: contentJson(content) },
      series: [content.partitions.partsIn()],
    },
  };
}
