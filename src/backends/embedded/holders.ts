/**
 * Who has a database open. The lock itself is DuckDB's lock on the file, which the system frees when its process
 * dies. A note beside the file only says which command a process id stands for, so losing one does no harm.
 */
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";

export interface Holder {
  readonly label: string;
  /** Another ingot command will let go when it is done. Other programs may never. */
  readonly isIngot: boolean;
}

const notePrefix = (database: string): string => `.${basename(database)}.holder-`;
const notePath = (database: string, pid: number | string): string =>
  join(dirname(database), notePrefix(database) + pid);
const ignore = (): undefined => undefined;

export const describeSelf = (holder: string): string => `${holder} (process ${process.pid} on ${hostname()})`;

export const leaveNote = (database: string, holder: string): Promise<void> =>
  writeFile(notePath(database, process.pid), describeSelf(holder)).catch(ignore);

export const removeNote = (database: string): Promise<void> => rm(notePath(database, process.pid)).catch(ignore);

/** For the sole holder of the lock to call: any other note is a dead process's. */
export async function removeStaleNotes(database: string): Promise<void> {
  const names = (await readdir(dirname(database)).catch(ignore)) ?? [];
  const stale = names.filter((name) => name.startsWith(notePrefix(database)));
  await Promise.all(stale.map((name) => rm(join(dirname(database), name)).catch(ignore)));
}

/** The holder that DuckDB's refusal to open a file names. Undefined if the refusal is not about a lock. */
export async function holderIn(message: string, database: string): Promise<Holder | undefined> {
  if (!/Could not set lock|already open in|being used by another process/.test(message)) return undefined;
  const [, program, pid] = /(?:held|open) in\s+(.*?)\s*\(?PID (\d+)/s.exec(message) ?? [];
  const note = pid && (await readFile(notePath(database, pid), "utf8").catch(ignore));
  if (note) return { label: note, isIngot: true };
  return { label: `${program || "another program"}${pid ? ` (process ${pid})` : ""}`, isIngot: false };
}
