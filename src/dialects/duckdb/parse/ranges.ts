import type { Range } from "../../../core/syntax/splice.js";
import { offsetsOf } from "./offsets.js";
import { partsOf } from "./tree.js";

interface Located {
  readonly query_location?: number;
  readonly query_location_length?: number;
}

export interface Ranges {
  /** What DuckDB reports for the node itself: for an operator that may be only the sign, or nothing. */
  own(node: object): Range | undefined;
  /** The node with all that is inside it. */
  whole(node: object): Range | undefined;
}

export function rangesIn(text: string): Ranges {
  const offsetAt = offsetsOf(text);
  const known = new Map<object, Range | undefined>();

  function own({ query_location: at, query_location_length: length = 0 }: Located): Range | undefined {
    // "No position" is 2^64 - 1.
    return at !== undefined && Number.isSafeInteger(at)
      ? { start: offsetAt(at), end: offsetAt(at + length) }
      : undefined;
  }

  function withParentheses(range: Range): Range {
    let [before, after] = [range.start - 1, range.end];
    while (text[before]?.trim() === "") before--;
    while (text[after]?.trim() === "") after++;
    return text[before] === "(" && text[after] === ")" ? withParentheses({ start: before, end: after + 1 }) : range;
  }

  function whole(node: object): Range | undefined {
    if (known.has(node)) return known.get(node);
    let range = own(node);
    // A window's parts may be written far away, in a WINDOW clause.
    for (const part of range && "partitions" in node ? [] : partsOf(node)) {
      const inside = whole(part);
      if (!inside) continue;
      const { start, end } = "type" in part ? withParentheses(inside) : inside;
      range = { start: Math.min(start, range?.start ?? start), end: Math.max(end, range?.end ?? end) };
    }
    known.set(node, range);
    return range;
  }

  return { own, whole };
}
