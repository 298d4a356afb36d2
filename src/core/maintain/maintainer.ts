/**
 * A maintainer keeps one kind of model up to date. It never touches a target: it is told what is stored and what has
 * changed, and answers with Plans. `table.ts` says which one serves a model.
 */

import type { Span } from "../diagnostic.js";
import type { Layout } from "../links/layout.js";
import type { Model, Seed } from "../model/project.js";
import type { Planner } from "../plan/plan.js";
import type { Unit } from "../plan/unit.js";
import type { TableName } from "../relation.js";
import type { Log } from "../state/table.js";
import type { Grain, Instant, Window } from "../time.js";
import type { Partials } from "./partials/partials.js";
import type { PartitionStatus } from "./partitions/work.js";
import type { Compiled, Declined, Situation } from "./situation.js";
import type { Cause, InputState } from "./staleness.js";

export type Buildable = Model | Seed;

/** How a table was brought up to date, in the word that `run --json` gives: "whole" or "partitions", say. */
export type Method = string;

/** Its fields are what the rest of ingot may know of a model before that is compiled. */
export interface Maintainer<Node extends Buildable = Buildable> {
  readonly method: Method;
  /** What it leaves under the model's name. */
  readonly stores: "table" | "view" | "nothing";
  /** Of the record that it leaves. */
  readonly recordKey?: (table: TableName) => string;
  /** The roles of the tables that it keeps beside the model's own. */
  readonly helpers?: readonly string[];
  /** Its rows are what its SQL gives, so that it can be fresh, and can be rebuilt from its sources. */
  readonly isDerived?: boolean;
  /** It changes a table in place, and does not replace it. */
  readonly isIncremental?: boolean;
  /** Its rows depend on earlier runs, so that no run can compute them again. */
  readonly accumulates?: boolean;
  /** Its readers lack the rows that have expired from its inputs. */
  readonly passesOnExpiry?: boolean;
  /** Whether a run's window says what it writes. */
  takesWindow?(node: Node): boolean;
  prepare(compiled: Compiled, node: Node): Promise<Maintenance | Declined>;
}

/** How one model is kept, as far as its SQL decides that. */
export interface Maintenance {
  readonly method: Method;
  /** The table that is kept partition by partition: the model's own, or a helper. */
  readonly unit?: Unit;
  /** Where the model's rows are folded from those of `unit`. */
  readonly partials?: Partials;
  /** How changed rows of its inputs lead to its own. */
  layout?(): Promise<Layout>;
  /** What its record names, if it was built from the SQL that the project has now. */
  codes(situation: Situation): Promise<readonly string[]>;
  plan(situation: Situation): Planner<Outcome>;
  /** Whether it has another plan, with `isRetry`, after this failure. */
  recovers?(error: unknown): boolean;
}

/** What made a run rebuild a table whose inputs changed: the cost rule, or SQL through which no change can be followed. */
export type Blame = { readonly on: "cost" } | { readonly on: "sql"; readonly span?: Span };

/** What building one model or seed did, or in a dry run would do at most. */
export interface Work {
  readonly status: "ran" | "fresh";
  /** Why it was done by its method, where the causes do not say. */
  readonly why?: string | undefined;
  /** @internal */
  readonly blame?: Blame | undefined;
  /** Rows of the model's own table. */
  readonly deleted?: number | undefined;
  readonly inserted?: number | undefined;
  readonly computed?: number;
  readonly changed?: number;
  readonly written?: readonly Window[];
  readonly read?: ReadonlyMap<string, readonly Window[]>;
  /** The partitions that stay as they are, because their source rows have expired. */
  readonly kept?: readonly Window[];
  /** Why a table or view had to be built whole. */
  readonly causes?: readonly Cause[];
  /** The partitions that were looked at, oldest first. A dry run looks at all. */
  readonly partitions?: { readonly grain: Grain; readonly statuses: readonly PartitionStatus[] };
}

export interface Outcome {
  readonly work: Work;
  /** Where it is not that of the maintenance. */
  readonly method?: Method;
  /** What its readers are told, or how to find that out if one asks. Without it, its table is hashed. */
  readonly output?: InputState | (() => Planner<InputState>) | undefined;
  /** Every partition that it keeps, with rows or without. */
  readonly keeps?: readonly Instant[];
  /** The helper tables that it has kept up to date. */
  readonly helpers?: readonly TableName[];
  /** The log of its changes, if it has added to that. */
  readonly log?: Log | undefined;
  /** What is to run once readers can see the new rows. */
  readonly afterwards?: () => Planner<unknown>;
}
