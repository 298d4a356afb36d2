/**
 * The copy of a database that readers open in its place. It is replaced by a rename, so a reader that has it open keeps
 * the old rows and holds nobody up. A note beside it says that ingot wrote it, and from which state of which database.
 */
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, lstatSync, readFileSync, realpathSync, statSync } from "node:fs";
import { chmod, mkdir, open, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { promisify } from "node:util";
import * as z from "zod";
import { failure, IngotError } from "../../core/diagnostic.js";
import type { DuckDbTarget } from "../../core/model/target.js";
import type { Database } from "../embedded/database.js";
import { engineMessage } from "../embedded/errors.js";
import type { Session } from "../embedded/session.js";
import { viewLostIn } from "./renamed-views.js";
import { FIRST_BLOCK } from "./storage.js";

const noteSchema = z.object({
  /** From the copy's folder, so that both can move together. */
  database: z.string(),
  /** The database's size and times when it was copied. */
  stamp: z.string(),
  /** Of the headers of the new copy, and of the one before it, which a crash before the rename leaves in place. */
  digests: z.array(z.string()),
});
type Note = z.infer<typeof noteSchema>;

const beside = (copy: string, role: string): string => join(dirname(copy), `.${basename(copy)}.${role}`);
const hasLog = (database: string): boolean => Boolean(statSync(`${database}.wal`, { throwIfNoEntry: false })?.size);

const pathFrom = (copy: string, database: string): string =>
  relative(realpathSync(dirname(copy)), realpathSync(database));

function noteOf(copy: string): Note | undefined {
  try {
    return noteSchema.parse(JSON.parse(readFileSync(beside(copy, "published"), "utf8")));
  } catch {
    return undefined;
  }
}

/** Every checkpoint changes the headers. */
const digestOf = (headers: Buffer): string => createHash("sha256").update(headers).digest("hex");

async function headersOf(path: string): Promise<Buffer> {
  const file = await open(path);
  return (await file.read(Buffer.alloc(FIRST_BLOCK), 0, FIRST_BLOCK, 0).finally(() => file.close())).buffer;
}

async function sync(path: string): Promise<void> {
  const file = await open(path);
  await file.sync().finally(() => file.close());
}

/** Closing any descriptor of the database would drop this process's lock on it, so another process makes the copy. */
async function clone(from: string, to: string, signal: AbortSignal | undefined): Promise<void> {
  const program = `try { fs.copyFileSync(process.argv[1], process.argv[2], fs.constants.COPYFILE_FICLONE); }
    catch (error) { console.error(error.message); process.exitCode = 1; }`;
  const env = { ...process.env, NODE_OPTIONS: "" };
  await promisify(execFile)(process.execPath, ["-e", program, from, to], { env, signal }).catch(
    ({ stderr }: { readonly stderr?: string }) => Promise.reject(new Error(stderr || "copying was interrupted")),
  );
}

const notPublished = (copy: string, because: string, help: string): IngotError =>
  failure({ code: "not-published", message: `${copy} was not published: ${because}.`, help });

/** The note of the copy that is there, if one is. Throws for any other file. */
function noteOfOwn(copy: string, database: string): Note | undefined {
  const found = lstatSync(copy, { throwIfNoEntry: false });
  if (!found) return undefined;
  const note = noteOf(copy);
  const own = statSync(database, { throwIfNoEntry: false });
  const isDatabase = found.ino === own?.ino && found.dev === own.dev;
  const help = "Give `publish` another path, or delete that file if nobody needs it.";
  if (!note || !found.isFile() || isDatabase)
    throw notPublished(copy, "something that ingot did not publish is there", help);
  const origin = join(realpathSync(dirname(copy)), note.database);
  // A database that is gone has been renamed, or is being built anew.
  if (existsSync(origin) && (!own || note.database !== pathFrom(copy, database)))
    throw notPublished(copy, `it is the copy of another database, ${origin}`, help);
  return note;
}

/** What can be refused before the first write. */
export async function checkPublishing({ database, publish }: DuckDbTarget): Promise<void> {
  const note = existsSync(database) ? noteOf(realpathSync(database)) : undefined;
  if (note?.digests.includes(digestOf(await headersOf(database))))
    throw failure({
      code: "not-writable",
      message: `${database} is the copy of ${note.database} that is published for readers.`,
      help: "Write to that database instead. To work on a copy, copy this file to another name.",
    });
  if (publish !== undefined) noteOfOwn(publish, database);
}

export interface Publishing {
  /** Open for writing, with no transaction left. */
  readonly database: Database;
  readonly session: Session;
  /** DuckDB's name for it. */
  readonly catalog: string;
  readonly signal: AbortSignal | undefined;
}

async function replace(path: string, copy: string, { database, session, catalog, signal }: Publishing): Promise<void> {
  if (hasLog(path)) await session.run("CHECKPOINT");
  const headers = database.peek?.(0, FIRST_BLOCK);
  if (!headers || hasLog(path)) throw new Error("the database could not be checkpointed");
  const { size, mtimeNs, ctimeNs, mode } = statSync(path, { bigint: true });
  const [stamp, digest] = [[size, mtimeNs, ctimeNs].join(":"), digestOf(headers)];

  const note = noteOfOwn(copy, path);
  const present = note && digestOf(await headersOf(copy));
  if (present && (!note.digests.includes(present) || hasLog(copy))) {
    const help = "Close it in that program, and save what was written. Then delete the file and run again.";
    throw notPublished(copy, "another program has written it", help);
  }
  if (present === digest && note?.stamp === stamp) return;

  const [draft, noteDraft] = [beside(copy, "draft"), beside(copy, "published.draft")];
  await mkdir(dirname(copy), { recursive: true });
  await clone(path, draft, signal);
  await sync(draft);
  // A reader that opened it for writing would shut the others out.
  await chmod(draft, Number(mode) & 0o444);
  const lost = await viewLostIn(draft, { session, from: catalog, to: copy });
  if (lost !== undefined) {
    const help = `Give the copy the database's own file name, in another folder: \`publish: readers/${basename(path)}\`.`;
    throw notPublished(copy, `the view ${lost} would not work in a file of that name`, help);
  }
  const next: Note = { database: pathFrom(copy, path), stamp, digests: [digest, ...(present ? [present] : [])] };
  await writeFile(noteDraft, JSON.stringify(next));
  await sync(noteDraft);
  await rename(noteDraft, beside(copy, "published"));
  // DuckDB would replay the log of a deleted copy on the new one.
  await rm(`${copy}.wal`, { force: true });
  await rename(draft, copy);
  await sync(dirname(copy));
}

/** Brings the copy up to date with the database at `path`, unless it is. */
export async function publish(path: string, copy: string, publishing: Publishing): Promise<void> {
  const removeDraft = (): Promise<void> => rm(beside(copy, "draft"), { force: true });
  try {
    await removeDraft();
    await replace(path, copy, publishing).finally(removeDraft);
  } catch (error) {
    if (error instanceof IngotError && error.diagnostics[0]?.code === "not-published") throw error;
    if (publishing.signal?.aborted) throw notPublished(copy, "the command was cancelled", "Run it again.");
    const help =
      "The database is safe, and readers keep the old copy. Check the folder and its free space, and run again.";
    throw notPublished(copy, engineMessage(error).replace(/\.$/, ""), help);
  }
}
