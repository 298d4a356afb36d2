/** What is remembered about a built table. docs/staleness.md describes the stored form. */
import { failure } from "../diagnostic.js";
import { type Fingerprint, type Fingerprints, noRows, sameFingerprint } from "../fingerprint.js";
import type { Clock, Instant } from "../time.js";
import { type Field, sameName } from "../types.js";

export const STATE_FORMAT = 1;

/** What rows were made from: the model's code, and a digest of each input that had rows in reach. */
export interface Recipe {
  readonly code: string;
  readonly inputs: Readonly<Record<string, string>>;
  /** See `basisOf`. */
  readonly basis?: string | undefined;
  /** How many source rows in reach had expired already. */
  readonly expired?: number | undefined;
  /** When such a source had last changed in reach. */
  readonly revised?: Instant | undefined;
  /** Of partials: a digest of their keys and aggregates. */
  readonly fold?: string | undefined;
  /** Rows that it was made from have expired since, so it is never computed again. */
  readonly kept?: true | undefined;
  readonly checkpoint?: Checkpoint | undefined;
}

/** Of a Profiles SQL model that reads its previous output: each input's newest time, and its rows up to then. */
export interface Checkpoint {
  readonly number: number;
  readonly version: string;
  readonly marks: Readonly<Record<string, { readonly time: string | null; readonly seen: Fingerprint }>>;
}

/** The recipe of rows that ingot did not write. It matches no model. */
export const foreign: Recipe = { code: "", inputs: {} };

export interface TableState {
  readonly kind: "view" | "table";
  readonly columns: readonly Field[];
  readonly clock?: Clock | undefined;
  /** Of a view, or of a table that was built in one piece. */
  readonly whole?: Recipe | undefined;
  /** Of each partition that was built, empty ones too. */
  readonly partitions: ReadonlyMap<Instant, Recipe>;
  readonly content: Fingerprints;
}

export const noContent: Fingerprints = { partitions: new Map(), unplaced: noRows };

export interface ContentJson {
  readonly partitions: readonly (readonly [Instant, number, string])[];
  readonly unplaced: Fingerprint;
}

export const contentJson = ({ partitions, unplaced }: Fingerprints): ContentJson => ({
  partitions: [...partitions].map(([start, { rows, hash }]) => [start, rows, hash]),
  unplaced,
});

export const contentOf = ({ partitions, unplaced }: ContentJson): Fingerprints => ({
  partitions: new Map(partitions.map(([start, rows, hash]) => [start, { rows, hash }])),
  unplaced,
});

export const writeDocument = (body: object): string => JSON.stringify({ format: STATE_FORMAT, ...body });

/** Only ingot writes these documents, so the format number vouches for their shape. */
export function readDocument<Body>(document: string): Body {
  const parsed: Body & { readonly format: number } = JSON.parse(document);
  if (parsed.format <= STATE_FORMAT) return parsed;
  throw failure({
    code: "newer-state",
    message: `The target's state has format ${parsed.format}, and this version of ingot reads up to ${STATE_FORMAT}.`,
    help: "Upgrade ingot. Nothing was changed.",
  });
}

interface StateJson extends Omit<TableState, "partitions" | "content"> {
  readonly hashName: string;
  readonly partitions: readonly (readonly [Instant, Recipe])[];
  readonly content: ContentJson;
}

export const encodeState = (
  { kind, columns, clock, whole, partitions, content }: TableState,
  hashName: string,
): string =>
  writeDocument({
    kind,
    columns,
    clock,
    whole,
    hashName,
    partitions: [...partitions],
    content: contentJson(content),
  } satisfies StateJson);

export function decodeState(document: string): { readonly state: TableState; readonly hashName: string } {
  const { kind, columns, clock, whole, partitions, content, hashName } = readDocument<StateJson>(document);
  return {
    state: { kind, columns, clock, whole, partitions: new Map(partitions), content: contentOf(content) },
    hashName,
  };
}

/** A recipe that was stored without a basis is judged by the rest of it once, and has the present one from then on. */
export const withBasis = (recipe: Recipe, basis: string): Recipe => (recipe.basis ? recipe : { ...recipe, basis });

export const keptPartitions = ({ partitions }: TableState): Instant[] =>
  [...partitions].flatMap(([start, { kept }]) => (kept ? start : []));

export const sameClock = (a: Clock | undefined, b: Clock | undefined): boolean =>
  a && b ? a.grain === b.grain && sameName(a.column, b.column) : a === b;

/** The partitions whose rows differ. */
export const differingPartitions = (a: Fingerprints, b: Fingerprints): Instant[] =>
  [...new Set([...a.partitions.keys(), ...b.partitions.keys()])].filter(
    (start) => !sameFingerprint(a.partitions.get(start), b.partitions.get(start)),
  );

/** What still holds of a record, given what the table is found to contain. */
export function reconcile(recorded: TableState | undefined, found: Omit<TableState, "partitions">): TableState {
  const usable = recorded?.kind === found.kind && sameClock(recorded.clock, found.clock) ? recorded : undefined;
  const before = usable?.content ?? noContent;
  const altered = differingPartitions(before, found.content);
  const untouched = altered.length === 0 && sameFingerprint(before.unplaced, found.content.unplaced);
  // What it was made from still says whether it is history.
  const voided = (start: Instant): Recipe => ({ ...foreign, ...usable?.partitions.get(start), code: foreign.code });
  return {
    ...found,
    whole: untouched ? usable?.whole : undefined,
    partitions: new Map([...(usable?.partitions ?? []), ...altered.map((start) => [start, voided(start)] as const)]),
  };
}
