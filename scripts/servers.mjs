// SeaweedFS and PostgreSQL on loopback, for tests and benchmarks. `weed`, `initdb` and `postgres` must be on the PATH.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CreateBucketCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import pg from "pg";
import { freePort } from "./spark-server.mjs";

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";

const host = "127.0.0.1";
const START_SECONDS = 90;

/** `ready` rejects until the server answers. */
async function started(folder, [program, ...args], { ready, signal, ...options }) {
  const log = join(folder, "server.log");
  const output = openSync(log, "w");
  const child = spawn(program, args, { cwd: folder, stdio: ["ignore", output, output], ...options });
  await once(child, "spawn").catch(() => {
    throw new Error(`${program} is not on the PATH. CONTRIBUTING.md says how to install it.`);
  });
  const ended = once(child, "exit");
  async function stop() {
    child.kill(signal);
    await ended;
    rmSync(folder, { recursive: true, force: true });
  }
  for (const deadline = Date.now() + START_SECONDS * 1000; ; await sleep(200)) {
    const error = await ready().then(
      () => undefined,
      (reason) => reason,
    );
    if (!error) return stop;
    if (child.exitCode === null && Date.now() < deadline) continue;
    const said = readFileSync(log, "utf8").slice(-2000);
    await stop();
    throw new Error(`${program} did not start: ${error.message}\n${said}`);
  }
}

/** The AWS SDK's settings for a local store, with nothing taken from the machine's own profiles or roles. */
export const awsEnvironment = (endpoint) => ({
  AWS_ENDPOINT_URL: endpoint,
  AWS_REGION: "us-east-1",
  AWS_ACCESS_KEY_ID: "INGOTTESTKEY7Q2",
  AWS_SECRET_ACCESS_KEY: "t3st0nly9Zx4Kq8Lm2Wv",
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_CONFIG_FILE: join(tmpdir(), "no-aws-config"),
  AWS_SHARED_CREDENTIALS_FILE: join(tmpdir(), "no-aws-credentials"),
});

export function s3ClientFor(endpoint) {
  const { AWS_REGION: region, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY } = awsEnvironment(endpoint);
  const credentials = { accessKeyId: AWS_ACCESS_KEY_ID, secretAccessKey: AWS_SECRET_ACCESS_KEY };
  return new S3Client({ endpoint, region, credentials, forcePathStyle: true });
}

/** It has one bucket, since each takes volumes of its own. */
export async function startS3(bucket = "ingot") {
  const folder = mkdtempSync(join(tmpdir(), "ingot-s3-"));
  const names = ["master", "volume", "filer", "s3"].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);
  const ports = new Set();
  while (ports.size < names.length) ports.add(await freePort(0));
  const portOf = (name) => [...ports][names.indexOf(name)];
  const endpoint = `http://${host}:${portOf("s3.port")}`;
  const { AWS_ACCESS_KEY_ID: accessKey, AWS_SECRET_ACCESS_KEY: secretKey } = awsEnvironment(endpoint);
  const identities = [{ name: "tests", credentials: [{ accessKey, secretKey }], actions: ["Admin"] }];
  writeFileSync(join(folder, "identities.json"), JSON.stringify({ identities }));
  const client = s3ClientFor(endpoint);
  const command = [
    ...["weed", "server", "-s3", `-dir=${folder}`, `-ip=${host}`, `-ip.bind=${host}`, "-master.telemetry=false"],
    ...["-s3.config=identities.json", "-s3.port.iceberg=0", "-volume.max=64", "-master.volumeSizeLimitMB=1024"],
    ...["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock", "-master.raftHashicorp"],
    ...names.map((name) => `-${name}=${portOf(name)}`),
  ];
  async function ready() {
    await client.send(new CreateBucketCommand({ Bucket: bucket })).catch(() => {});
    await client.send(new PutObjectCommand({ Bucket: bucket, Key: "ready", Body: "yes" }));
  }
  return { endpoint, bucket, stop: await started(folder, command, { ready, signal: "SIGKILL" }) };
}

const NOBODY = 65534;

export async function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), "ingot-postgres-"));
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) chownSync(folder, NOBODY, NOBODY);
  const [port, password] = [await freePort(0), "t3st0nly5Hj7Rb"];
  writeFileSync(join(folder, "password"), password);
  const making = ["-D", "data", "-U", "postgres", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8"];
  execFileSync("initdb", [...making, "--no-locale", "--no-sync"], { cwd: folder, stdio: "pipe", ...user });
  const url = `postgres://postgres:${password}@${host}:${port}/postgres`;
  const command = ["postgres", "-D", "data", "-F", "-h", host, "-p", String(port), "-k", ""];
  async function ready() {
    const client = new pg.Client(url);
    await client.connect();
    await client.end();
  }
  return { url, stop: await started(folder, command, { ready, signal: "SIGQUIT", ...user }) };
}
