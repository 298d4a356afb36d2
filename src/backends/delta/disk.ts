/** The few file operations that a lake needs besides its logs. */
import { randomUUID } from "node:crypto";
import { type Dirent, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { mkdir, rename, rmdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { failure } from "../../core/diagnostic.js";

const format = 1;

/** Undefined if there is no such file. */
export function readDocument<T>(path: string): T | undefined {
  if (!existsSync(path)) return undefined;
  let document: T & { readonly format: number };
  try {
    document = JSON.parse(readFileSync(path, "utf8"));
  } catch (error) {
    throw failure({
      code: "damaged-state",
      message: `${path} cannot be read: ${(error as Error).message}`,
      help: "Restore the file, or delete it and run again to rebuild what it described.",
    });
  }
  if (document.format <= format) return document;
  throw failure({
    code: "newer-state",
    message: `${path} was written by a newer ingot (state format ${document.format}; this one reads ${format}).`,
    help: "Upgrade ingot.",
  });
}

/** A reader sees the old document or the new one, whole. */
export async function writeDocument(path: string, document: object): Promise<void> {
  const draft = join(dirname(path), `.${randomUUID()}.draft`);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(draft, JSON.stringify({ ...document, format }), { flush: true });
  await rename(draft, path);
}

export const isFolder = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();

const entriesOf = (folder: string): Dirent[] => (isFolder(folder) ? readdirSync(folder, { withFileTypes: true }) : []);

export const subfolders = (folder: string): string[] =>
  entriesOf(folder)
    .map(({ name }) => name)
    .filter((name) => !name.startsWith(".") && isFolder(join(folder, name)))
    .sort();

/** Links are not followed. */
export const filesUnder = (folder: string): string[] =>
  entriesOf(folder).flatMap((entry) =>
    entry.isDirectory() ? filesUnder(join(folder, entry.name)) : join(folder, entry.name),
  );

/** The folder itself goes too if nothing is left in it. */
export async function removeEmptyFolders(folder: string): Promise<void> {
  for (const entry of entriesOf(folder)) if (entry.isDirectory()) await removeEmptyFolders(join(folder, entry.name));
  await rmdir(folder).catch(() => undefined);
}
