/** Walking local folders. One that is not there holds nothing. */
import { type Dirent, existsSync, readdirSync, statSync } from "node:fs";
import { rmdir } from "node:fs/promises";
import { join } from "node:path";

export const isFolder = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();

export const entriesOf = (folder: string): Dirent[] =>
  isFolder(folder) ? readdirSync(folder, { withFileTypes: true }) : [];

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
