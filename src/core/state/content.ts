/** What a table or a source holds: a fingerprint for each partition, in pages. */

import type { Fingerprint, Fingerprints } from "../fingerprint.js";
import { addFingerprints, digest, noRows, sameFingerprint } from "../fingerprint.js";
import type { Clock, Grain, Instant, Window } from "../time.js";
import type { Part } from "./document.js";
import type { Codec, PageJson } from "./pages.js";
import { Paged } from "./pages.js";

type Row = readonly [start: Instant, rows: number, hash: string];

const codec: Codec<Fingerprint, Fingerprint, readonly Row[]> = {
  encode: (entries) => entries.map(([start, { rows, hash }]) => [start, rows, hash]),
  decode: (rows) => rows.map((row) => [row[0], { rows: row[1], hash: row[2] }]),
  summarize: (values) => values.reduce(addFingerprints, noRows),
};

export interface Content extends Fingerprints {
  readonly partitions: Paged<Fingerprint, Fingerprint>;
}

export const noContent: Content = { partitions: new Paged(codec), unplaced: noRows };

export const contentOf = ({ partitions, unplaced }: Fingerprints, clock: Clock | undefined): Content => ({
  partitions: noContent.partitions.with(partitions, clock?.grain),
  unplaced,
});

/** The content once these windows hold `written`. */
export function withRewritten(
  { partitions, unplaced }: Content,
  grain: Grain,
  windows: readonly Window[],
  written: Fingerprints["partitions"],
): Content {
  const cleared = partitions.within(windows).map(([start]) => [start, undefined] as const);
  return { partitions: partitions.with([...cleared, ...written], grain), unplaced };
}

/** Of all its rows. It looks into no page. */
export const contentTotal = ({ partitions, unplaced }: Content): Fingerprint =>
  partitions.pages.map(({ summary }) => summary).reduce(addFingerprints, unplaced);

export const fingerprintDigest = ({ rows, hash }: Fingerprint): string => digest([rows, hash]);

export const wholeDigest = (content: Content): string => fingerprintDigest(contentTotal(content));

function unsharedPages({ partitions: own }: Content, { partitions: other }: Content): Content["partitions"]["pages"] {
  const shared = new Set(other.pages.map(({ part }) => part.digest));
  return own.pages.filter(({ part }) => !shared.has(part.digest));
}

/** Of the pages of `own` that `other` does not have. */
export const unsharedParts = (own: Content, other: Content): Part[] =>
  unsharedPages(own, other).map(({ part }) => part);

/** The partitions whose rows differ. It looks only into the pages that do. */
export function differingPartitions(a: Content, b: Content): Instant[] {
  const starts = [...unsharedPages(a, b), ...unsharedPages(b, a)].flatMap((page) => [...page.entries().keys()]);
  return [...new Set(starts)].filter((start) => !sameFingerprint(a.partitions.get(start), b.partitions.get(start)));
}

/** All partitions in one list: the form of a file's fingerprints, and of any in state format 1. */
export interface FingerprintsJson {
  readonly partitions: readonly Row[];
  readonly unplaced: Fingerprint;
}

export const fingerprintsJson = ({ partitions, unplaced }: Fingerprints): FingerprintsJson => ({
  partitions: codec.encode([...partitions]),
  unplaced,
});

export const fingerprintsOf = ({ partitions, unplaced }: FingerprintsJson): Fingerprints => ({
  partitions: new Map(codec.decode(partitions)),
  unplaced,
});

export interface ContentJson {
  readonly pages: readonly PageJson<Fingerprint>[];
  readonly unplaced: Fingerprint;
}

export const contentJson = ({ partitions, unplaced }: Content): ContentJson => ({ pages: partitions.json, unplaced });

export function openContent(
  json: ContentJson | FingerprintsJson,
  clock: Clock | undefined,
  partOf: (digest: string) => Part,
): Content {
  if ("partitions" in json) return contentOf(fingerprintsOf(json), clock);
  return { ...json, partitions: noContent.partitions.opened(clock?.grain ?? "day", json.pages, partOf) };
}
