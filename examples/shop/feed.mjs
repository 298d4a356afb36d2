// Stands in for the shop's loader: it fills the raw tables of dev.duckdb, or changes them.
import { existsSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { DuckDBInstance } from "@duckdb/node-api";
import { changes, load } from "./raw.mjs";

const database = fileURLToPath(new URL("dev.duckdb", import.meta.url));
const usage = `Usage: feed.mjs load [SCALE]    starts dev.duckdb afresh; the scale is 0.05 unless given
       feed.mjs CHANGE          one of: ${Object.keys(changes).join(", ")}`;

function refuse(message) {
  console.error(message);
  process.exit(2);
}

async function transact(sql) {
  const instance = await DuckDBInstance.create(database, { autoinstall_known_extensions: "false" });
  const connection = await instance.connect();
  await connection.run(`BEGIN; ${sql}; COMMIT`);
  connection.closeSync();
  instance.closeSync();
}

async function loadAfresh(scale) {
  if (!(Number.isFinite(scale) && scale > 0)) refuse(usage);
  for (const file of [database, `${database}.wal`]) rmSync(file, { force: true });
  await transact(load(scale));
  console.log(`Loaded the raw tables at scale ${scale}.`);
}

async function apply(change) {
  if (!Object.hasOwn(changes, change)) refuse(usage);
  if (!existsSync(database)) refuse("There are no raw tables to change. Run feed.mjs load first.");
  await transact(changes[change]);
  console.log(`Applied "${change}" to the raw tables.`);
}

const words = process.argv.slice(2);
await (words[0] === "load" ? loadAfresh(Number(words[1] ?? 0.05)) : apply(words.join(" ")));
