/** Brings objects into the cache. */
import { mkdirSync, renameSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { failure, type IngotError } from "../../core/diagnostic.js";
import type { Copy, Release } from "../remote/cache.js";
import type { Remote } from "../remote/remote.js";
import { severalAtOnce } from "../remote/several.js";

/** `of` is the object's URL. */
export interface ObjectCopy extends Copy {
  /** That of the version that was listed. An object that never changes needs none. */
  readonly etag?: string | undefined;
}

const changedObject = (url: string): IngotError =>
  failure({
    code: "file-changed",
    message: `${url} changed or went away while ingot was reading its source.`,
    help: "Run again when its writer has finished. If a Delta log names it, restore the object.",
  });

/** `from` names them in the progress. Without it there is none. */
export function fetchObjects(remote: Remote, copies: readonly ObjectCopy[], from?: string): Promise<Release> {
  const { cache, options } = remote;
  return cache.obtain(copies, async (missing) => {
    const s3 = await remote.s3();
    const sofar = { done: 0, total: missing.length, bytes: 0 };
    const tell = (isOver: boolean): void =>
      void (from && options.onTransfer({ from, unit: "object", ...sofar, isOver }));
    tell(false);
    await severalAtOnce(missing, async ({ of: url, etag, path, size, isGuess }) => {
      const draft = cache.draft();
      const found = (await s3.download(url, etag, draft)) ? statSync(draft).size : undefined;
      if (found === undefined || (!isGuess && found !== size)) throw changedObject(url);
      mkdirSync(dirname(path), { recursive: true });
      renameSync(draft, path);
      sofar.done++;
      sofar.bytes += found;
      tell(false);
    }).finally(() => tell(true));
  });
}
