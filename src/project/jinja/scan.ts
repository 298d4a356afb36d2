/** Cuts a template into text and tags. The library's lexer keeps no positions, so it is given one tag at a time. */
import { failure, type IngotError, type Span } from "../../core/diagnostic.js";

export interface Piece {
  readonly kind: "text" | "output" | "statement";
  /** For a tag, what stands between its delimiters. */
  readonly text: string;
  readonly span: Span;
}

export const syntaxError = (message: string, span: Span, help = "Correct the Jinja syntax."): IngotError =>
  failure({ code: "template-syntax", message, span, help });

/** Where the tag that continues at `from` closes, past strings and the braces of dicts; -1 if it never does. */
function closingDelimiter(text: string, from: number, delimiter: string): number {
  let depth = 0;
  for (let at = from; at < text.length; at++) {
    const character = text[at];
    if (depth <= 0 && text.startsWith(delimiter, at)) return at;
    if (character === "{") depth++;
    else if (character === "}") depth--;
    else if (character === "'" || character === '"') {
      for (at++; at < text.length && text[at] !== character; at++) if (text[at] === "\\") at++;
    }
  }
  return -1;
}

export function scan(source: Span): Piece[] {
  // Jinja drops one newline at the very end.
  const text = source.file.text.slice(source.start, source.end).replace(/\r?\n$/, "");
  const spanOf = (start: number, end: number): Span => ({
    ...source,
    start: source.start + start,
    end: source.start + end,
  });
  const pieces: Piece[] = [];
  let at = 0;
  let trimNext = false;

  const takeText = (end: number, trimEnd: boolean): void => {
    const whole = text.slice(at, end).replaceAll("\r\n", "\n");
    const started = trimNext ? whole.trimStart() : whole;
    const kept = trimEnd ? started.trimEnd() : started;
    if (kept) pieces.push({ kind: "text", text: kept, span: spanOf(at + whole.length - started.length, end) });
  };
  const find = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    return pattern.exec(text);
  };

  const opening = /\{([{%#])([-+]?)/g;
  for (let open = find(opening); open; open = find(opening)) {
    const [opener, mark, control] = open;
    takeText(open.index, control === "-");
    const from = open.index + opener.length;
    const delimiter = mark === "{" ? "}}" : `${mark}}`;
    const close = mark === "#" ? text.indexOf(delimiter, from) : closingDelimiter(text, from, delimiter);
    if (close < 0) {
      throw syntaxError(
        `This tag is never closed.`,
        spanOf(open.index, from),
        `Close it with ${delimiter}, and check its quotes.`,
      );
    }
    const last = close > from ? text[close - 1] : undefined;
    trimNext = last === "-";
    at = close + 2;
    const inner = text.slice(from, trimNext || last === "+" ? close - 1 : close).trim();
    const span = spanOf(open.index, at);
    if (mark === "%" && inner === "raw") {
      const end = find(/\{%([-+]?)\s*endraw\s*([-+]?)%\}/g);
      if (!end) throw syntaxError("This raw block is never closed.", span, "Close it with {% endraw %}.");
      takeText(end.index, end[1] === "-");
      trimNext = end[2] === "-";
      at = end.index + end[0].length;
    } else if (mark !== "#") pieces.push({ kind: mark === "{" ? "output" : "statement", text: inner, span });
  }
  takeText(text.length, false);
  return pieces;
}
