/** What reach analysis is asked and what it answers. */
import type { Diagnostic, Span } from "../diagnostic.js";
import type { Interval } from "../interval.js";
import type { Query, Scan } from "../ir/nodes.js";
import type { Assumptions, Source } from "../model/project.js";
import type { Clock, Grain, Window } from "../time.js";
import type { AssumptionKind, Clause } from "./clause.js";
import type { Link, Summary } from "./summary.js";

export interface Subject {
  /** A scan whose `input` is this name reads the model's own table. */
  readonly name: string;
  readonly span: Span;
  /** Views and ephemeral models are already inlined. */
  readonly query: Query;
  readonly clock?: Clock | undefined;
  readonly assumptions: Assumptions;
  /** What is known of an input's rows. */
  exportsOf(input: string): Exports | undefined;
  keyRecurrenceOf(input: string): Source["keyRecurrence"];
}

/**
 * The facts between a model's columns, as plain data. Positions count in `names`.
 * It describes a table only if that holds just what the query gives.
 */
export interface Exports {
  readonly names: readonly string[];
  /** Follows from the SQL alone. */
  readonly summary: Summary;
  /** A reader that uses one of these checks it on the rows that it reads. */
  readonly assumed: readonly { readonly link: Link; readonly restsOn: Pick<Assumption, "kind" | "says" | "span"> }[];
}

/** At most this many boundaries of each unit lie between two times. */
export type Limits = readonly (readonly [Grain | "microsecond", number])[];

/** A reach as plain data, from which its maps can be made again. */
export interface Rule {
  readonly output: Grain;
  readonly input: Grain;
  readonly back: Limits;
  readonly ahead: Limits;
}

/** Both maps are monotone, round outward to whole partitions, and may give an empty window. */
export interface Reach {
  /** The input partitions on which these output partitions can depend. */
  reads(output: Window): Window;
  /** The output partitions that can depend on these input partitions. */
  dirties(input: Window): Window;
  readonly rule: Rule;
  /** From the edges of an output partition, at their widest; either may be negative. */
  readonly before: Interval;
  readonly after: Interval;
  readonly beforeClauses: readonly Clause[];
  readonly afterClauses: readonly Clause[];
}

/** One place where the query reads an input. A scan that is read over ranges far apart is listed once for each. */
export interface Reference {
  readonly scan: Scan;
  /** Absent when the input is read whole. */
  readonly reach?: Reach | undefined;
}

export interface Assumption {
  readonly kind: AssumptionKind;
  readonly says: string;
  readonly span: Span;
  /** The rows of all history that break it. Absent for a waiver. */
  readonly breaches?: (() => Query) | undefined;
  /** How a run checks it before it writes some windows. Absent where nothing can be checked. */
  readonly check?: Check | undefined;
}

export interface Check {
  /** The assumption is broken if each of these queries has a row. The cheapest is first, and the last shows the breach. */
  queries(windows: readonly Window[]): readonly Query[];
  /** For a check that reads all history whatever the windows: if this has no row, every window passes. */
  readonly everywhere?: (() => Query) | undefined;
}

/** It holds for inputs whose clock is never NULL, so a run must stop on a bounded input with such a row. */
export interface Analysis {
  readonly references: readonly Reference[];
  /** Why the model cannot be built by partition. When there are any, nothing else here may be relied on. */
  readonly refusals: readonly Diagnostic[];
  readonly assumptions: readonly Assumption[];
  /** How long a partition can still gain rows. */
  readonly lateness?: { readonly length: Interval; readonly clauses: readonly Clause[] } | undefined;
  /** It reads its own earlier partitions. */
  readonly ordered: boolean;
  /** The clock or another volatile call decides its rows, or a column that is not marked plausible. */
  readonly readsPresent: boolean;
  /** Every output row stems from a row of a bounded reference, so no partition exists beyond those that inputs dirty. */
  readonly anchored: boolean;
  /** A reach rests on a cast of a text clock to DATE, so a run must stop on text at hour 24. */
  readonly castsTextClock?: boolean;
  /** The query with each bounded scan narrowed to what these output windows read. Its rows outside them may be wrong. */
  narrow(windows: readonly Window[]): Query;
}
