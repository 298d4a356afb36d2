/** An output folder. A list in it has the files that datagen wrote, and only those, unedited, are ever replaced or removed. */
import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { mkdir, readdir, readFile, rename, rm, rmdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { failure } from "../core/diagnostic.js";

const LIST = ".datagen-files";

/** Whatever else the list is made to say, nothing outside these shapes is removed. */
const isFeedFile = (path: string): boolean => /^([^/\\=]+=[\d+-]+\/)?data\.parquet$/.test(path);

/** A line of the list is a path, a tab and a digest of the file. An older list has only paths. */
async function lineFor(path: string, file: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  return `${path}\t${hash.digest("hex")}`;
}

/** The line of each listed file that is still as it was written. */
async function listed(folder: string): Promise<Map<string, string>> {
  const list = join(folder, LIST);
  const ours = new Map<string, string>();
  for (const line of existsSync(list) ? (await readFile(list, "utf8")).split(/\r?\n/) : []) {
    const [path = ""] = line.split("\t");
    const file = join(folder, path);
    if (isFeedFile(path) && existsSync(file) && (line === path || line === (await lineFor(path, file))))
      ours.set(path, line);
  }
  return ours;
}

async function writeList(folder: string, lines: Iterable<string>): Promise<void> {
  await writeFile(join(folder, `${LIST}.new`), [...lines].map((line) => `${line}\n`).join(""));
  await rename(join(folder, `${LIST}.new`), join(folder, LIST));
}

/** `adopted` has absolute paths, of files or of the whole folder. */
export async function checkReplaceable(
  folder: string,
  paths: readonly string[],
  adopted: readonly string[] = [],
): Promise<void> {
  if (adopted.includes(folder)) return;
  const ours = await listed(folder);
  const isTheirs = (file: string): boolean => existsSync(file) && !adopted.includes(file);
  const foreign = paths.find((path) => !ours.has(path) && isTheirs(join(folder, path)));
  if (foreign === undefined) return;
  throw failure({
    code: "file-exists",
    message: `${join(folder, foreign)} exists, and datagen did not write it, or it was changed since.`,
    help: `Move it, give the dataset another output, or let datagen replace it with --adopt ${join(folder, foreign)}.`,
  });
}

/** `staged` maps each path in the folder to the finished file that takes its place. */
export async function replaceFiles(folder: string, staged: ReadonlyMap<string, string>): Promise<void> {
  const earlier = await listed(folder);
  const lines: string[] = [];
  for (const [path, file] of staged) lines.push(await lineFor(path, file));
  // Listed first, so that a kill in between leaves no file of ours unlisted.
  await writeList(folder, new Set([...earlier.values(), ...lines]));
  for (const [path, file] of staged) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await rename(file, join(folder, path));
  }
  for (const path of [...earlier.keys()].filter((each) => !staged.has(each))) {
    const parent = dirname(join(folder, path));
    await rm(join(folder, path), { force: true });
    if (existsSync(parent) && (await readdir(parent)).length === 0) await rmdir(parent);
  }
  await writeList(folder, lines);
}
