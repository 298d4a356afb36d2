/**
 * Folders of S3 laid out on this disk: the logs and views whole, and each other object as a file of its size and age
 * with nothing in it. A vacuum runs there as on any lake, and what it deletes is then deleted from the bucket.
 */
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, sep } from "node:path";
import type { Remote } from "../remote/remote.js";
import { severalAtOnce } from "../remote/several.js";
import type { S3Object } from "../s3/client.js";
import { objectsOf } from "../storage/bucket.js";
import { BucketLog, nameOf } from "../storage/bucket-log.js";
import { VIEW_FILE } from "./lake.js";
import type { Outlined } from "./retention.js";

export interface Outline {
  readonly outlined: Outlined;
  /** The text, with each path of the outline as its URL. */
  shown(text: string): string;
  /** Deletes the objects whose files are gone. */
  apply(): Promise<void>;
  close(): void;
}

/** A disk would take such a key for another, or not at all. It is left out, and so never deleted. */
const hasPlainName = ({ url }: S3Object): boolean =>
  url
    .slice("s3://".length)
    .split("/")
    .every((level) => !/^\.{0,2}$|[\\\0]/.test(level) && Buffer.byteLength(level) < 256);

const tableOf = ({ url }: S3Object): string | undefined => /^(.*?)\/_delta_log\//.exec(url)?.[1];

export async function outlineOf(remote: Remote, folders: readonly string[]): Promise<Outline> {
  const s3 = await remote.s3();
  const listed = (await severalAtOnce(folders, (folder) => s3.list(`${folder}/`))).flatMap(({ objects }) => objects);
  const root = realpathSync(mkdtempSync(join(tmpdir(), "ingot-outline-")));
  const outlined: Outlined = (url) => join(root, url.slice("s3://".length));
  const close = (): void => rmSync(root, { recursive: true, force: true });
  const plain = [...new Map(listed.filter(hasPlainName).map((each) => [each.url, each])).values()];
  try {
    for (const { url } of plain) mkdirSync(dirname(outlined(url)), { recursive: true });
    // A key may also be the start of other keys.
    const objects = plain.filter(({ url }) => !existsSync(outlined(url)));
    for (const table of new Set(objects.flatMap((each) => tableOf(each) ?? []))) {
      const log = objects.filter((each) => tableOf(each) === table);
      await new BucketLog(remote, objectsOf(remote), table).copyInto(outlined(table), log);
    }
    for (const { url, size, modified } of objects) {
      const view = nameOf(url) === VIEW_FILE ? await objectsOf(remote).read(url) : undefined;
      writeFileSync(outlined(url), view?.text ?? "", { flag: "a" });
      truncateSync(outlined(url), size);
      utimesSync(outlined(url), modified, modified);
    }
    return {
      outlined,
      close,
      shown: (text) => text.replaceAll(root + sep, "s3://"),
      async apply() {
        const gone = objects.filter(({ url }) => !existsSync(outlined(url)));
        await severalAtOnce(
          gone.filter((each) => !tableOf(each)),
          ({ url }) => objectsOf(remote).remove(url),
        );
        // Oldest first, so that no log has a gap.
        for (const url of gone
          .filter(tableOf)
          .map((each) => each.url)
          .sort())
          await objectsOf(remote).remove(url);
      },
    };
  } catch (error) {
    close();
    throw error;
  }
}
