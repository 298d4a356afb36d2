import stringWidth from "string-width";
import type { TextResult } from "../../core/result.js";
import { isNumeric } from "../../core/types.js";
import { printable } from "./text.js";

export interface Heading {
  readonly name: string;
  readonly align?: "left" | "right";
}

/** Aligned columns under a ruled heading, one row a line. Nothing is cut. */
export function renderTable(
  headings: readonly (string | Heading)[],
  rows: readonly (readonly (string | number | null)[])[],
): string {
  const columns = headings.map((heading): Heading => (typeof heading === "string" ? { name: heading } : heading));
  const cells = [columns.map(({ name }) => name), ...rows].map((row) =>
    row.map((value) => printable(String(value ?? "NULL"))).map((text) => ({ text, width: stringWidth(text) })),
  );
  const widths = columns.map((_, index) => cells.reduce((most, row) => Math.max(most, row[index]?.width ?? 0), 0));
  const [head = "", ...body] = cells.map((row) =>
    row
      .map(({ text, width }, index) => {
        const padding = " ".repeat((widths[index] ?? width) - width);
        return columns[index]?.align === "right" ? padding + text : text + padding;
      })
      .join("  ")
      .trimEnd(),
  );
  return [head, widths.map((width) => "-".repeat(width)).join("  "), ...body].join("\n");
}

/** A query's rows, with numbers aligned on the right. */
export const renderRows = ({ columns, rows }: TextResult): string =>
  renderTable(
    columns.map(({ name, type }) => ({ name, align: isNumeric(type) ? "right" : "left" })),
    rows,
  );

export const indented = (text: string, indent = "  "): string =>
  text
    .split("\n")
    .map((line) => line && indent + line)
    .join("\n");
