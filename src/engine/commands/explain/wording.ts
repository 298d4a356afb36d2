/** An explanation in words, for the terminal and the generated documentation alike. */

import { addIntervals, formatInterval, type Interval, noInterval, scaleInterval } from "../../../core/interval.js";
import type { Decomposition } from "../../../core/maintain/partials/partials.js";
import { isBestEffort } from "../../../core/maintain/partials/partials.js";
import { maintainerOf } from "../../../core/maintain/table.js";
import { strategyOf } from "../../../core/model/strategy.js";
import { roughly } from "../../../core/reach/lateness.js";
import { type Grain, zoneText } from "../../../core/time.js";
import { type Band, type Bound, hullOf, rewrittenBefore } from "./bounds.js";
import type { Explanation, Trusted } from "./explain.js";

const grainText = (grain: Grain): string => (grain === "sunday-week" ? "week from Sunday" : grain);

/** What a node is, such as `incremental, by day of event_date`. */
export function natureOf({ node, increments, folding }: Explanation): string {
  const clock = increments?.clock ?? node.clock;
  const by = clock ? `, by ${grainText(clock.grain)} of ${clock.column}${zoneText(node.clock)}` : "";
  if (node.kind !== "model") return node.kind + by;
  const { method } = maintainerOf(node);
  if (isBestEffort(node) && !folding) return "table";
  if (method === "partials") return `incremental, one row per ${folding?.keys.join(", ") || "key"}`;
  return (method === "partitions" ? "incremental" : strategyOf(node)) + by;
}

function moved(edge: "start" | "end", length: Interval, sign: 1 | -1): string {
  const direction = Math.sign(roughly(length));
  if (direction === 0) return edge;
  return `${edge} ${direction * sign > 0 ? "+" : "-"} ${formatInterval(scaleInterval(length, direction))}`;
}

const around = (before: Interval, after: Interval): string =>
  `[${moved("start", before, -1)}, ${moved("end", after, 1)})`;

export const readText = ({ before, after }: Band, earlier = noInterval): string =>
  around(addIntervals(before.length, earlier), after.length);

/** `2 days before, 1 day after`, or `whole`. */
export function reachText({ bands }: Bound): string {
  if (bands.length === 0) return "whole";
  const { before, after } = hullOf(bands);
  const sides = Object.entries({ before, after }).filter(([, { length }]) => roughly(length) > 0);
  return sides.map(([name, { length }]) => `${formatInterval(length)} ${name}`).join(", ") || "same partition";
}

/** What a run over a window writes and reads, and what a change in each input makes stale. */
export function windowSentences({ node, increments, folding, lookback }: Explanation): string[] {
  if (!increments) return [];
  if (lookback)
    return [
      `A run rewrites ${formatInterval(lookback.set)} before its own window, and needs to rewrite ${formatInterval(lookback.needed)}.`,
    ];
  const earlier = rewrittenBefore(node.name, increments.bounds, increments.lateness).length;
  const written = around(earlier, noInterval);
  const sentences = increments.bounds.flatMap(({ input, bands }) => {
    const isIgnored = node.kind === "model" && node.assumptions.ignoreChanges.includes(input);
    if (bands.length === 0)
      return `It reads all of ${input}, and a change there makes ${isIgnored ? "nothing" : "every partition"} stale.`;
    const reads = bands.map((band) => readText(band, earlier)).join(" and ");
    const stale = bands.map(({ before, after }) => around(after.length, before.length)).join(" and ");
    return [`It reads ${input} over ${reads}.`, `A change in [start, end) of ${input} makes ${stale} stale.`];
  });
  return [
    folding
      ? `A run over [start, end) rewrites the partials of ${written}, then the rows of the keys in them.`
      : `A run over [start, end) rewrites ${written}.`,
    ...sentences,
    ...(increments.bounds.some(({ clock }) => clock && clock.grain !== increments.clock.grain)
      ? ["Each window is widened to whole partitions of its table."]
      : []),
    ...(increments.ordered
      ? ["It is ordered: it reads its own earlier partitions, so they are built oldest first."]
      : []),
  ];
}

export const checkedText: Readonly<Record<Trusted["checkedBy"], string>> = {
  run: "Each run checks this on the rows that it reads.",
  verify: "Runs do not check this. `ingot verify` does.",
  rescan: "Runs do not check this. `ingot run --rescan` does without it.",
};

/** `2 days` as `2d`. */
const brief = (length: Interval): string => formatInterval(length).replace(/ (mo|[dhms])[a-z]+ ?/g, "$1");

/** Short enough for an edge of the graph: `−2d +1d`. */
export function edgeText({ bands }: Bound): string {
  if (bands.length === 0) return "whole";
  const { before, after } = hullOf(bands);
  const sides = Object.entries({ "−": before, "+": after }).filter(([, { length }]) => roughly(length) > 0);
  return sides.map(([sign, { length }]) => sign + brief(length)).join(" ") || "±0";
}

export const stepsOf = ({ partial, combine, finish }: Decomposition): [string, string][] =>
  Object.entries({ partial: partial.join(", "), combine: combine.join(", "), finish });
