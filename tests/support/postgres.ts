/** A database of its own for each test, in the test run's PostgreSQL. */
import { randomBytes } from "node:crypto";
import pg from "pg";
import { onTestFinished } from "vitest";
import { startRelay } from "./relay.js";

export const PASSWORD = "p@ss/w0rd:7Qx";

export async function connectTo(url: string | URL) {
  const client = new pg.Client(String(url)).on("error", () => {});
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

/** ingot gets `url`: a user who may only SELECT, by way of a relay. `sql` runs as the owner, and gives the last rows. */
export async function newDatabase(setUp = "") {
  const name = `t${randomBytes(6).toString("hex")}`;
  const owner = new URL(process.env.INGOT_TEST_POSTGRES ?? "");
  const admin = await connectTo(owner);
  await admin.query(`CREATE DATABASE ${name}`);
  await admin.query(`CREATE USER ${name} PASSWORD '${PASSWORD}'`);
  owner.pathname = name;
  const client = await connectTo(owner);
  const sql = async (text: string) => [await client.query(text)].flat().at(-1).rows;
  await sql(`SET TimeZone = 'UTC'; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO ${name}; ${setUp}`);

  const relay = await startRelay({ host: owner.hostname, port: Number(owner.port) });
  const url = `postgres://${name}:${encodeURIComponent(PASSWORD)}@127.0.0.1:${relay.address.port}/${name}?sslmode=disable`;
  return { name, url, owner, sql, relay };
}
