// Usage: node download.mjs BUCKET PREFIX FOLDER. The least that a script does to bring objects to a disk, 16 at a time.
import { createWriteStream, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { GetObjectCommand, paginateListObjectsV2, S3Client } from "@aws-sdk/client-s3";

const [Bucket, Prefix, folder] = process.argv.slice(2);
const client = new S3Client();
const keys = [];
for await (const { Contents } of paginateListObjectsV2({ client }, { Bucket, Prefix }))
  keys.push(...Contents.map(({ Key }) => Key));

const waiting = keys.values();
async function worker() {
  for (const Key of waiting) {
    const path = join(folder, Key.slice(Prefix.length));
    mkdirSync(dirname(path), { recursive: true });
    await pipeline((await client.send(new GetObjectCommand({ Bucket, Key }))).Body, createWriteStream(path));
  }
}
await Promise.all(Array.from({ length: 16 }, worker));
