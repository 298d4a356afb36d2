/** Text put together from pieces of files, which still knows where each piece came from. */
import type { Span } from "../diagnostic.js";

export interface Range {
  readonly start: number;
  readonly end: number;
}

export type Part = string | Spliced;

/** Replaces a range of the source's file. */
export interface Edit extends Range {
  readonly parts: readonly Part[];
}

export interface Spliced {
  readonly text: string;
  readonly source: Span;
  /** In order, each with the range of `text` that it gave. */
  readonly edits: readonly (Edit & { readonly result: Range })[];
}

const textOfPart = (part: Part): string => (typeof part === "string" ? part : part.text);

export const edit = ({ start, end }: Range, ...parts: Part[]): Edit => ({ start, end, parts });

/** The edits must not overlap. */
export function splice(source: Span, edits: readonly Edit[] = []): Spliced {
  let text = "";
  let from = source.start;
  const placed = edits
    .toSorted((a, b) => a.start - b.start || a.end - b.end)
    .map((each) => {
      text += source.file.text.slice(from, each.start);
      from = each.end;
      const start = text.length;
      for (const part of each.parts) text += textOfPart(part);
      return { ...each, result: { start, end: text.length } };
    });
  return { text: text + source.file.text.slice(from, source.end), source, edits: placed };
}

/** Where a range of the text was written: in the innermost piece that holds all of it. */
export function origin({ source, edits }: Spliced, { start, end }: Range): Span {
  const first = edits.findLast(({ result }) => result.start <= start);
  let at = first?.result.start ?? 0;
  for (const part of first?.parts ?? []) {
    const { length } = textOfPart(part);
    if (typeof part !== "string" && at <= start && end <= at + length) {
      return origin(part, { start: start - at, end: end - at });
    }
    at += length;
  }
  const last = edits.findLast(({ result }) => result.start < end);
  const from = !first
    ? source.start + start
    : start < first.result.end
      ? first.start
      : first.end + start - first.result.end;
  const to = !last ? source.start + end : last.end + Math.max(0, end - last.result.end);
  return { file: source.file, start: from, end: Math.max(from, to) };
}

/** The edited text as a file of its own, whose characters lead back to where they were written. */
export function edited(sql: Span, edits: readonly Edit[]): Span {
  const spliced = splice(sql, edits);
  const { text } = spliced;
  const originOf = (start: number): Span => origin(spliced, { start, end: start + 1 });
  return { file: { path: sql.file.path, text, origin: originOf }, start: 0, end: text.length };
}
