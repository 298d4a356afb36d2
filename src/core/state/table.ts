/** What is remembered about a built table. */

import { sameFingerprint } from "../fingerprint.js";
import { type Clock, type Instant, sameCoding, type Window } from "../time.js";
import type { Field } from "../types.js";
import { sameName } from "../types.js";
import type { Content, ContentJson, FingerprintsJson } from "./content.js";
import { contentJson, differingPartitions, noContent, openContent } from "./content.js";
import type { Opened, Parted } from "./document.js";
import { type Part, STATE_FORMAT } from "./document.js";
import type { PageJson } from "./pages.js";
import type { Provenance, Provenances } from "./provenance.js";
import { foreign, noProvenances } from "./provenance.js";
import { openReadings, type Readings, type ReadingsJson, readingsJson, seriesOf } from "./reading.js";

/** What a helper table holds of the rows that writes added to a table, or removed from it. */
export interface Log {
  readonly columns: readonly Field[];
  /** Digests of the table's content, oldest first. The log has the changes from each to the next. */
  readonly versions: readonly string[];
  /** Rows, over all its versions. */
  readonly inserted: number;
  readonly deleted: number;
  /** It holds no value that the table does not. */
  readonly isTrimmed?: boolean;
}

export interface TableState {
  readonly kind: "view" | "table";
  readonly columns: readonly Field[];
  readonly clock?: Clock | undefined;
  /** Of a view, or of a table that was built in one piece. */
  readonly whole?: Provenance | undefined;
  readonly partitions: Provenances;
  /** By page: a digest of all that decided that its partitions were fresh. See `maintain/partitions/settled.ts`. */
  readonly settled?: Readonly<Record<number, string>> | undefined;
  readonly content: Content;
  /** Of a unit, by input. */
  readonly readings?: Readings | undefined;
  /** Of a table that is a log. */
  readonly log?: Log | undefined;
}

/** A record, as far as its table bears it out. */
export interface Found extends TableState {
  /** It differs from what is stored, and should be written again. */
  readonly repaired?: boolean;
}

/** Of a table or view of which nothing more is known yet. */
export const blankState = (kind: TableState["kind"], columns: readonly Field[], clock?: Clock): TableState => ({
  kind,
  columns,
  clock,
  partitions: noProvenances,
  content: noContent,
});

export const partsOf = ({ partitions, content }: TableState, within?: readonly Window[]): Part[] => [
  ...partitions.partsIn(within),
  ...content.partitions.partsIn(within),
];

export interface StateJson extends Omit<TableState, "partitions" | "content" | "readings"> {
  /** Names the row hash. */
  readonly hashName: string;
  readonly pages?: readonly PageJson<number>[];
  /** What format 1 has in place of `pages`. */
  readonly partitions?: readonly (readonly [Instant, Provenance])[];
  readonly content: ContentJson | FingerprintsJson;
  readonly readings?: ReadingsJson | undefined;
}

export function encodeState(state: TableState, hashName: string): Parted<StateJson> {
  const { kind, columns, clock, whole, partitions, settled, content, readings, log } = state;
  return {
    head: {
      kind,
      columns,
      clock,
      whole,
      hashName,
      pages: partitions.json,
      settled,
      content: contentJson(content),
      readings: readings && readingsJson(readings),
      log,
    },
    series: [partitions.partsIn(), content.partitions.partsIn(), ...seriesOf(readings)],
  };
}

export function decodeState({ head, part }: Opened<StateJson>): Found {
  const { kind, columns, clock, whole, settled, log, pages = [], partitions = [] } = head;
  const grain = clock?.grain ?? "day";
  return {
    kind,
    columns,
    clock,
    whole,
    settled,
    log,
    readings: head.readings && openReadings(head.readings, part),
    partitions: noProvenances.opened(grain, pages, part).with(partitions),
    content: openContent(head.content, clock, part),
    repaired: head.format < STATE_FORMAT,
  };
}

/** With each provenance amended, or only those `within` some windows. `amend` gives back the very one that needs no change. */
export function amended(
  found: Found,
  amend: (provenance: Provenance, start?: Instant) => Provenance,
  within?: readonly Window[],
): Found {
  const changes = found.partitions.within(within).flatMap(([start, before]) => {
    const after = amend(before, start);
    return after === before ? [] : [[start, after] as const];
  });
  const whole = found.whole && amend(found.whole);
  if (whole === found.whole && changes.length === 0) return found;
  return { ...found, whole, partitions: found.partitions.with(changes), repaired: true };
}

export const keptPartitions = ({ partitions }: TableState): Instant[] =>
  partitions.pages
    .flatMap((page) => (page.summary > 0 ? [...page.entries()] : []))
    .flatMap(([start, { kept }]) => (kept ? start : []));

export const sameClock = (a: Clock | undefined, b: Clock | undefined): boolean =>
  a && b ? a.grain === b.grain && sameName(a.column, b.column) && sameCoding(a, b) : a === b;

/** What still holds of a record, given what the table is found to contain. */
export function reconcile(recorded: TableState | undefined, found: TableState): Found {
  const usable = recorded?.kind === found.kind && sameClock(recorded.clock, found.clock) ? recorded : undefined;
  const { content: before, partitions } = usable ?? blankState(found.kind, []);
  const altered = differingPartitions(before, found.content);
  const untouched = altered.length === 0 && sameFingerprint(before.unplaced, found.content.unplaced);
  // What it was made from still says whether it is history.
  const voided = altered.map((start) => [start, { ...foreign, ...partitions.get(start), code: foreign.code }] as const);
  return {
    ...found,
    whole: untouched ? usable?.whole : undefined,
    partitions: partitions.with(voided, found.clock?.grain),
    repaired: true,
  };
}
