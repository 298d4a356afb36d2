/** What the generated documentation shows. It is plain data, and every string in it is text, never markup. */
import type { Reader } from "../core/plan/spread.js";
import type { Rule } from "../core/reach/analysis.js";
import type { Grain, Instant, Window } from "../core/time.js";

export interface Evidence {
  readonly says: string;
  /** `file:line:column`. */
  readonly place: string;
  /** Absent for an assumption. */
  readonly sql?: string | undefined;
}

/** A number, and the clauses that it came from. */
export interface Figure {
  readonly label: string;
  readonly clauses: readonly Evidence[];
}

export interface Read {
  readonly input: string;
  readonly reach: string;
  readonly figures: readonly Figure[];
}

export interface Listing {
  readonly engine: "source" | "duckdb" | "spark";
  readonly sql?: string | undefined;
  /** Why there is no SQL. */
  readonly problem?: string | undefined;
}

export interface Page {
  readonly name: string;
  readonly kind: "model" | "source" | "seed";
  readonly nature: string;
  readonly description?: string | undefined;
  /** Labelled details, such as its file and its owner. */
  readonly facts: readonly (readonly [string, string])[];
  readonly tags: readonly string[];
  /** Of its clock. */
  readonly grain?: Grain | undefined;
  readonly ordered: boolean;
  /** The edges that end here. */
  readonly inputs: readonly { readonly name: string; readonly label: string }[];
  readonly columns: readonly { readonly name: string; readonly type: string; readonly description: string }[];
  readonly reads: readonly Read[];
  readonly lateness?: Figure | undefined;
  readonly windows: readonly string[];
  readonly assumptions: readonly (Evidence & { readonly checked: string })[];
  readonly aggregates: readonly { readonly sql: string; readonly steps: readonly (readonly [string, string])[] }[];
  readonly problems: readonly {
    readonly severity: "error" | "warning";
    readonly message: string;
    readonly help: string;
    readonly place?: string | undefined;
  }[];
  readonly listings: readonly Listing[];
}

export type Freshness = "fresh" | "stale" | "missing";

export interface Standing {
  readonly status: Freshness | "untracked" | "unknown";
  readonly grain?: Grain | undefined;
  /** Neighbouring partitions in one state are one run. */
  readonly runs: readonly (Window & { readonly status: Freshness })[];
  readonly reasons: readonly string[];
}

export type Tone = "keyword" | "string" | "number" | "comment";

/** Where a token starts, its length, and its tone. */
export type Mark = readonly [number, number, Tone];

export interface SitePage extends Page {
  readonly standing?: Standing | undefined;
  /** For each listing. */
  readonly marks: readonly (readonly Mark[])[];
}

export interface Site {
  readonly project: string;
  readonly target: string;
  readonly generatedAt: Instant;
  /** In dependency order. */
  readonly pages: readonly SitePage[];
  /** Also the models that have no page, through which a change can travel. */
  readonly readers: readonly (Reader<Rule> & Pick<Page, "ordered">)[];
}

export const engineNames: Readonly<Record<Listing["engine"], string>> = {
  source: "As written",
  duckdb: "DuckDB",
  spark: "Spark",
};
