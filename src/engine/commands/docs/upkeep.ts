/** How a node is kept up to date: its method, its keys, and what a change in each input leads to. */
import { isError, placeOf } from "../../../core/diagnostic.js";
import type { Method } from "../../../core/maintain/maintainer.js";
import { traitsOf } from "../../../core/maintain/table.js";
import { loadMethodOf } from "../../../core/model/history.js";
import { strategyOf } from "../../../core/model/strategy.js";
import type { Followed, Upkeep } from "../../../site/data.js";
import type { Explanation } from "../explain/explain.js";
import { quoteOf } from "../explain/json.js";
import { type Following, followingText } from "../explain/maintenance.js";
import { methodText } from "../run/report.js";

/** In the word of `run --json`. Undefined for a source, and for a model that is refused. */
export function methodOf({ node, increments, maintenance, diagnostics }: Explanation): Method | undefined {
  const declared = traitsOf(node)?.method;
  if (diagnostics.some(isError)) return undefined;
  const ways = [...(maintenance?.values() ?? [])].map(({ by }) => by);
  if (increments || ways.length === 0) return declared;
  // A table that follows any input is rebuilt only for a change in the others.
  return (["keys", "partials"] as const).find((way) => ways.includes(way)) ?? "whole";
}

export function methodWords(method: Method): string {
  if (method === "partitions") return followingText({ by: method });
  return method === "keys" || method === "partials" ? methodText(method) : method;
}

/** Those that it groups or merges by, or else those by which the changes of its inputs are followed. */
function keysOf({ node, folding, maintenance }: Explanation): readonly string[] {
  const load = loadMethodOf(node);
  if (load) return "keys" in load ? load.keys : [];
  const followed = [...(maintenance?.values() ?? [])].flatMap((each) => (each.by === "keys" ? each.columns : []));
  return folding?.keys ?? [...new Set(followed)];
}

function followedOf([input, following]: readonly [string, Following]): Followed {
  const how = followingText(following);
  if (following.by !== "whole") return { input, how };
  const { why, span } = following;
  return { input, how, why, clause: span && { place: placeOf(span), sql: quoteOf(span).text } };
}

export function upkeepOf(explanation: Explanation): Upkeep | undefined {
  const method = methodOf(explanation);
  if (method === undefined) return undefined;
  const followed = [...(explanation.maintenance ?? [])].map(followedOf);
  const [words, strategy] = [methodWords(method), strategyOf(explanation.node)];
  const isOfKind = method === "load" || strategy === "ephemeral";
  return { method: isOfKind ? `${words} (${strategy})` : words, keys: keysOf(explanation), followed };
}
