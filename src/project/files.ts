/** Finds and reads a project's files. Reads are synchronous: for thousands of small files that is the fastest way. */

import { isUtf8 } from "node:buffer";
import { type Dirent, existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, join, posix, relative, resolve, sep } from "node:path";
import type { DiagnosticCode } from "../core/codes.js";
import { type IngotError, type Span, usageError, wholeFile } from "../core/diagnostic.js";
import { limits } from "../core/limits.js";
import { isInS3 } from "../core/location.js";
import type { Folder } from "../core/model/reader.js";

const utf8 = new TextDecoder();

/** How a file is shown: from the root, with forward slashes, unless it lies outside. */
export function shownPath(root: string, path: string): string {
  if (isInS3(path)) return path;
  const absolute = resolve(root, path);
  const inside = relative(root, absolute);
  return inside.startsWith(`..${sep}`) || isAbsolute(inside) ? absolute : inside.replaceAll(sep, "/");
}

const badFile = (shown: string, code: DiagnosticCode, problem: string, help: string): IngotError =>
  usageError({ code, message: `${shown} ${problem}.`, help, span: wholeFile(shown, "") });

export function orUnreadable<T>(shown: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const cause = (error as NodeJS.ErrnoException).code;
    throw badFile(
      shown,
      "unreadable-file",
      `cannot be read (${cause})`,
      "Check that it exists and that you may read it.",
    );
  }
}

/** Without a byte-order mark. UTF-16 that has none passes for UTF-8, but has a NUL in its first two bytes. */
export function decodeText(shown: string, bytes: Uint8Array): string {
  if (isUtf8(bytes) && !bytes.subarray(0, 2).includes(0)) return utf8.decode(bytes);
  const line = utf8
    .decode(bytes)
    .split(/[\0\uFFFD]/, 1)
    .join("")
    .split("\n").length;
  const help = "Save it as UTF-8. Other encodings, such as UTF-16 and Latin-1, are not guessed.";
  throw badFile(shown, "bad-encoding", `is not UTF-8 text, at line ${line}`, help);
}

function refuseLarge(shown: string, bytes: number): void {
  if (bytes <= limits.fileBytes) return;
  const problem = `has ${bytes} bytes, and the limit is ${limits.fileBytes / 2 ** 20} MiB`;
  throw badFile(
    shown,
    "file-too-large",
    problem,
    "Keep data in a seed or a source, or move the file out of the project.",
  );
}

function savedText(absolute: string, shown: string): string {
  const stats = orUnreadable(shown, () => statSync(absolute));
  if (!stats.isFile())
    throw badFile(shown, "unreadable-file", "is not a regular file", "Put a text file in its place.");
  refuseLarge(shown, stats.size);
  return decodeText(
    shown,
    orUnreadable(shown, () => readFileSync(absolute)),
  );
}

/** A text file as a span, without its byte-order mark and with LF line ends. `path` may be relative to the root. */
export function readText({ root, unsaved, onRead }: Folder, path: string): Span {
  const absolute = resolve(root, path);
  const shown = shownPath(root, absolute);
  const typed = unsaved?.get(shown)?.replace(/^\uFEFF/, "");
  if (typed !== undefined) refuseLarge(shown, Buffer.byteLength(typed));
  const text = typed ?? savedText(absolute, shown);
  const span = wholeFile(shown, text.replaceAll(text.includes("\n") ? "\r\n" : "\r", "\n"));
  onRead?.(span.file);
  return span;
}

/** The first of these names that exists in the folder. */
export const firstExisting = (folder: string, names: readonly string[]): string | undefined =>
  names.find((name) => existsSync(join(folder, name)));

const toolFolders = new Set(["node_modules", "__pycache__"]);
/** A folder that holds one of these is a Python environment or a Delta table. */
const foreignMarkers = new Set(["pyvenv.cfg", "conda-meta", "_delta_log"]);

/** Whether to leave out a folder, given its path from the root and the names in it. */
export type SkipFolder = (path: string, names: readonly string[]) => boolean;

function linkedTo(path: string): Pick<Dirent, "isFile" | "isDirectory"> | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

function isNewFileIn(folder: string, names: readonly string[], path: string): boolean {
  const { dir, base } = posix.parse(path);
  return dir === folder && !base.startsWith(".") && !names.includes(base);
}

/**
 * Every file under `folder`, sorted, as paths from `root` with forward slashes. Links are followed, except back into a
 * folder above them. Hidden entries, installed packages and dangling links are left out. A missing folder is empty.
 */
export function listFiles({ root, unsaved }: Folder, folder = "", skip: SkipFolder = () => false): string[] {
  const files: string[] = [];
  const unsavedPaths = [...(unsaved?.keys() ?? [])];
  const visit = (path: string, above: readonly string[]): void => {
    const absolute = resolve(root, path);
    const real = realpathSync.native(absolute);
    if (above.includes(real)) return;
    const entries = orUnreadable(path || ".", () => readdirSync(absolute, { withFileTypes: true }));
    const names = entries.map(({ name }) => name);
    if (above.length > 0 && (names.some((name) => foreignMarkers.has(name)) || skip(path, names))) return;
    files.push(...unsavedPaths.filter((each) => isNewFileIn(path, names, each)));
    for (const entry of entries) {
      if (entry.name.startsWith(".") || toolFolders.has(entry.name)) continue;
      const child = path ? `${path}/${entry.name}` : entry.name;
      const kind = entry.isSymbolicLink() ? linkedTo(join(absolute, entry.name)) : entry;
      if (kind?.isDirectory()) visit(child, [...above, real]);
      else if (kind?.isFile()) files.push(child);
    }
  };
  if (linkedTo(resolve(root, folder))?.isDirectory()) visit(shownPath(root, folder), []);
  return files.sort();
}
