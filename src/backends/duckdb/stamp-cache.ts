/** Stamps that were taken while the database file was just as it is now. Losing them costs time and nothing else. */
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { digest } from "../../core/fingerprint.js";

interface Stored {
  readonly file: string;
  readonly stamps: readonly (readonly [table: string, stamp: string])[];
}

export class StampCache {
  private readonly path: string;

  constructor(
    root: string,
    private readonly database: string,
  ) {
    this.path = join(root, ".ingot", "cache", `${digest(database)}.stamps`);
  }

  read(): ReadonlyMap<string, string> {
    try {
      const { file, stamps }: Stored = JSON.parse(readFileSync(this.path, "utf8"));
      return new Map(file === this.identity() ? stamps : []);
    } catch {
      return new Map();
    }
  }

  /** Call it while the database is locked. */
  write(stamps: ReadonlyMap<string, string>): void {
    const file = this.identity();
    if (file === undefined) return;
    try {
      mkdirSync(dirname(this.path), { recursive: true });
      writeFileSync(this.path, JSON.stringify({ file, stamps: [...stamps] } satisfies Stored));
    } catch {
      // A folder that cannot be written is no reason to fail a command.
    }
  }

  /** Undefined while the log holds changes that the file lacks. */
  private identity(): string | undefined {
    const [file, log] = [this.database, `${this.database}.wal`].map((path) =>
      statSync(path, { bigint: true, throwIfNoEntry: false }),
    );
    return file && !log?.size ? [file.ino, file.size, file.mtimeNs, file.ctimeNs].join(":") : undefined;
  }
}
