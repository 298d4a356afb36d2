/**
 * A source's fingerprints, from the cheapest sound signal. A signal only says which rows to hash again, so digests
 * are made of row hashes whichever signal was used, and `--rescan` dirties nothing that did not change.
 */
import type { Backend, Piece } from "../../backends/backend.js";
import type { Diagnostic } from "../../core/diagnostic.js";
import { addFingerprints, digest, type Fingerprints, noRows } from "../../core/fingerprint.js";
import { selectAll } from "../../core/ir/build.js";
import type { Scan } from "../../core/ir/nodes.js";
import type { Source } from "../../core/model/project.js";
import { type ContentJson, contentJson, contentOf, readDocument, writeDocument } from "../../core/state/table.js";
import { type Instant, type Window, windowsOf } from "../../core/time.js";
import { breachOf, horizonOf } from "./declarations.js";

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
  /** What each file holds. */
  readonly pieces?: SignalJson["pieces"];
  /** A warning that the source's declaration was seen to be false. */
  readonly breach?: Diagnostic | undefined;
}

/** With more separate windows than this, one pass over everything is quicker than their filter. */
const MAX_WINDOWS = 100;

function sum(parts: readonly Fingerprints[]): Fingerprints {
  const partitions = new Map<Instant, Fingerprints["unplaced"]>();
  for (const [start, each] of parts.flatMap((part) => [...part.partitions])) {
    const sofar = partitions.get(start);
    partitions.set(start, sofar ? addFingerprints(sofar, each) : each);
  }
  return { partitions, unplaced: parts.map(({ unplaced }) => unplaced).reduce(addFingerprints, noRows) };
}

/** What the source held when this document was written. */
export function signalledContent(document: string): Fingerprints {
  const signal = readDocument<SignalJson>(document);
  return sum((signal.pieces ?? [signal]).flatMap(({ content }) => (content ? contentOf(content) : [])));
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

/** Counts each partition's rows, and hashes only those whose count has changed or that the declarations leave open. */
async function byCounts(backend: Backend, scan: Scan, source: Source, before: Fingerprints): Promise<Sensed> {
  const { clock } = scan;
  const counts = await backend.fingerprint(selectAll(scan), { clock, countOnly: true });
  const horizon = horizonOf(source, before, Date.now());
  const breach = breachOf(source, { before, counts, horizon });
  const kept = new Map(
    [...before.partitions].filter(
      ([start, { rows }]) => start < horizon && counts.partitions.get(start)?.rows === rows,
    ),
  );
  const open = [...counts.partitions.keys()].filter((start) => !kept.has(start));
  const windows = clock ? windowsOf(open, clock.grain) : [];
  // No window holds the rows that have no partition.
  const unplacedOpen =
    counts.unplaced.rows !== before.unplaced.rows || (!source.appendOnly && counts.unplaced.rows > 0);
  if (breach || unplacedOpen || windows.length > MAX_WINDOWS) return { content: await hashAll(backend, scan), breach };
  const unchanged = { partitions: kept, unplaced: before.unplaced };
  return { content: windows.length === 0 ? unchanged : sum([unchanged, await hashWithin(backend, scan, windows)]) };
}

/** `previous` is the document that the last run left, unless everything is to be hashed again. */
export async function sense(
  backend: Backend,
  source: Source,
  scan: Scan,
  previous: string | undefined,
  /** The SQL of a source that is a view, and of the views behind it. Another may give other rows in the same numbers. */
  definitions: readonly string[],
): Promise<Sensed> {
  const basis = digest([backend.traits.hashName, scan.relation, scan.columns, scan.clock, ...definitions]);
  const recorded = previous === undefined ? undefined : readDocument<SignalJson>(previous);
  const before = recorded?.basis === basis ? recorded : undefined;

  const listed = await backend.pieces(scan.relation);
  if (listed) {
    const pieces = await byPieces(backend, scan, listed, before?.pieces);
    const content = sum(pieces.map((piece) => contentOf(piece.content)));
    return { content, pieces, document: writeDocument({ basis, pieces } satisfies SignalJson) };
  }
  if (!source.appendOnly && !source.changesWithin) return { content: await hashAll(backend, scan) };

  const known = before?.content && contentOf(before.content);
  const { content, breach }: Sensed = known
    ? await byCounts(backend, scan, source, known)
    : { content: await hashAll(backend, scan) };
  const sorted = { ...content, partitions: new Map([...content.partitions].sort(([a], [b]) => a - b)) };
  return { content, breach, document: writeDocument({ basis, content: contentJson(sorted) } satisfies SignalJson) };
}
