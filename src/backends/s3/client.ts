/** S3 by URL. Credentials, region, endpoint and certificates are the AWS SDK's own settings. */
import { createReadStream, createWriteStream } from "node:fs";
import type { Readable } from "node:stream";
import { text as readText } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import {
  DeleteObjectCommand,
  GetObjectCommand,
  type GetObjectCommandOutput,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
} from "@aws-sdk/client-s3";
import PQueue from "p-queue";
import { failure } from "../../core/diagnostic.js";
import { bucketAndKey } from "../../core/location.js";
import { retrying } from "../remote/retry.js";
import { BrokenAnswer, isNoSuchKey, mayPass, s3Error, statusOf } from "./errors.js";

export interface S3Object {
  readonly url: string;
  readonly etag: string;
  readonly size: number;
  readonly modified: Date;
}

export interface S3Listing {
  readonly objects: readonly S3Object[];
  /** Of a shallow listing: URLs that end in a slash. */
  readonly folders: readonly string[];
}

export interface S3Text {
  readonly text: string;
  readonly etag: string;
}

/** The ETag that the object must have, or null if it must not exist. */
export type Condition = string | null;

const [CONNECT_MILLISECONDS, SILENCE_MILLISECONDS] = [10_000, 20_000];
const MOST_TRANSFERS = 32;

function addressOf(url: string): { readonly Bucket: string; readonly Key: string } {
  const { bucket, key } = bucketAndKey(url);
  return { Bucket: bucket, Key: key };
}

/** Stores differ in whether a listing quotes it. */
const bare = (etag: string | undefined): string => etag?.replaceAll('"', "") ?? "";
const quoted = (etag: string | null | undefined): string | undefined => (etag ? `"${etag}"` : undefined);

/** A failure of the local disk has a path, and is no reason to ask again. */
const brokenOff = (error: Error): Promise<never> =>
  Promise.reject("path" in error || /ENOSPC|EDQUOT/.test(error.message) ? error : new BrokenAnswer(error.message));

/** Without one, no later write could be made on a condition. */
function etagOfWrite(etag: string | undefined, url: string): string {
  if (bare(etag)) return bare(etag);
  const help = "Upgrade the store, or use another.";
  throw failure({ code: "not-implemented", message: `The store gave no ETag when ${url} was written.`, help });
}

export class S3 {
  /** Files wait their turn. Other requests, such as a lock's renewal, never wait behind them. */
  private readonly transfers = new PQueue({ concurrency: MOST_TRANSFERS });

  constructor(
    private readonly client: S3Client,
    private readonly signal: AbortSignal | undefined,
  ) {}

  /** For what must be done after a cancel too. */
  uncancelled(): S3 {
    return new S3(this.client, undefined);
  }

  /** All that starts with the prefix, page by page. A shallow listing stops at the next slash. */
  async list(prefix: string, { shallow = false } = {}): Promise<S3Listing> {
    const { Bucket, Key: Prefix } = addressOf(prefix);
    const [objects, folders]: [Map<string, S3Object>, Set<string>] = [new Map(), new Set()];
    let token: string | undefined;
    do {
      const asked = { Bucket, Prefix, Delimiter: shallow ? "/" : undefined, ContinuationToken: token };
      const page = await this.call(prefix, async (options) => {
        const answer = await this.client.send(new ListObjectsV2Command(asked), options);
        const { IsTruncated: hasMore, NextContinuationToken: next } = answer;
        // The SDK reads an empty answer, such as a gateway's, as a listing of nothing.
        if (hasMore === false || (hasMore && next && next !== token)) return answer;
        throw new BrokenAnswer("the answer is no whole listing");
      });
      for (const { Key, ETag, Size: size = 0, LastModified: modified = new Date() } of page.Contents ?? []) {
        const url = `s3://${Bucket}/${Key}`;
        // Consoles and Hadoop mark a folder with an empty object.
        if (!/(\/|_\$folder\$)$/.test(url)) objects.set(url, { url, etag: bare(ETag), size, modified });
      }
      for (const folder of page.CommonPrefixes ?? []) folders.add(`s3://${Bucket}/${folder.Prefix}`);
      token = page.IsTruncated ? page.NextContinuationToken : undefined;
    } while (token);
    return { objects: [...objects.values()], folders: [...folders] };
  }

