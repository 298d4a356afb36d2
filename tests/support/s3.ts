/** The test run's bucket, and a relay in front of it that sees each request and can spoil it. */
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { DeleteObjectCommand, PutObjectCommand, paginateListObjectsV2 } from "@aws-sdk/client-s3";
import { onTestFinished, vi } from "vitest";
import { s3ClientFor } from "../../scripts/servers.mjs";
import { bucketAndKey } from "../../src/core/location.js";
import { duck, tempProject } from "./cli.js";
import { deltaPython } from "./servers.js";

const endpoint = process.env.INGOT_TEST_S3 ?? "";
const client = s3ClientFor(endpoint);

function addressOf(url: string) {
  const { bucket, key } = bucketAndKey(url);
  return { Bucket: bucket, Key: key };
}

export const newPrefix = () => `s3://ingot/${randomUUID()}`;

export const putObject = (url: string, body: string | Uint8Array) =>
  client.send(new PutObjectCommand({ ...addressOf(url), Body: Buffer.from(body) }));

export const deleteObject = (url: string) => client.send(new DeleteObjectCommand(addressOf(url)));

export async function objectsUnder(folder: string): Promise<string[]> {
  const { Bucket, Key } = addressOf(`${folder}/`);
  const keys = [];
  for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket, Prefix: Key }))
    keys.push(...Contents.map((each) => each.Key.slice(Key.length)));
  return keys;
}

export async function parquetOf(sql: string): Promise<Buffer> {
  const path = join(tempProject(), "rows.parquet");
  await duck(":memory:", `COPY (${sql}) TO '${path}'`);
  return readFileSync(path);
}

export const s3Error = (status: number, code: string) => ({
  status,
  body: `<?xml version="1.0"?><Error><Code>${code}</Code><Message>From the relay</Message></Error>`,
});

/**
 * ingot talks to the store through it until the test ends. `relay.spoil(request)` may give a `status` and `body` to
 * answer with, "cut" to break off half-way through the answer, or "lose" to pass the request on and drop the answer.
 */
export async function startS3Relay() {
  const relay = {
    seen: [],
    spoil: (_request): unknown => undefined,
    /** The keys of the objects that were asked for since the last call. */
    fetched: (pattern = /./) =>
      relay.seen
        .splice(0)
        .flatMap(({ kind, key }) => (kind === "GET" && pattern.test(key) ? key : []))
        .sort(),
    mostAtOnce: 0,
  };
  let open = 0;
  const server = http.createServer(async (incoming, outgoing) => {
    const { pathname, searchParams: query } = new URL(incoming.url, endpoint);
    const [kind, key] = [
      query.has("list-type") ? "LIST" : incoming.method,
      decodeURIComponent(pathname).split("/").slice(3).join("/"),
    ];
    const request = {
      kind,
      key,
      query,
      headers: { ...incoming.headers },
      body: await buffer(incoming).catch(() => undefined),
    };
    relay.seen.push(request);
    relay.mostAtOnce = Math.max(relay.mostAtOnce, ++open);
    outgoing.on("close", () => open--);
    const fault = await relay.spoil(request);
    if (!request.body) return;
    if (fault?.status) return void outgoing.writeHead(fault.status).end(fault.body);
    const passed = http.request(new URL(incoming.url, endpoint), { method: incoming.method, headers: request.headers });
    const [answer] = await once(passed.end(request.body), "response");
    const body = await buffer(answer);
    if (fault === "lose") return void outgoing.destroy();
    outgoing.writeHead(answer.statusCode, answer.headers);
    if (fault === "cut") outgoing.write(body.subarray(0, body.length / 2), () => outgoing.destroy());
    else outgoing.end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  vi.stubEnv("AWS_ENDPOINT_URL", `http://localhost:${server.address().port}`);
  function die() {
    server.close();
    server.closeAllConnections();
  }
  onTestFinished(() => {
    die();
    vi.unstubAllEnvs();
  });
  return Object.assign(relay, { die });
}

/** Runs Python with the `deltalake` package, and gives what it prints as JSON. `options` reach the store. */
export async function withDeltalake(code: string) {
  const start = `import json, os
from deltalake import DeltaTable, QueryBuilder, write_deltalake
options = {"AWS_ENDPOINT_URL": "${endpoint}", "AWS_ALLOW_HTTP": "true"}
def query(sql, url=None):
    builder = QueryBuilder()
    return (builder.register("t", DeltaTable(url, storage_options=options)) if url else builder).execute(sql).read_all()
def show(table):
    print(json.dumps([list(row) for row in zip(*[column.to_pylist() for column in table.columns])], default=str))
`;
  const env = { ...process.env, AWS_ENDPOINT_URL: endpoint };
  const { stdout } = await promisify(execFile)(deltaPython, ["-c", start + code], { env });
  return JSON.parse(stdout || "null");
}
