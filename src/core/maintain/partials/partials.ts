/** A key-grain model taken apart: partial states for each key and input partition, which combine into totals for each key. */
import type { Span } from "../../diagnostic.js";
import type { Query, Scan } from "../../ir/nodes.js";
import type { Model } from "../../model/project.js";
import type { Unit } from "../../plan/unit.js";
import type { TableName } from "../../relation.js";
import type { Field } from "../../types.js";

/** One aggregate's decomposition, for people. */
export interface Decomposition {
  readonly span: Span;
  readonly partial: readonly string[];
  readonly combine: readonly string[];
  readonly finish: string;
}

export interface Partials {
  readonly unit: Unit;
  readonly parts: readonly Decomposition[];
  /** A digest of the keys and the aggregates as they are written. Partials with the same one can be combined. */
  readonly fold: string;
  readonly totals: TableName;
  /** The columns of the totals: the keys, then the states. */
  readonly stateColumns: readonly Field[];
  readonly keys: readonly Field[];
  /** The model's own columns that show the keys, when its rows can be replaced key by key. */
  readonly shownKeys: readonly Field[] | undefined;
  /** What `finish` reads besides the totals. */
  readonly lookups: readonly Scan[];
  /** One row for each key of these partials or totals. */
  combine(states: Query): Promise<Query>;
  /** The model's rows for these totals. */
  finish(totals: Query): Promise<Query>;
}

export const isBestEffort = ({ strategy }: Model): boolean => strategy.kind === "key" && strategy.bestEffort === true;
