import { styleText } from "node:util";
import { counted } from "../../core/counted.js";
import type { EngineEvent } from "../../engine/workspace.js";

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

export function sizeText(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${(bytes / 1000 ** power).toFixed(power && 1)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export const transferText = ({
  done,
  total,
  unit,
  bytes,
}: Extract<EngineEvent, { readonly kind: "transfer" }>): string =>
  `${done.toLocaleString("en-US")} of ${counted(total, unit)}, ${sizeText(bytes)}`;
