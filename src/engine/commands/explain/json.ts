/** An explanation as plain data: the output of `explain --json`, and part of the generated catalog. */

import { isError, locate, type Span, textOf } from "../../../core/diagnostic.js";
import { isoInterval } from "../../../core/interval.js";
import { strategyOf } from "../../../core/model/strategy.js";
import type { Clause } from "../../../core/reach/clause.js";
import { type Band, type Bound, hullOf, rewrittenBefore } from "./bounds.js";
import type { Explanation, Increments } from "./explain.js";
import { type Following, whyText } from "./maintenance.js";

export interface Quote {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  /** The SQL there, on one line. */
  readonly text: string;
}

export function quoteOf(span: Span): Quote {
  const { file, line, column } = locate(span);
  return { file, line, column, text: textOf(span).trim().split(/\s+/).join(" ") };
}

const clausesJson = (clauses: readonly Clause[]): object[] =>
  clauses.map(({ span, says, assumed }) => ({ says, assumed, ...quoteOf(span) }));

const bandJson = ({ before, after }: Band): object => ({
  before: isoInterval(before.length),
  after: isoInterval(after.length),
  before_clauses: clausesJson(before.clauses),
  after_clauses: clausesJson(after.clauses),
});

const boundJson = ({ clock, bands }: Bound): object =>
  bands.length === 0
    ? { type: "whole" }
    : { type: "bounded", partition_col: clock?.column, ...bandJson(hullOf(bands)) };

function incrementsJson(name: string, increments: Increments): object {
  const { clock, bounds, lateness, ordered, assumptions } = increments;
  return {
    partition_column: clock.column,
    granularity: clock.grain,
    time_zone: clock.zone,
    encoding: clock.encoding,
    source_bounds: Object.fromEntries(bounds.map((bound) => [bound.input, boundJson(bound)])),
    lateness: lateness ? isoInterval(lateness.length) : "P0D",
    lateness_clauses: clausesJson(lateness?.clauses ?? []),
    rewrites_before: isoInterval(rewrittenBefore(name, bounds, lateness).length),
    ordered,
    assumptions: assumptions.map(({ kind, says, span, checkedBy }) => {
      const { file, line, column } = locate(span);
      return { kind, says, checked_by: checkedBy, file, line, column };
    }),
  };
}

function followingJson(following: Following): object {
  if (following.by === "keys") return { by: "keys", columns: following.columns };
  return following.by === "whole"
    ? { by: "whole", why: whyText(following), ...(following.span && quoteOf(following.span)) }
    : following;
}

export const explanationJson = ({
  node,
  inputs,
  increments,
  maintenance,
  folding,
  lookback,
  diagnostics,
}: Explanation): object => ({
  kind: node.kind,
  strategy: strategyOf(node),
  file: node.span.file.path,
  depends_on: inputs,
  refused: diagnostics.some(isError),
  maintenance: maintenance && Object.fromEntries([...maintenance].map(([input, each]) => [input, followingJson(each)])),
  incremental: increments && incrementsJson(node.name, increments),
  decomposition: folding && {
    keys: folding.keys,
    aggregates: folding.parts.map(({ span, ...steps }) => ({ ...quoteOf(span), ...steps })),
  },
  lookback: lookback && { set: isoInterval(lookback.set), needed: isoInterval(lookback.needed) },
});
