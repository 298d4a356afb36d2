/** A prefix in S3. DuckDB reads and writes data files in the cache, and a commit is a conditional PUT. */
import { mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { digest } from "../../core/fingerprint.js";
import { withAddon } from "../delta-files/addon.js";
import { perVisit, type Remote } from "../remote/remote.js";
import { severalAtOnce } from "../remote/several.js";
import { fetchObjects, type ObjectCopy } from "../s3/fetch.js";
import { BucketLog, nameOf } from "./bucket-log.js";
import { Objects } from "./objects.js";
import { entryPath, logFolder, type Storage, type TableFile, under } from "./storage.js";

const known = perVisit<Objects>();

export const objectsOf = (remote: Remote): Objects => known(remote, "", () => new Objects(remote));

const parentOf = (url: string): string => url.slice(0, url.lastIndexOf("/"));

export function bucketStorage(remote: Remote): Storage {
  const objects = (): Objects => objectsOf(remote);
  const logOf = (folder: string): BucketLog => new BucketLog(remote, objects(), folder);

  const copyOf = (folder: string, { path, size, stamp }: TableFile): ObjectCopy => ({
    path: join(remote.cache.folderFor(folder), digest([path, size, stamp])),
    of: path,
    size: size ?? 0,
    isGuess: size === undefined,
  });

  const namesIn: Storage["namesIn"] = async (folder) => {
    const listing = await objects().listing(folder);
    return [...listing.objects.map(({ url }) => url), ...listing.folders].map(nameOf);
  };

  const stampOf: Storage["stampOf"] = async (path) =>
    (await objects().listing(parentOf(path))).objects.find(({ url }) => url === path)?.etag;

  const filesUnder: Storage["filesUnder"] = async (folder) =>
    (await (await remote.s3()).list(`${folder}/`)).objects.map(({ url }) => url);

  const remove: Storage["remove"] = async (paths) =>
    void (await severalAtOnce(paths, (path) => objects().remove(path)));

  /** The table may have been dropped, or made anew, since it was read. A version may be just a checkpoint. */
  async function stillHas(folder: string, version: number): Promise<boolean> {
    const now = await (await remote.s3()).list(entryPath(folder, version).replace(/json$/, ""));
    const then = await Promise.all(now.objects.map(({ url }) => stampOf(url)));
    return now.objects.some(({ etag }, at) => etag === then[at]);
  }

  async function upload(url: string, path: string): Promise<void> {
    await (await remote.s3()).upload(url, path).finally(() => objects().forget(url));
  }

  return {
    has: async (folder, name) => (await namesIn(folder)).includes(name),
    namesIn,
    subfolders: async (folder) =>
      (await objects().listing(folder)).folders
        .map(nameOf)
        .filter((name) => /^[^.]/.test(name))
        .sort(),
    filesUnder,
    stampOf,
    read: async (path) => (await objects().read(path))?.text,
    write: (path, text) => objects().write(path, text),
    remove,
    /** Nothing vanishes at once here. The log goes first, from its end, so what is left of it is an earlier version. */
    async discard(folder, except) {
      const paths = (await filesUnder(folder)).filter((path) => path !== except);
      const log = new Set(
        paths
          .filter((path) => parentOf(path) === logFolder(folder))
          .sort()
          .reverse(),
      );
      for (const path of log) await remove([path]);
      await remove(paths.filter((path) => !log.has(path)));
      for (const each of [folder, logFolder(folder)]) remote.cache.keepOnly(remote.cache.folderFor(each), () => []);
    },
    async removeEmptyFolders() {},

    snapshot: (folder, version) =>
      logOf(folder).onDisk(version, (local) => withAddon(folder, (addon) => addon.snapshot(local, version))),
    entry: (folder, version) => logOf(folder).entry(version),
    async commit(folder, version, actions) {
      const url = entryPath(folder, version);
      if (version === 0 || (await stillHas(folder, version - 1))) return objects().put(url, actions, null);
      await objects().forget(url);
      return false;
    },
    checkpoint: (folder, version) =>
      logOf(folder).onDisk(version, async (local) => {
        const log = logFolder(local);
        const before = new Set(readdirSync(log));
        await withAddon(folder, (addon) => addon.checkpoint(local));
        // `_last_checkpoint` sorts last, and so never names one that is not there.
        for (const name of readdirSync(log)
          .filter((each) => !before.has(each))
          .sort())
          await upload(under(logFolder(folder), name), join(log, name));
      }),
    async onDisk(session, folder, files) {
      const copies = files.map((file) => copyOf(folder, file));
      session.onReturn(await fetchObjects(remote, copies, folder));
      return copies.map(({ path }) => path);
    },
    inGroups: (files) => remote.cache.inGroups(files, ({ size }) => size),
    async addFiles(folder, write) {
      const local = remote.cache.draft();
      try {
        const files = await write(local);
        await severalAtOnce(files, ({ path }) => upload(under(folder, path), join(local, path)));
        // The next model reads them, so they stay as copies.
        const copies = files.map((file) => ({ ...copyOf(folder, { ...file, path: under(folder, file.path) }), file }));
        const release = await remote.cache.obtain(copies, async (missing) => {
          for (const { path, file } of missing) {
            mkdirSync(dirname(path), { recursive: true });
            renameSync(join(local, file.path), path);
          }
        });
        release();
        return files;
      } finally {
        rmSync(local, { recursive: true, force: true });
      }
    },
    retain: (folder, files) =>
      remote.cache.keepOnly(remote.cache.folderFor(folder), () => files().map((file) => copyOf(folder, file).path)),
  };
}
