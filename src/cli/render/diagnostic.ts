import stringWidth from "string-width";
import { type Diagnostic, isError, locate, placeOf, type Span, textOf } from "../../core/diagnostic.js";
import { painter, printable, printableLines } from "./text.js";

/** Characters kept on each side of the caret, so that a generated one-line model does not fill the screen. */
const [BEFORE, AFTER] = [80, 100];

const shown = (characters: readonly string[]): string => printableLines(characters.join(""));

/** The span's first line, and a row of carets that stands under the span on a terminal. */
export function excerpt(span: Span): { readonly line: string; readonly carets: string } {
  const { column, lineText } = locate(span);
  const characters = [...lineText];
  const at = column - 1;
  const [firstLine = ""] = textOf(span).split("\n", 1);
  const before = (at > BEFORE ? "..." : "") + shown(characters.slice(Math.max(0, at - BEFORE), at));
  const after = characters.slice(at, at + AFTER);
  const marked = shown(after.slice(0, [...firstLine.slice(0, 2 * AFTER)].length));
  return {
    line: before + shown(after) + (characters.length > at + AFTER ? "..." : ""),
    carets: " ".repeat(stringWidth(before)) + "^".repeat(Math.max(1, stringWidth(marked))),
  };
}

export function renderDiagnostic(diagnostic: Diagnostic, color = false): string {
  const paint = painter(color);
  const { code, message, help, span, model } = diagnostic;
  const [severity, tone] = isError(diagnostic) ? (["error", "red"] as const) : (["warning", "yellow"] as const);
  const lines = [`${paint(tone, `${severity}[${code}]`)}: ${paint("bold", printableLines(message, "  "))}`];
  if (span?.file.path) {
    const number = String(locate(span).line);
    const { line, carets } = excerpt(span);
    lines.push(`  --> ${printable(placeOf(span))}${model ? ` (${printable(model)})` : ""}`);
    if (span.file.text !== "") {
      lines.push(`  ${paint("dim", `${number} |`)} ${line}`);
      lines.push(`  ${paint("dim", `${" ".repeat(number.length)} |`)} ${paint(tone, carets)}`);
    }
  } else if (model) lines.push(`  --> ${printable(model)}`);
  if (help) lines.push(`  ${paint("cyan", "help")}: ${printableLines(help, "        ")}`);
  return `${lines.join("\n")}\n`;
}
