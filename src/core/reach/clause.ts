import type { Span } from "../diagnostic.js";

export type AssumptionKind = "event-time" | "frame-order" | "determines" | "key-recurrence" | "waiver";

/** A clause that a proof rests on, and what it says. */
export interface Clause {
  readonly span: Span;
  readonly says: string;
  /** Present when it is taken on trust. */
  readonly assumed?: AssumptionKind | undefined;
}
