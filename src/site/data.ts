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

/** The SQL that forces a rebuild. */
export interface Clause {
  readonly place: string;
  readonly sql: string;
}

/** What a change in one input leads to. */
export interface Followed {
  readonly input: string;
  readonly how: string;
  /** Why it is a rebuild, if it is one. */
  readonly why?: string | undefined;
  readonly clause?: Clause | undefined;
}

export interface Upkeep {
  /** In words, such as `by key`. */
  readonly method: string;
  readonly keys: readonly string[];
  /** By input, with views seen through. */
  readonly followed: readonly Followed[];
}

export interface Page {
  readonly name: string;
  readonly kind: "model" | "source" | "seed";
  readonly nature: string;
  /** Absent for a source, and for a model that is refused. */
  readonly upkeep?: Upkeep | undefined;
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

/** One model's part in one run. A figure that the run did not count is absent. */
export interface Cost {
  /** When the run started, in UTC. */
  readonly at: string;
  readonly status: string;
  readonly seconds: number;
  readonly method?: string | undefined;
  readonly why?: string | undefined;
  readonly clause?: Clause | undefined;
  readonly deleted?: number | undefined;
  readonly inserted?: number | undefined;
  readonly partitions?: number | undefined;
}

export interface SitePage extends Page {
  /** Of its last run and, if that one did not write it, of the last that did. */
  readonly costs: readonly Cost[];
  readonly standing?: Standing | undefined;
  /** For each listing. */
  readonly marks: readonly (readonly Mark[])[];
}

export interface PackedEdges {
  /** By node. The columns are numbered from 0 through all nodes. */
  readonly columns: readonly (readonly [string, readonly string[]])[];
  /** For each column, the numbers of those that it is computed from. */
  readonly origins: readonly (readonly number[])[];
}

export interface Site {
  readonly project: string;
  readonly target: string;
  readonly generatedAt: Instant;
  /** In dependency order. */
  readonly pages: readonly SitePage[];
  /** Also the models that have no page, through which a change can travel. */
  readonly readers: readonly (Reader<Rule> & Pick<Page, "ordered">)[];
  readonly lineage: PackedEdges;
  /** The models that `lineage` lacks, because they do not compile. */
  readonly untraced: readonly { readonly name: string; readonly inputs: readonly string[] }[];
}

export const engineNames: Readonly<Record<Listing["engine"], string>> = {
  source: "As written",
  duckdb: "DuckDB",
  spark: "Spark",
};
