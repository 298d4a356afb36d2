/** The records that a target would give, made up from its description. Every partition has one row. */

import type { StoredRecord } from "../../../backends/backend.js";
import { present } from "../../../core/diagnostic.js";
import { type Fingerprints, noFingerprints, noRows } from "../../../core/fingerprint.js";
import { scan } from "../../../core/ir/build.js";
import { partitionCoding } from "../../../core/ir/clock.js";
import { limits } from "../../../core/limits.js";
import type { Project } from "../../../core/model/project.js";
import type { TableName } from "../../../core/relation.js";
import { type Content, contentOf, wholeDigest } from "../../../core/state/content.js";
import { writeDocument } from "../../../core/state/document.js";
import { loadKey, outlineKey, ownerKey, seedKey, stateKey } from "../../../core/state/keys.js";
import { ANY, noProvenances, type Provenance } from "../../../core/state/provenance.js";
import { blankState, encodeState, type TableState } from "../../../core/state/table.js";
import {
  type Clock,
  countPartitions,
  type Grain,
  type Instant,
  mergeWindows,
  partitionsIn,
  widen,
} from "../../../core/time.js";
import { claimDocument } from "../../safety/ownership.js";
import type { Entry } from "../../safety/roster.js";
import {
  type Build,
  type Code,
  type DescribedTable,
  type Description,
  fieldsOf,
  type Held,
  type Windows,
  windowsIn,
} from "./description.js";

export const HASH_NAME = "described";

export const nameOf = ({ catalog, schema, name }: Omit<TableName, "kind">): TableName => ({
  kind: "table",
  ...(catalog !== undefined && { catalog }),
  schema,
  name,
});

/** None where there would be more than a model may have. */
function startsIn(listed: Windows, grain: Grain): Instant[] {
  const windows = mergeWindows(windowsIn(listed).map((window) => widen(window, grain)));
  const count = windows.reduce((sum, window) => sum + countPartitions(window, grain), 0);
  return count > limits.partitions ? [] : windows.flatMap((window) => partitionsIn(window, grain));
}

/** By any clock, the rows are taken to span the time that they do by their own. */
function fingerprintsOf(held: Held | undefined, clock: Clock | undefined, hash: string): Fingerprints {
  const [row, starts] = [{ rows: 1, hash }, clock && held ? startsIn(held.windows, clock.grain) : []];
  return { partitions: new Map(starts.map((start) => [start, row])), unplaced: clock ? noRows : row };
}

const contentIn = ({ held, clock }: DescribedTable): Content => contentOf(fingerprintsOf(held, clock, "0"), clock);

/** Their hashes are not those of any record, so a model that copies the table is never taken to come out as it was. */
export const scanned = (table: DescribedTable | undefined, clock: Clock | undefined): Fingerprints =>
  table?.hasRows === false ? noFingerprints : fingerprintsOf(table?.held, clock, "1");

export interface Surroundings {
  readonly project: Project;
  /** What the numbers among a table's codes stand for on this machine. Undefined where its SQL is another by now. */
  readonly codes: readonly string[] | undefined;
  /** Those that the table was folded from. */
  readonly partials: DescribedTable | undefined;
}

const codeFor = (code: Code, { codes }: Surroundings): string =>
  typeof code === "string" ? code : (codes?.[code] ?? `earlier ${code}`);

function stateOf(table: DescribedTable, around: Surroundings): TableState {
  const { kind = "table", columns = [], clock, builds = [], held, inputs = [] } = table;
  const provenanceOf = (
    { code, basis, fold, kept, isLate }: Build,
    digests: Provenance["inputs"] = {},
  ): Provenance => ({
    code: codeFor(code, around),
    basis,
    fold: fold === undefined ? undefined : codeFor(fold, around),
    kept,
    expired: isLate && Number.MAX_SAFE_INTEGER,
    // A kept partition stays so while its inputs are not the ones that it was made from.
    inputs: kept ? {} : { [ANY]: ANY, ...digests },
  });
  const [content, read] = [contentIn(table), Object.fromEntries(inputs.map((input) => [input, ANY]))];
  const whole = builds.find(({ windows }) => !windows);
  const folded = around.partials && { partials: wholeDigest(contentIn(around.partials)) };
  // Where windows overlap for want of their gaps, the partitions count as stale and not as fresh.
  const rank = ({ code, kept }: Build): number => (kept ? 2 : typeof code === "number" ? 0 : 1);
  const partitions = builds
    .toSorted((a, b) => rank(a) - rank(b))
    .flatMap((build) => {
      const [filled, empty] = [provenanceOf(build, read), provenanceOf(build)];
      const starts = clock ? startsIn(build.windows ?? [], clock.grain) : [];
      return starts.map((start) => [start, content.partitions.has(start) ? filled : empty] as const);
    });
  return {
    ...blankState(kind, fieldsOf(columns), clock),
    whole: whole && provenanceOf(whole, clock && !held ? { "": "uncounted" } : { ...read, ...folded }),
    partitions: noProvenances.with(partitions, clock?.grain),
    content,
  };
}

function stateDocument(state: TableState): string {
  const { head, series } = encodeState(state, HASH_NAME);
  return writeDocument({ ...head, parts: Object.fromEntries(series.flat().map((part) => [part.digest, part.json])) });
}

/** What a source held at the last run, which is what it holds now, and what has expired from it. */
export function censusOf(source: DescribedTable, { grain }: Clock): StoredRecord {
  const { clock, expired = [] } = present(source.held, "partitions");
  const coding = partitionCoding(scan(nameOf(source), fieldsOf(source.columns ?? []), { clock }));
  const lacking = startsIn(expired, grain).map((start) => [start, 1]);
  const partitions = [...scanned(source, { ...clock, grain }).partitions];
  return { document: writeDocument({ present: partitions, expired: lacking, revised: [], coding }), intact: true };
}

export function rosterRecord({ tables }: Description, { name }: Project): StoredRecord {
  const entries = tables.flatMap(({ entry, ...table }): Entry[] => {
    if (!entry) return [];
    const { node, isOfOtherProject, isLeft, move } = entry;
    const project = isOfOtherProject ? `not ${name}` : name;
    return [{ table: nameOf(table), node, project, isLeft, move: move && { ...move, from: nameOf(move.from) } }];
  });
  return { document: writeDocument({ entries }), intact: true };
}

/** By state key. */
export function recordsOf(described: DescribedTable, around: Surroundings): Map<string, StoredRecord> {
  const { record, builds = [], outline } = described;
  const table = nameOf(described);
  const records = new Map<string, StoredRecord>();
  if (record) records.set(ownerKey(table), { document: claimDocument({ ws: around }, table), intact: true });
  if (record === "table")
    records.set(stateKey(table), { document: stateDocument(stateOf(described, around)), table, intact: true });
  if (record === "load" || record === "seed") {
    const document = codeFor(builds[0]?.code ?? "", around);
    records.set((record === "load" ? loadKey : seedKey)(table), { document, table, intact: true });
  }
  if (outline) {
    const codes = around.codes ?? builds.flatMap(({ code }) => (typeof code === "number" ? codeFor(code, around) : []));
    records.set(outlineKey(table), { document: writeDocument({ ...outline, codes }), intact: true });
  }
  return records;
}
