import type { Span } from "../../../core/diagnostic.js";
import { origin, type Spliced } from "../../../core/syntax/splice.js";

/** Turns the UTF-8 byte offsets that DuckDB reports into offsets in `text`. */
export function offsetsOf(text: string): (byte: number) => number {
  const size = Buffer.byteLength(text);
  if (size === text.length) return (byte) => Math.min(byte, size);
  const table = new Uint32Array(size);
  let byte = 0;
  let offset = 0;
  for (const character of text) {
    const next = byte + Buffer.byteLength(character);
    table.fill(offset, byte, next);
    byte = next;
    offset += character.length;
  }
  return (at) => table[at] ?? text.length;
}

/** DuckDB gives an error's place as the text `[byte,length]`. */
export function spanOfError(sql: Spliced, location: string): Span {
  const [byte, length]: [number, number] = JSON.parse(location);
  const offsetAt = offsetsOf(sql.text);
  return origin(sql, { start: offsetAt(byte), end: offsetAt(byte + length) });
}
