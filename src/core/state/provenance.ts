/** What stored rows were made from. They are fresh for as long as it is what they would be made from now. */

import { present } from "../diagnostic.js";
import type { Fingerprint } from "../fingerprint.js";
import type { Instant } from "../time.js";
import type { Codec } from "./pages.js";
import { Paged } from "./pages.js";

export interface Provenance {
  /** A hash of the model's query. */
  readonly code: string;
  /** A digest of each input that had rows in reach. */
  readonly inputs: Readonly<Record<string, string>>;
  /** See `basisOf`. */
  readonly basis?: string | undefined;
  /** How many source rows in reach had expired already. Absent where none can. */
  readonly expired?: number | undefined;
  /** When such a source had last changed in reach. */
  readonly revised?: Instant | undefined;
  /** Of partials: a digest of their keys and aggregates. */
  readonly fold?: string | undefined;
  /** Rows that it was made from have expired since, so it is never computed again. */
  readonly kept?: true | undefined;
  readonly checkpoint?: Checkpoint | undefined;
  readonly keyed?: Keyed | undefined;
}

/** By position: about how many values a column had, when its table had these rows. */
export interface Spread {
  readonly rows: number;
  readonly values: Readonly<Record<number, number>>;
}

export interface VersionRead {
  readonly version: number;
  readonly rows: number;
}

/** Of a table that is kept by key. */
export interface Keyed {
  /** A hash of its stages. */
  readonly code: string;
  /** A digest of the target's, which the basis has too. */
  readonly settings: string;
  /** The roles of its helper tables. */
  readonly helpers: readonly string[];
  /** For each input, a fingerprint of the columns that it reads. */
  readonly signatures: Readonly<Record<string, Fingerprint>>;
  /** Of each input that keeps its earlier versions: the one that was read. */
  readonly versions?: Readonly<Record<string, VersionRead>> | undefined;
  /** Of each stage that is large. */
  readonly spreads: Readonly<Record<string, Spread>>;
  /** For each input whose log it follows, the columns that it needs there. */
  readonly needs: Readonly<Record<string, readonly string[]>>;
}

/** Of a Profiles SQL model that reads its previous output: each input's newest time, and its rows up to then. */
export interface Checkpoint {
  readonly number: number;
  readonly version: string;
  readonly marks: Readonly<Record<string, { readonly time: string | null; readonly seen: Fingerprint }>>;
}

/** Of rows that ingot did not write. It matches no model. */
export const foreign: Provenance = { code: "", inputs: {} };

/**
 * No input has this name, and none this digest. As a digest it matches any, and as a name it stands for each input that
 * is not listed. A description of a target has no hashes of rows, so its provenances have this.
 */
export const ANY = "/";

/** One that was stored without a basis is judged by the rest of it once, and has the present one from then on. */
export const withBasis = (provenance: Provenance, basis: string): Provenance =>
  provenance.basis ? provenance : { ...provenance, basis };

/** Neighbours differ only in their digests, so a page holds the rest of them once, as a shape. */
interface PageOfProvenances {
  readonly shapes: readonly (Omit<Provenance, "inputs"> & { readonly inputs: readonly string[] })[];
  readonly rows: readonly (readonly [start: Instant, shape: number, ...digests: string[]])[];
}

const codec: Codec<Provenance, number, PageOfProvenances> = {
  encode(entries) {
    const shapes = new Map<string, number>();
    const rows = entries.map(([start, { code, inputs, basis, expired, revised, fold, kept }]) => {
      const shape = JSON.stringify({ code, inputs: Object.keys(inputs), basis, expired, revised, fold, kept });
      if (!shapes.has(shape)) shapes.set(shape, shapes.size);
      return [start, present(shapes.get(shape)), ...Object.values(inputs)] as const;
    });
    return { shapes: [...shapes.keys()].map((shape) => JSON.parse(shape)), rows };
  },
  decode: ({ shapes, rows }) =>
    rows.map(([start, number, ...digests]) => {
      const shape = present(shapes[number], "shape");
      const inputs = Object.fromEntries(shape.inputs.map((input, at) => [input, present(digests[at], "digest")]));
      return [start, { ...shape, inputs }];
    }),
  summarize: (values) => values.filter(({ kept }) => kept).length,
};

/** Of each partition that was built, empty ones too. A page's summary is how many of its partitions are kept. */
export type Provenances = Paged<Provenance, number>;

export const noProvenances: Provenances = new Paged(codec);
