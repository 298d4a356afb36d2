import { styleText } from "node:util";

const named: Readonly<Record<string, string>> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** Users' text on one line, with nothing in it that a terminal would obey or that would reorder the line. */
export const printable = (text: string): string =>
  text.replace(
    /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu,
    (character) => named[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/** The same for text that may have several lines. Those after the first are indented. */
export const printableLines = (text: string, indent = ""): string =>
  text
    .split(/\r?\n/)
    .map((line) => printable(line.replaceAll("\t", "    ")))
    .join(`\n${indent}`);

export type Style = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";

export const painter =
  (color: boolean) =>
  (style: Style, text: string): string =>
    color ? styleText(style, text, { validateStream: false }) : text;
