/** DuckDB takes seconds and gigabytes to refuse a huge query, even just to cut it into tokens. This looks first. */
import { failure, type Span } from "../../../core/diagnostic.js";
import { skipComments } from "../../../core/frontmatter.js";
import { limits } from "../../../core/limits.js";
import { origin, type Spliced } from "../../../core/syntax/splice.js";
import { tooDeep } from "./adapter.js";

const isWordPart = (character: string): boolean => /[\w.\u0080-\uFFFF]/.test(character);

/** Roughly where the token at `start` ends: a doubled quote counts as two strings, and `<=` as two signs. */
function tokenEnd(text: string, start: number): number {
  const quote = ["'", '"', "$$"].find((each) => text.startsWith(each, start));
  if (quote) {
    const close = text.indexOf(quote, start + quote.length);
    return close < 0 ? text.length : close + quote.length;
  }
  let end = start;
  while (isWordPart(text.charAt(end))) end++;
  return Math.max(end, start + 1);
}

export function checkSize(sql: Spliced): void {
  const { text } = sql;
  const placeOf = (at: number): Span => origin(sql, { start: at, end: at + 1 });
  let [depth, tokens] = [0, 0];
  for (let at = skipComments(text); at < text.length; at = skipComments(text, tokenEnd(text, at))) {
    if ("([{".includes(text.charAt(at)) && ++depth > limits.nesting) throw tooDeep(placeOf(at));
    if (")]}".includes(text.charAt(at))) depth--;
    if (++tokens <= limits.tokens) continue;
    const message = `The SQL has more than ${limits.tokens} words, values and signs.`;
    throw failure({ code: "too-large", message, help: "Keep data in a seed, or split the model.", span: placeOf(at) });
  }
}
