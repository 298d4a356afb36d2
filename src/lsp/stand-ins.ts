/** Text that is read in place of a file whose own would stop the project from being read. */
import { type SourceFile, type Span, textOf } from "../core/diagnostic.js";

export interface StandIn {
  readonly text: string;
  /** Every offset means in it what it means in the file. */
  readonly isAligned: boolean;
}

/** A name as long as the tag, which stands for nothing. Line ends stay. */
function withoutTags({ text }: SourceFile, mistakes: readonly Span[]): string {
  const blank = (sofar: string, tag: Span): string =>
    sofar.slice(0, tag.start) + textOf(tag).replace(/[^\n]/g, "_") + sofar.slice(tag.end);
  return mistakes.filter((span) => /^\{\{.*\}\}$/s.test(textOf(span))).reduce(blank, text);
}

/** Its models exist and do not compile, so that their readers have nothing to report. */
function brokenLike({ text }: SourceFile): string {
  const snapshots = text.match(/\{%-?\s*snapshot\s+\w+\s*-?%\}/g);
  return snapshots?.map((opening) => `${opening} SELECT ( {% endsnapshot %}`).join("\n") ?? "SELECT (";
}

/** The best first. `file` is what was last tried, and `former` what the file held when the project was last read. */
export function standInsFor(file: SourceFile, mistakes: readonly Span[], former: string | undefined): StandIn[] {
  const isSql = /\.sql$/i.test(file.path);
  return [
    ...(isSql ? [{ text: withoutTags(file, mistakes), isAligned: true }] : []),
    ...[former ?? [], isSql ? brokenLike(file) : []].flat().map((text) => ({ text, isAligned: false })),
  ];
}
