/**
 * Local copies of remote rows. A file's name says which version it holds, so it never changes, and any may be deleted.
 * Past the limit, those go that were used longest ago.
 */
import { randomUUID } from "node:crypto";
import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { basename, join } from "node:path";
import { failure, usageError } from "../../core/diagnostic.js";
import { digest } from "../../core/fingerprint.js";
import { DAY } from "../../core/time.js";
import { filesUnder } from "../files/folders.js";
import { isRunning, machine } from "./processes.js";

export interface Copy {
  /** Under a folder that `folderFor` gave. Its name starts with a digest. */
  readonly path: string;
  /** What it is a copy of, for messages. */
  readonly of: string;
  /** In bytes. */
  readonly size: number;
  /** The size is only a guess. */
  readonly isGuess?: boolean | undefined;
  /** What the file ends with, unless it was cut short. */
  readonly ending?: string | undefined;
}

/** Lets files be evicted again. */
export type Release = () => void;

const units: Readonly<Record<string, number>> = { "": 1, k: 1e3, m: 1e6, g: 1e9, t: 1e12 };

export function cacheLimit(written: string | undefined): number {
  const [, count, unit = "", binary] = /^\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])(i)?)?b?\s*$/i.exec(written || "10GB") ?? [];
  const factor = units[unit.toLowerCase()] ?? 1;
  if (count !== undefined) return Number(count) * (binary ? 1024 ** (Math.log10(factor) / 3) : factor);
  throw usageError({
    code: "bad-value",
    message: `INGOT_CACHE_LIMIT is ${written}, which is no size.`,
    help: "Write a size such as 500MB or 20GB.",
  });
}

function lastOf(path: string, size: number, length: number): string {
  const [file, bytes] = [openSync(path, "r"), Buffer.alloc(length)];
  readSync(file, bytes, 0, length, Math.max(0, size - length));
  closeSync(file);
  return bytes.toString();
}

function isWhole({ path, size, isGuess, ending }: Copy): boolean {
  const found = statSync(path, { throwIfNoEntry: false })?.size;
  if (!isGuess || !found) return !isGuess && found === size;
  return ending === undefined || lastOf(path, found, ending.length) === ending;
}

/** A file's time comes from a coarser clock than ours, and FAT rounds it to two seconds. */
const FILE_TIME_LAG = 2000;

const nameOf = ({ path }: Copy): string => basename(path).slice(0, 16);

export class Cache {
  /** How many statements are using each file. */
  private readonly users = new Map<string, number>();
  private readonly arriving = new Map<string, Promise<void>>();
  /** Those that this visit has used, by their digests. */
  private readonly used = new Map<string, Copy>();
  private readonly current = new Map<string, () => readonly string[]>();
  /** Undefined until the files are counted. */
  private bytes: number | undefined;
  /** This visit's folder of unfinished files. Its name tells other processes who is at work, and since when. */
  private desk: string | undefined;

  constructor(
    private readonly root: string,
    readonly limit: number,
  ) {}

  folderFor(identity: unknown): string {
    return join(this.root, "files", digest(identity));
  }

  /** A free name on the same disk, for a file or folder that is being written. */
  draft(): string {
    return join(this.openDesk(), randomUUID());
  }

  /** Keeps the files from eviction, whether or not they are there. */
  hold(paths: readonly string[]): Release {
    for (const path of paths) this.users.set(path, (this.users.get(path) ?? 0) + 1);
    return () => {
      for (const path of paths) {
        const left = (this.users.get(path) ?? 1) - 1;
        if (left > 0) this.users.set(path, left);
        else this.users.delete(path);
      }
    };
  }

  /** Has `fetch` put the missing ones in their places, and holds them all. What is held may exceed the limit. */
  async obtain<C extends Copy>(
    copies: readonly C[],
    fetch: (missing: readonly C[]) => Promise<void>,
  ): Promise<Release> {
    const release = this.hold(copies.map(({ path }) => path));
    try {
      this.openDesk();
      const missing = copies.filter((copy) => !this.arriving.has(copy.path) && !this.claims(copy));
      if (missing.length > 0) {
        this.makeRoom(missing.reduce((sum, { size }) => sum + size, 0));
        const arrival = fetch(missing).finally(() => {
          for (const { path } of missing) this.arriving.delete(path);
        });
        for (const { path } of missing) this.arriving.set(path, arrival);
      }
      await Promise.all(new Set(copies.map(({ path }) => this.arriving.get(path))));
      for (const copy of missing) this.claims(copy);
      return release;
    } catch (error) {
      release();
      throw this.explained(error);
    }
  }

