/** Tells the YAML between `---` lines from the SQL around it, before either is parsed. To SQL such a line is a comment. */
import { type Span, textOf, usageError } from "./diagnostic.js";

export const subSpan = (span: Span, start: number, end = span.end - span.start): Span => ({
  file: span.file,
  start: span.start + start,
  end: span.start + end,
});

/** Block comments nest. One that is never closed ends nowhere. */
function blockCommentEnd(text: string, open: number): number | undefined {
  let depth = 0;
  for (let at = open; at < text.length; at++) {
    if (text.startsWith("/*", at)) depth++;
    else if (text.startsWith("*/", at)) depth--;
    else continue;
    at++;
    if (depth === 0) return at + 1;
  }
  return undefined;
}

const lineEnd = (text: string, at: number): number => {
  const end = text.indexOf("\n", at);
  return end < 0 ? text.length : end;
};

/** The first position at or after `from` that is neither space nor comment, or else the first comment to `stopAt`. */
export function skipComments(text: string, from = 0, stopAt: (line: string) => boolean = () => false): number {
  let at = from;
  while (at < text.length) {
    const next = text.startsWith("/*", at) ? blockCommentEnd(text, at) : undefined;
    if (next !== undefined) at = next;
    else if (text.charAt(at).trim() === "") at++;
    else if (text.startsWith("--", at) && !stopAt(text.slice(at, lineEnd(text, at)))) at = lineEnd(text, at);
    else break;
  }
  return at;
}

const isFence = (line: string): boolean => line.trimEnd() === "---";

/** Where each `---` line starts and ends. */
export const fencesIn = (text: string): { readonly start: number; readonly end: number }[] =>
  [...text.matchAll(/^---[ \t\r]*$/gm)].map(({ index, 0: line }) => ({ start: index, end: index + line.length }));

/** It starts with a key, a brace or a YAML comment, as no query does. */
export const looksLikeYaml = (text: string): boolean =>
  /^(?:[#{]|["']?[\w.-]+["']?[ \t]*:(?!:))/.test(text.trimStart());

export interface Section {
  /** From a `--- name: x ---` line. */
  readonly name?: { readonly text: string; readonly span: Span } | undefined;
  readonly settings?: Span | undefined;
  readonly sql: Span;
}

const badFrontmatter = (span: Span, message: string, help: string): Error =>
  usageError({ code: "bad-frontmatter", message, help, span });

/** `span` starts right after the line that may open the settings. */
function closeSettings(span: Span, opener: Span, certain: boolean): Section | undefined {
  const text = textOf(span);
  const [fence] = fencesIn(text);
  const block = text.slice(0, fence?.start);
  const isYaml = looksLikeYaml(block);
  if (fence && (isYaml || (certain && !block.trimStart().startsWith("--")))) {
    return { settings: subSpan(span, 0, fence.start), sql: subSpan(span, fence.end) };
  }
  if (!isYaml) return undefined;
  throw badFrontmatter(opener, "This frontmatter is never closed.", "Put a line with only --- between it and the SQL.");
}

function soleSection(span: Span): Section {
  const text = textOf(span);
  const start = skipComments(text, 0, isFence);
  const end = lineEnd(text, start);
  if (!isFence(text.slice(start, end))) return { sql: span };
  const atTop = text.slice(0, start).trim() === "";
  return closeSettings(subSpan(span, end), subSpan(span, start, end), atTop) ?? { sql: span };
}

/** The one model of a file, or each of those that start with a `--- name: x ---` line. */
export function sectionsOf(span: Span): Section[] {
  const text = textOf(span);
  const headings = [...text.matchAll(/^---[ \t]*name:(.*)$/gm)].filter((match) => match[0].trimEnd().endsWith("---"));
  const [first] = headings;
  if (!first) return [soleSection(span)];
  const stray = skipComments(text.slice(0, first.index));
  if (stray < first.index) {
    const help = "Start it with a line `--- name: x ---`, like the others in this file.";
    throw badFrontmatter(subSpan(span, stray, stray), "This text belongs to no model.", help);
  }
  return headings.map(({ index, 0: line, 1: rest = "" }, position) => {
    const heading = subSpan(span, index, index + line.length);
    const name = rest.trimEnd().slice(0, -3).trim();
    if (!/^[\p{L}\p{M}\p{N}_-]+$/u.test(name)) {
      throw badFrontmatter(heading, `"${name}" cannot be a model's name.`, "Use letters, digits and underscores.");
    }
    const body = subSpan(span, index + line.length, headings[position + 1]?.index);
    const empty = fencesIn(textOf(body))[0]?.start === textOf(body).length - textOf(body).trimStart().length;
    return { name: { text: name, span: heading }, ...(closeSettings(body, heading, empty) ?? { sql: body }) };
  });
}