  /** Undefined if there is no such object. */
  read(url: string): Promise<S3Text | undefined> {
    return this.get(url, undefined, async ({ Body, ETag }) => ({
      text: await readText(Body as Readable).catch(brokenOff),
      etag: bare(ETag),
    }));
  }

  /** False if the object is gone, or no longer has that ETag. */
  async download(url: string, etag: string | undefined, path: string): Promise<boolean> {
    const save = async ({ Body, ETag }: GetObjectCommandOutput): Promise<boolean | undefined> => {
      const body = Body as Readable;
      // Not every store heeds If-Match.
      if (etag && bare(ETag) !== etag) return void body.destroy();
      await pipeline(body, createWriteStream(path), { signal: this.signal }).catch(brokenOff);
      return true;
    };
    return (await this.transfers.add(() => this.get(url, etag, save))) ?? false;
  }

  /** Gives the new ETag, or undefined if the store says that the condition does not hold. */
  put(url: string, text: string, condition?: Condition): Promise<string | undefined> {
    const asked = { ...addressOf(url), Body: text, IfMatch: quoted(condition) };
    const command = new PutObjectCommand({ ...asked, IfNoneMatch: condition === null ? "*" : undefined });
    return this.call(url, (options) =>
      this.client.send(command, options).then(
        ({ ETag }) => etagOfWrite(ETag, url),
        (error: unknown) => (statusOf(error) === 412 || isNoSuchKey(error) ? undefined : Promise.reject(error)),
      ),
    );
  }

  /** The same, for a text that nobody else writes. If an answer is lost, the repeated request fails against the first. */
  async putOnce(url: string, text: string, condition: Condition | undefined): Promise<string | undefined> {
    const etag = await this.put(url, text, condition);
    const found = etag === undefined ? await this.read(url) : undefined;
    return found?.text === text ? found.etag : etag;
  }

  /** A large file goes in parts. */
  async upload(url: string, path: string): Promise<void> {
    const { Upload } = await import("@aws-sdk/lib-storage");
    const send = async (): Promise<void> => {
      const params = { ...addressOf(url), Body: createReadStream(path) };
      const upload = new Upload({ client: this.client, params });
      const abort = (): void => void upload.abort();
      this.signal?.addEventListener("abort", abort);
      await upload.done().finally(() => {
        this.signal?.removeEventListener("abort", abort);
        params.Body.destroy();
      });
    };
    await this.transfers.add(() => this.call(url, send));
  }

  async remove(url: string): Promise<void> {
    await this.call(url, (options) => this.client.send(new DeleteObjectCommand(addressOf(url)), options));
  }

  close(): void {
    this.client.destroy();
  }

  private get<T>(
    url: string,
    etag: string | undefined,
    take: (answer: GetObjectCommandOutput) => Promise<T>,
  ): Promise<T | undefined> {
    const command = new GetObjectCommand({ ...addressOf(url), IfMatch: quoted(etag) });
    return this.call(url, (options) =>
      this.client
        .send(command, options)
        .then(take, (error: unknown) =>
          isNoSuchKey(error) || statusOf(error) === 412 ? undefined : Promise.reject(error),
        ),
    );
  }

  private call<T>(url: string, request: (options: { abortSignal?: AbortSignal }) => Promise<T>): Promise<T> {
    const { signal } = this;
    return retrying(() => request({ abortSignal: signal }), mayPass, signal).catch((error: unknown) =>
      Promise.reject(s3Error(error, url)),
    );
  }
}

export function openS3(signal: AbortSignal | undefined): S3 {
  // The warning is about later versions of the SDK than the one that ingot pins.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
  const { region, endpointProvider } = new S3Client().config;
  const agent = { maxSockets: Number.POSITIVE_INFINITY };
  const client = new S3Client({
    // S3 redirects to a bucket's own region, and other stores have none.
    region: () => region().catch(() => "us-east-1"),
    followRegionRedirects: true,
    // A store at an endpoint of its own seldom has a host name for each bucket.
    endpointProvider: (given, context) =>
      endpointProvider({ ...given, ForcePathStyle: given.Endpoint !== undefined }, context),
    requestHandler: {
      connectionTimeout: CONNECT_MILLISECONDS,
      socketTimeout: SILENCE_MILLISECONDS,
      httpAgent: agent,
      httpsAgent: agent,
    },
  });
  return new S3(client, signal);
}
