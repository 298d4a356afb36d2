import type { Span } from "../diagnostic.js";
import type { Interval } from "../interval.js";
import type { Template } from "./body.js";

/** How old the newest row of a source may be. */
export interface Freshness {
  readonly span: Span;
  /** A column, whose latest time up to now counts, or a query that gives one time. A time without a zone is in UTC. */
  readonly loadedAt: { readonly kind: "column"; readonly column: string; readonly span: Span } | Template;
  readonly warnAfter?: Interval | undefined;
  readonly errorAfter?: Interval | undefined;
}