  /** Runs of items that each take at most half of the limit, or that have one item. */
  inGroups<T>(items: readonly T[], sizeOf: (item: T) => number): T[][] {
    const groups: T[][] = [];
    let room = -1;
    for (const item of items) {
      const size = sizeOf(item);
      if (size > room) {
        groups.push([]);
        room = this.limit / 2;
      }
      groups.at(-1)?.push(item);
      room -= size;
    }
    return groups;
  }

  /** Erased is erased: when the visit ends, the folder loses all its other files. */
  keepOnly(folder: string, paths: () => readonly string[]): void {
    this.current.set(folder, paths);
  }

  shown(text: string): string {
    const copies = (text.match(/[\da-f]{16}/g) ?? []).flatMap((name) => this.used.get(name) ?? []);
    return copies.reduce((sofar, { path, of }) => sofar.replaceAll(path, () => of), text);
  }

  /** Ends a visit. A cache that cannot be tidied fails no command. */
  tidy(): void {
    try {
      const spared = this.othersSince();
      for (const [folder, paths] of this.current) {
        const kept = new Set(paths());
        const old = filesUnder(folder).filter((path) => !kept.has(path) && statSync(path).mtimeMs < spared);
        for (const path of old) rmSync(path, { force: true });
      }
      this.bytes = undefined;
      if (this.desk) this.makeRoom(0);
      if (this.desk) rmSync(this.desk, { recursive: true, force: true });
    } catch {}
    this.desk = undefined;
    this.current.clear();
    this.used.clear();
  }

  private openDesk(): string {
    this.desk ??= join(this.root, "desks", `${process.pid}-${Date.now()}-${digest(machine() ?? "")}-${randomUUID()}`);
    if (existsSync(this.desk)) return this.desk;
    try {
      mkdirSync(this.root, { recursive: true, mode: 0o700 });
      mkdirSync(this.desk, { recursive: true });
      writeFileSync(join(this.root, ".gitignore"), "*\n");
    } catch (error) {
      throw this.explained(error);
    }
    return this.desk;
  }

  /** Whether it is there. Its time then keeps other visits from evicting it. */
  private claims(copy: Copy): boolean {
    if (!isWhole(copy)) return false;
    if (!this.used.has(nameOf(copy))) utimesSync(copy.path, new Date(), new Date());
    this.used.set(nameOf(copy), copy);
    return true;
  }

  /** A file that was used since then may be in use by another visit. The desks of dead processes are cleared. */
  private othersSince(): number {
    const desks = join(this.root, "desks");
    const others = (existsSync(desks) ? readdirSync(desks) : []).filter((name) => join(desks, name) !== this.desk);
    const starts = others.flatMap((name) => {
      const [pid, start, where] = name.split("-");
      // A process of another container cannot be seen, and is taken to be at work for a day.
      const isAtWork = where === digest(machine() ?? "") ? isRunning(Number(pid)) : Date.now() - Number(start) < DAY;
      if (isAtWork) return Number(start) - FILE_TIME_LAG;
      rmSync(join(desks, name), { recursive: true, force: true });
      return [];
    });
    return Math.min(...starts);
  }

  private makeRoom(wanted: number): void {
    if (this.bytes === undefined || this.bytes + wanted > this.limit) {
      const files = filesUnder(join(this.root, "files")).flatMap((path) => {
        const stats = statSync(path, { throwIfNoEntry: false });
        return stats ? { path, size: stats.size, time: stats.mtimeMs } : [];
      });
      const spared = this.othersSince();
      this.bytes = files.reduce((sum, { size }) => sum + size, 0);
      for (const { path, size, time } of files.sort((a, b) => a.time - b.time)) {
        if (this.bytes + wanted <= this.limit || time >= spared) break;
        if (this.users.has(path)) continue;
        rmSync(path, { force: true });
        this.bytes -= size;
      }
    }
    this.bytes += wanted;
  }

  private explained(error: unknown): unknown {
    if (!(error instanceof Error && "syscall" in error)) return error;
    return failure({
      code: "not-writable",
      message: `The cache in ${this.root} cannot be used: ${error.message}`,
      help: "If it was just deleted, run again. Otherwise check its permissions and its disk, or set INGOT_CACHE_DIR.",
    });
  }
}
