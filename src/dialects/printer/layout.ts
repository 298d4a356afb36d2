/** Text with its binding strength and its line breaks. */

export const binds = { or: 1, and: 2, not: 3, comparison: 4, operator: 5, sum: 6, product: 7, atom: 8 } as const;

export interface Printed {
  readonly text: string;
  readonly binds: number;
}

export const atom = (text: string): Printed => ({ text, binds: binds.atom });

/** The text, in parentheses unless it binds at least this tightly. */
export const atLeast = (printed: Printed, strength: number): string =>
  printed.binds >= strength ? printed.text : `(${printed.text})`;

/** A break of the layout. It is not a newline until the end, so that indenting never touches a user's string. */
export const BREAK = "\0";

export const lines = (parts: readonly (string | false | undefined)[]): string => parts.filter(Boolean).join(BREAK);
export const words = (parts: readonly (string | false | undefined)[]): string => parts.filter(Boolean).join(" ");
export const indent = (text: string): string => `  ${text.replaceAll(BREAK, `${BREAK}  `)}`;
export const block = (text: string): string => lines(["(", indent(text), ")"]);
export const finish = (text: string): string => text.replaceAll(BREAK, "\n");

const WIDTH = 100;

export const fits = (text: string): boolean => text.length <= WIDTH && !text.includes(BREAK);

/** A keyword and its list: on one line if that is short, otherwise one to a line. */
export function clause(keyword: string, items: readonly string[]): string {
  const flat = `${keyword} ${items.join(", ")}`;
  return fits(flat) ? flat : lines([keyword, indent(items.join(`,${BREAK}`))]);
}
