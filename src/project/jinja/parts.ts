/** Text put together from pieces, which remembers where each was written, so that a mistake in it is shown there. */
import { type Span, textOf } from "../../core/diagnostic.js";

export interface Part {
  readonly text: string;
  readonly span?: Span;
  /** The text stands in `span` character for character, and is not just what a tag there gave. */
  readonly verbatim?: boolean;
}

function characterAt({ file, start, end }: Span, offset: number): Span {
  return { file, start: Math.min(start + offset, end), end: Math.min(start + offset + 1, end) };
}

export function joinParts(path: string, parts: readonly Part[]): Span {
  const text = parts.map((part) => part.text).join("");
  const origin = (offset: number): Span | undefined => {
    let rest = offset;
    for (const [at, { text, span, verbatim }] of parts.entries()) {
      if (rest < text.length || at === parts.length - 1) return span && verbatim ? characterAt(span, rest) : span;
      rest -= text.length;
    }
    return undefined;
  };
  return { file: { path, text, origin }, start: 0, end: text.length };
}

/** Spans joined by text of ingot's own, which counts as written at `place`. */
export const spliced = (place: Span, pieces: readonly (string | Span)[]): Span =>
  joinParts(
    place.file.path,
    pieces.map((piece) =>
      typeof piece === "string" ? { text: piece, span: place } : { text: textOf(piece), span: piece, verbatim: true },
    ),
  );
