/**
 * A bucket as one visit knows it. Each folder is listed and each document read once, until the visit itself changes
 * them. What others commit meanwhile is not seen, and a write that it would spoil fails by its condition.
 */
import { failure, type IngotError } from "../../core/diagnostic.js";
import type { Remote } from "../remote/remote.js";
import type { Condition, S3, S3Listing, S3Text } from "../s3/client.js";

export const overwritten = (url: string): IngotError =>
  failure({
    code: "lock-lost",
    message: `Another writer changed ${url} while this run held the lake's lock.`,
    help: "Run the command again. What was committed so far is kept.",
  });

export class Objects {
  private readonly listings = new Map<string, Promise<S3Listing>>();
  private readonly documents = new Map<string, Promise<S3Text | undefined>>();

  constructor(private readonly remote: Remote) {}

  /** What is directly in the folder. */
  listing(folder: string): Promise<S3Listing> {
    const listing =
      this.listings.get(folder) ?? this.remote.s3().then((s3) => s3.list(`${folder}/`, { shallow: true }));
    this.listings.set(folder, listing);
    return listing;
  }

  read(url: string): Promise<S3Text | undefined> {
    const document = this.documents.get(url) ?? this.remote.s3().then((s3) => s3.read(url));
    this.documents.set(url, document);
    return document;
  }

  /** A document that was read is replaced only if it is still the same. */
  async write(url: string, text: string): Promise<void> {
    const known = this.documents.get(url);
    if (!(await this.put(url, text, known && ((await known)?.etag ?? null)))) throw overwritten(url);
  }

  /** False if the condition does not hold. */
  async put(url: string, text: string, condition: Condition | undefined): Promise<boolean> {
    const s3 = await this.toChange(url);
    const etag = await s3.putOnce(url, text, condition).finally(() => this.forget(url));
    if (etag !== undefined) this.documents.set(url, Promise.resolve({ text, etag }));
    return etag !== undefined;
  }

  async remove(url: string): Promise<void> {
    await (await this.toChange(url)).remove(url).finally(() => this.forget(url));
  }

  /** The object has come, changed or gone. A folder that has gone may still be listed above, and holds nothing. */
  async forget(url: string): Promise<void> {
    this.documents.delete(url);
    for (let end = url.lastIndexOf("/"); end > "s3://".length; end = url.lastIndexOf("/", end - 1)) {
      const listing = await this.listings.get(url.slice(0, end))?.catch(() => undefined);
      const child = url.slice(0, url.indexOf("/", end + 1) + 1);
      if (!listing?.folders.includes(child)) this.listings.delete(url.slice(0, end));
    }
  }

  private async toChange(url: string): Promise<S3> {
    for (const [folder, guard] of this.remote.guards) if (url.startsWith(`${folder}/`)) await guard();
    return this.remote.s3();
  }
}
