/** The files of a glob, on this machine or in S3. DuckDB reads an object from its copy in the cache. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { hasCode, IngotError, present } from "../../core/diagnostic.js";
import { digest } from "../../core/fingerprint.js";
import { levelsPattern, parseGlob, skipsWorkFiles, workFile } from "../../core/glob.js";
import { isInS3 } from "../../core/location.js";
import { type FileSet, literalGlob } from "../../core/relation.js";
import type { Release } from "../remote/cache.js";
import { perVisit, type Remote } from "../remote/remote.js";
import { fetchObjects } from "../s3/fetch.js";
import { emptyFile, type ListedFile, type Listing, listGlob, noMatch } from "./listing.js";

const LONGEST_NAME = 50;

/** Where each object's copy is. It keeps what DuckDB reads from a path: the `key=value` folders, and the extension. */
function copiesOf({ cache }: Remote, glob: string): (file: ListedFile) => string {
  const [home, { folder }] = [cache.folderFor(glob), parseGlob(glob)];
  return ({ id, stamp }) => {
    const levels = id.slice(folder.length).split(/[\\/]/);
    const name = (levels.pop() ?? "").replace(/[^\w.-]/g, "_").slice(-LONGEST_NAME);
    // DuckDB decodes a folder's value, and would take a question mark for the end of the path.
    const folders = levels.filter((level) => level.includes("=")).map((level) => level.replaceAll("?", "%3F"));
    return join(home, ...folders, `${digest([glob, id, stamp])}-${name}`);
  };
}

async function listObjects(remote: Remote, path: string): Promise<Listing> {
  const glob = parseGlob(path);
  const [pattern, skips] = [levelsPattern(glob.levels), skipsWorkFiles(glob)];
  const [first = ""] = glob.levels;
  const shallow = glob.levels.length === 1 && first !== "**";
  const { objects } = await (await remote.s3()).list(glob.folder + first.split(/[*?[]/, 1)[0], { shallow });
  const matches = objects.filter(({ url }) => {
    const below = url.slice(glob.folder.length);
    return pattern.test(below) && !(skips && workFile.test(below));
  });
  // As on a disk, a pattern that matches nothing may be the name of a file.
  const found = matches.length > 0 ? matches : objects.filter(({ url }) => url === path);
  const files = found
    .filter(({ size }) => size > 0)
    .map(({ url, etag, size }) => ({ id: url, stamp: etag, size }))
    .sort((a, b) => (a.id < b.id ? -1 : 1));
  remote.cache.keepOnly(remote.cache.folderFor(path), () => files.map(copiesOf(remote, path)));
  const empty = found.find(({ size }) => size === 0);
  return {
    files,
    unreachable: undefined,
    problem: empty ? emptyFile(empty.url) : files[0] ? undefined : noMatch(path),
  };
}

const listings = perVisit<Promise<Listing>>();

/** S3 is listed once in a visit. */
export async function listingOf(remote: Remote, path: string): Promise<Listing> {
  if (!isInS3(path)) return listGlob(path);
  return listings(remote, path, () =>
    listObjects(remote, path).catch((error: unknown) => {
      if (!(error instanceof IngotError) || error.kind === "usage" || hasCode(error, "cancelled")) throw error;
      return { files: [], problem: error, unreachable: error };
    }),
  );
}

/** All of them, or an error. With `ids`, just those. */
export async function filesOf(remote: Remote, path: string, ids?: readonly string[]): Promise<readonly ListedFile[]> {
  const { files, problem } = await listingOf(remote, path);
  if (problem) throw problem;
  const wanted = ids && new Set(ids);
  return wanted ? files.filter(({ id }) => wanted.has(id)) : files;
}

/** These of the files, as DuckDB reads them once they are fetched. `listed` has the same order. */
export function onDisk(
  remote: Remote,
  files: FileSet,
  listed: readonly ListedFile[],
): FileSet & { readonly listed: readonly string[] } {
  if (!isInS3(files.path)) return { ...files, listed: listed.map(({ id }) => id) };
  const path = join(literalGlob(remote.cache.folderFor(files.path)), "**");
  return { ...files, path, listed: listed.map(copiesOf(remote, files.path)) };
}

/** Those that can be read without a fetch. */
export function atHand(remote: Remote, files: FileSet, listed: readonly ListedFile[]): readonly ListedFile[] {
  const { listed: paths } = onDisk(remote, files, listed);
  return listed.filter((_, at) => existsSync(present(paths[at])));
}

export async function fetchFiles(remote: Remote, { path }: FileSet, listed: readonly ListedFile[]): Promise<Release> {
  if (!isInS3(path)) return () => {};
  const copyOf = copiesOf(remote, path);
  const copies = listed.map((file) => ({ path: copyOf(file), of: file.id, etag: file.stamp, size: file.size }));
  return fetchObjects(remote, copies, path);
}

/** Works on batches of files, as many at a time as the cache holds. */
export async function withFetched(
  remote: Remote,
  files: FileSet,
  batches: readonly (readonly ListedFile[])[],
  work: (batches: readonly (readonly ListedFile[])[]) => Promise<void>,
): Promise<void> {
  const sizeOf = (batch: readonly ListedFile[]): number => batch.reduce((sum, { size }) => sum + size, 0);
  for (const group of isInS3(files.path) ? remote.cache.inGroups(batches, sizeOf) : [batches]) {
    const release = await fetchFiles(remote, files, group.flat());
    await work(group).finally(release);
  }
}
