/**
 * The log of a table in S3. delta-rs replays it, and makes its checkpoints, in a local folder that has just the entries
 * which a version needs. So every request goes through the AWS SDK, and an entry is fetched once.
 */
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { present } from "../../core/diagnostic.js";
import { digest } from "../../core/fingerprint.js";
import type { Release } from "../remote/cache.js";
import type { Remote } from "../remote/remote.js";
import type { S3Object } from "../s3/client.js";
import { fetchObjects, type ObjectCopy } from "../s3/fetch.js";
import type { Objects } from "./objects.js";
import { entryPath, logFolder, under } from "./storage.js";

const logName = /^(\d{20})\.(?:json|(checkpoint)(?:\.\d{10}\.(\d{10})|\.[\da-f-]{36})?\.(?:parquet|json))$/;

/** Among a log's files, the newest whole checkpoint up to the version, and the commits from there on. */
export function neededFor(names: readonly string[], version = Number.POSITIVE_INFINITY): string[] {
  const files = names.flatMap((name) => {
    const [, at, checkpoint, parts = "1"] = logName.exec(name) ?? [];
    return Number(at) <= version ? { name, at: Number(at), parts: checkpoint ? Number(parts) : 0 } : [];
  });
  const newestFirst = files.filter(({ parts }) => parts > 0).sort((a, b) => b.at - a.at);
  const whole = newestFirst.find(
    ({ at, parts }) => newestFirst.filter((each) => each.at === at && each.parts === parts).length >= parts,
  );
  return files.filter(({ at }) => at >= (whole?.at ?? 0)).map(({ name }) => name);
}

export const nameOf = (url: string): string => present(url.replace(/\/$/, "").split("/").at(-1));

export class BucketLog {
  private readonly log: string;

  constructor(
    private readonly remote: Remote,
    private readonly objects: Objects,
    private readonly folder: string,
  ) {
    this.log = logFolder(folder);
  }

  async entry(version: number): Promise<string | undefined> {
    const url = entryPath(this.folder, version);
    const found = (await this.objects.listing(this.log)).objects.find((each) => each.url === url);
    if (!found) return undefined;
    const release = await this.fetch([found]);
    try {
      return readFileSync(this.copyOf(found).path, "utf8");
    } finally {
      release();
    }
  }

  /** `work` gets a table's folder that holds nothing but the log. */
  async onDisk<T>(version: number | undefined, work: (local: string) => Promise<T>): Promise<T> {
    const { objects, folders } = await this.objects.listing(this.log);
    const names = new Set(
      neededFor(
        objects.map(({ url }) => nameOf(url)),
        version,
      ),
    );
    // Only the checkpoint itself says which of these it has.
    const sidecars = under(this.log, "_sidecars");
    const beside = folders.includes(`${sidecars}/`) ? (await this.objects.listing(sidecars)).objects : [];
    const wanted = [...objects.filter(({ url }) => names.has(nameOf(url))), ...beside];
    const { cache } = this.remote;
    cache.keepOnly(cache.folderFor(this.log), () => [...objects, ...beside].map((each) => this.copyOf(each).path));

    // delta-rs misreads some paths that a cache may have.
    const local = mkdtempSync(join(tmpdir(), "ingot-log-"));
    try {
      await this.copyInto(local, wanted);
      return await work(local);
    } finally {
      rmSync(local, { recursive: true, force: true });
    }
  }

  /** Lays these files of the log out under a local folder. */
  async copyInto(local: string, files: readonly S3Object[]): Promise<void> {
    const release = await this.fetch(files);
    try {
      for (const file of files) {
        const path = join(local, file.url.slice(this.folder.length));
        mkdirSync(dirname(path), { recursive: true });
        copyFileSync(this.copyOf(file).path, path);
      }
    } finally {
      release();
    }
  }

  private fetch(files: readonly S3Object[]): Promise<Release> {
    return fetchObjects(
      this.remote,
      files.map((file) => this.copyOf(file)),
    );
  }

  private copyOf({ url, etag, size }: S3Object): ObjectCopy {
    return { path: join(this.remote.cache.folderFor(this.log), digest([url, etag])), of: url, etag, size };
  }
}
