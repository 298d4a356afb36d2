/** Tables of Profiles projects whose rows take more than one query. */
import type { Span } from "../diagnostic.js";

/** The query gives pairs of linked values. The table holds each value, and the least one that links lead to from it. */
export interface Components {
  readonly kind: "components";
}

/** An input whose rows a checkpoint tells apart by their time. */
export interface Timeline {
  readonly name: string;
  /** A query of its rows, with their time in a last column named `_ingot_time`. */
  readonly rows: Span;
  readonly appendOnly: boolean;
  /** The model reads its new rows as a delta. */
  readonly asDelta: boolean;
}

/** For each timeline by name, the time of its newest row as text, or null while it has none. */
export type Watermarks = Readonly<Record<string, string | null>>;

/** The query is the one for a first build. Later builds may add to the previous output. */
export interface Checkpointed {
  readonly kind: "checkpointed";
  /** Changes with the model's SQL, and not with the time of the run. */
  readonly version: string;
  readonly timelines: readonly Timeline[];
  /** The SQL on top of a previous output, for a list of what that reads. */
  readonly increment: Span;
  /** The SQL for the rows up to `marks`, on top of the output of `baseline` if that is given. */
  render(marks: Watermarks, baseline?: Watermarks): Promise<Span>;
}

export type Derivation = Components | Checkpointed;
