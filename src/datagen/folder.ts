/** An output folder. A list in it names the files that datagen wrote, and only those are ever replaced or removed. */
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rename, rm, rmdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { failure } from "../core/diagnostic.js";

const LIST = ".datagen-files";

/** Whatever else the list is made to say, nothing outside these shapes is removed. */
const isFeedFile = (path: string): boolean => /^([^/\\=]+=[\d+-]+\/)?data\.parquet$/.test(path);

async function listed(folder: string): Promise<Set<string>> {
  const list = join(folder, LIST);
  return new Set(existsSync(list) ? (await readFile(list, "utf8")).split(/\r?\n/).filter(isFeedFile) : []);
}

async function writeList(folder: string, paths: Iterable<string>): Promise<void> {
  await writeFile(join(folder, `${LIST}.new`), [...paths].map((path) => `${path}\n`).join(""));
  await rename(join(folder, `${LIST}.new`), join(folder, LIST));
}

export async function checkReplaceable(folder: string, paths: readonly string[]): Promise<void> {
  const ours = await listed(folder);
  const foreign = paths.find((path) => !ours.has(path) && existsSync(join(folder, path)));
  if (foreign === undefined) return;
  throw failure({
    code: "file-exists",
    message: `${join(folder, foreign)} exists, and datagen did not write it.`,
    help: "Move or delete it, or give the dataset another output.",
  });
}

/** `staged` maps each path in the folder to the finished file that takes its place. */
export async function replaceFiles(folder: string, staged: ReadonlyMap<string, string>): Promise<void> {
  const earlier = await listed(folder);
  // Listed first, so that a kill in between leaves no file of ours unlisted.
  await writeList(folder, new Set([...earlier, ...staged.keys()]));
  for (const [path, file] of staged) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await rename(file, join(folder, path));
  }
  for (const path of [...earlier].filter((each) => !staged.has(each))) {
    const parent = dirname(join(folder, path));
    await rm(join(folder, path), { force: true });
    if (existsSync(parent) && (await readdir(parent)).length === 0) await rmdir(parent);
  }
  await writeList(folder, staged.keys());
}
