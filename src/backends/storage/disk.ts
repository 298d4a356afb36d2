/** A local or mounted folder, which delta-rs and DuckDB use as it is. */
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { mkdir, rename, rm, rmdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { withAddon } from "../delta-files/addon.js";
import { entriesOf, filesUnder, isFolder, removeEmptyFolders, subfolders } from "../files/folders.js";
import { entryPath, logFolder, type Storage } from "./storage.js";

/** It vanishes at once. */
async function discard(path: string): Promise<void> {
  if (!existsSync(path)) return;
  const hidden = join(dirname(path), `.${randomUUID()}.dropped`);
  await rename(path, hidden);
  await rm(hidden, { recursive: true });
}

export const disk: Storage = {
  has: async (folder, name) => existsSync(join(folder, name)),
  namesIn: async (folder) => entriesOf(folder).map(({ name }) => name),
  subfolders: async (folder) => subfolders(folder),
  filesUnder: async (path) => (existsSync(path) && !isFolder(path) ? [path] : filesUnder(path)),
  async stampOf(path) {
    const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
    return stats && `${stats.ino}:${stats.size}:${stats.mtimeNs}`;
  },
  read: async (path) => (existsSync(path) ? readFileSync(path, "utf8") : undefined),
  async write(path, text) {
    const draft = join(dirname(path), `.${randomUUID()}.draft`);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(draft, text, { flush: true });
    await rename(draft, path);
  },
  async remove(paths) {
    for (const path of paths) await rm(path, { force: true });
  },
  async discard(folder, except) {
    if (except === undefined) return discard(folder);
    await discard(logFolder(folder));
    for (const { name } of entriesOf(folder))
      if (join(folder, name) !== except) await rm(join(folder, name), { recursive: true });
  },
  removeEmptyFolders: (folder, options) =>
    options?.shallow ? rmdir(folder).catch(() => undefined) : removeEmptyFolders(folder),

  snapshot: (folder, version) => withAddon(folder, (addon) => addon.snapshot(folder, version)),
  entry: async (folder, version) =>
    existsSync(entryPath(folder, version))
      ? ((await withAddon(folder, (addon) => addon.actions(folder, version))) ?? undefined)
      : undefined,
  commit: (folder, version, actions) => withAddon(folder, (addon) => addon.commit(folder, version, actions)),
  checkpoint: (folder) => withAddon(folder, (addon) => addon.checkpoint(folder)),
  onDisk: async (_session, _folder, files) => files.map(({ path }) => path),
  inGroups: (files) => [files],
  addFiles: (folder, write) => write(folder),
  retain() {},
};
