/** Finds a secret in a text that may have escaped it, changed its case or cut it short. */

/** Half-open offsets. */
export type Range = readonly [start: number, end: number];
export type Finder = (text: string) => Range[];

/** The letters of an escape, as in `\n`, `\u003c`, `%3C` and `&#60;`. */
const escapeLetters = String.raw`(?<=\\)(?:[nrt]|u[\da-f]{4})|%[\da-f]{2}|&#?\w{2,4};`;

/** SQL, JSON and HTML leave letters and digits alone. They double other signs, or put a backslash or a code for them. */
function signsPattern(signs: string): string {
  const own = [...new Set(signs)].map((sign) => `\\u{${sign.codePointAt(0)?.toString(16)}}`).join("");
  const fewest = Math.max(1, [...signs.replace(/\s/g, "")].length);
  const spaces = /\s/.test(signs) ? "\\s" : "";
  return `(?:${escapeLetters}|[${own}${spaces}\\\\]){${fewest},${16 * signs.length}}`;
}

/** It could be a word or a number that the text has for reasons of its own. */
export const isShort = (secret: string): boolean => /^(?:.{1,3}|\p{L}{4,5}|\d{4,5})$/su.test(secret);

/** A short secret counts only as a whole word, and one of two characters only as a whole quotation. */
export function wholeFinder(secret: string): Finder {
  const body = secret.replace(/[^\p{L}\p{N}]+/gu, signsPattern);
  const source =
    secret.length <= 2
      ? `(?<=^|['"])${body}(?=$|['"\\\\])`
      : isShort(secret)
        ? `(?<=^|[^\\p{L}\\p{N}]|\\\\[nrt])${body}(?![\\p{L}\\p{N}])`
        : body;
  const pattern = new RegExp(source, isShort(secret) ? "gu" : "giu");
  return (text) => [...text.matchAll(pattern)].map(({ index, 0: match }) => [index, index + match.length]);
}

const [FEWEST_BEFORE_CUT, PIECE] = [3, 8];

/** Where an ellipsis follows the secret's beginning. */
function cutShort(secret: string, text: string): Range[] {
  return [...text.matchAll(/\.{3}|…/g)].flatMap(({ index }): Range[] => {
    for (let length = Math.min(secret.length, index); length >= FEWEST_BEFORE_CUT; length--) {
      if (text.startsWith(secret.slice(0, length), index - length)) return [[index - length, index]];
    }
    return [];
  });
}

/** Parts of a secret: its beginning before an ellipsis, and each run of it that no word or number would be. */
export function partFinder(secret: string): Finder {
  const isRandom = (piece: string): boolean => /\d/.test(piece) && /\p{L}/u.test(piece);
  // The path of a key file shares its folders with harmless ones.
  const all = secret.startsWith("/") ? [] : Array.from(secret, (_, at) => secret.slice(at, at + PIECE));
  const pieces = new Set(all.filter((piece) => piece.length === PIECE && isRandom(piece)));
  return (text) => {
    const found = cutShort(secret, text);
    for (let at = 0; pieces.size > 0 && at + PIECE <= text.length; at++) {
      if (pieces.has(text.slice(at, at + PIECE))) found.push([at, at + PIECE]);
    }
    return found;
  };
}

/** Replaces each range, taking those that overlap as one. */
export function replaceRanges(text: string, ranges: readonly Range[], by: (found: string) => string): string {
  const merged: [number, number][] = [];
  for (const [start, end] of ranges.toSorted(([a], [b]) => a - b)) {
    const last = merged.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else merged.push([start, end]);
  }
  const pieces = merged.map(([start, end], at) => text.slice(merged[at - 1]?.[1], start) + by(text.slice(start, end)));
  return pieces.join("") + text.slice(merged.at(-1)?.[1]);
}
