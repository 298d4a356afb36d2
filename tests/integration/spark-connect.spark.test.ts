/** Spark Connect: the same values as Thrift, and what happens when its network fails. */
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import tls from "node:tls";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { openDuckDb } from "../../src/backends/duckdb/backend.js";
import type { Session } from "../../src/backends/spark/session.js";
import { openSession } from "../../src/backends/spark/transports.js";
import { outputsOf } from "../../src/core/ir/build.js";
import type { SparkTarget } from "../../src/core/model/target.js";
import { types } from "../../src/core/types.js";
import { sparkSettings } from "../../src/dialects/spark/settings.js";
import { spawnIngot, tempProject } from "../support/cli.js";
import { startRelay } from "../support/relay.js";
import { dropSchemas, onSpark, openTarget, sparkTarget, sparkTransports } from "../support/spark.js";
import { database, resolveSql } from "../support/sql.js";

const target = sparkTarget("connect", { transport: "connect" });
const { schema } = target;
const withCode = (code: string, text = "") => ({
  diagnostics: [expect.objectContaining({ code, message: expect.stringContaining(text) })],
});
const ENDLESS = "SELECT max(id % 7) FROM range(0, 1000000000000, 1, 2)";
const NOTHING = Buffer.alloc(0);

async function open(overrides: Partial<SparkTarget> = {}, settings = {}): Promise<Session> {
  const session = await openSession({ ...target, ...overrides }, { ...sparkSettings, ...settings });
  onTestFinished(() => session.close());
  return session;
}

/** An endless query holds both of the test server's cores, so this would never end. */
const expectFreeCores = async () => expect(await onSpark("SELECT count(*) FROM range(3)")).toEqual([[3n]]);

describe.runIf(sparkTransports.length > 1)("Spark Connect", () => {
  beforeAll(() => onSpark(`CREATE SCHEMA ${schema}`, `CREATE TABLE ${schema}.log (n BIGINT) USING parquet`));
  afterAll(() => dropSchemas(schema));

  test("gives the cells and the errors that Thrift gives", async () => {
    const sessions = [await open(), await open(sparkTarget("thrift", { transport: "tcp" }))];
    await onSpark(`CREATE TABLE ${schema}.d USING delta TBLPROPERTIES ('a' = 'x"y') AS SELECT 1 AS n`);
    const statements = [
      `SELECT 1 AS a, 2Y AS a, 9007199254740993L, -1.10, 0.000000000012BD, 1.1F, -0.0D, double('nan'), NULL, true, X'00ff',
        '😀', DATE '0001-01-01', DATE '+12345-01-01', DATE '-0044-03-15', TIMESTAMP '1500-03-01 01:02:03.0400',
        TIMESTAMP_NTZ '2020-01-01 00:00:10', array(1.0D, 1e-5, 1e7, NULL), map('b', array('x"y'), 'a', NULL), array(),
        named_struct('a', 1.5F, 'b', DATE '2020-01-01', 'c', X'41', 'd', 1.50), INTERVAL '-1-2' YEAR TO MONTH,
        INTERVAL '-1 02:03:04.5' DAY TO SECOND, make_interval(1, 2, 0, 3, 4, 5, 6.5)`,
      ...["HISTORY", "DETAIL", "TABLE EXTENDED"].map((what) => `DESCRIBE ${what} ${schema}.d`),
      `SHOW TABLES IN ${schema} LIKE 'none'`,
      `USE ${schema}`,
      "DESCRIBE HISTORY missing",
      "INSERT INTO log SELECT 1 div (id - 2) FROM range(3)",
      ...["Asia/Tokyo", "-03:30"].flatMap((zone) => [
        `SET TIME ZONE '${zone}'`,
        "SELECT TIMESTAMP '2020-01-01 00:00:00Z' AS a, TIMESTAMP '1800-01-01 00:00:00Z' AS b",
      ]),
    ];
    const failed: string[] = [];
    for (const sql of statements) {
      const answer = (session: Session) => session.run(sql).catch((error: Error) => error.message);
      const [connect, thrift] = [await answer(sessions[0]), await answer(sessions[1])];
      expect(connect, sql).toEqual(thrift);
      if (typeof connect === "string") failed.push(connect.slice(0, connect.indexOf("]") + 1));
    }
    expect(failed).toEqual(["Spark: [TABLE_OR_VIEW_NOT_FOUND]", "Spark: [DIVIDE_BY_ZERO]"]);

    const columns = [{ name: "text", type: types.VARCHAR }];
    for (const session of sessions) {
      const texts = [];
      const query = "SELECT CAST(bytes AS STRING) COLLATE UTF8_LCASE FROM VALUES (X'41c3'), (X'a9') AS v(bytes)";
      for await (const batch of session.batches(query, columns)) texts.push(Buffer.from(batch.data.children[0].values));
      expect(Buffer.concat(texts)).toEqual(Buffer.from("A\ufffd\ufffd"));
    }
  });

  test("takes a setting that it does not know, and names one that it will not change", async () => {
    const session = await open({}, { "spark.sql.nonesuch": "1" });
    expect((await session.run("SELECT current_timezone()")).rows).toEqual([["UTC"]]);
    await expect(open({}, { "spark.sql.warehouse.dir": "x" })).rejects.toThrow("spark.sql.warehouse.dir");
  });

  test("takes batches that were cut at any row", async () => {
    const options = { root: ".", access: "write", holder: "", lockTimeoutSeconds: 0, onWait() {} } as const;
    const duckdb = await openDuckDb({ type: "duckdb", name: "dev", schema: "main", database: ":memory:" }, options);
    const spark = await openTarget(target, { access: "read" });
    onTestFinished(async () => void (await Promise.all([duckdb.close(), spark.close()])));
    const values = `b: nullif(n % 3, 0) = 1, t: nullif(repeat('é', n % 4), 'é'), d: nullif(n % 5, 0) * 1.5, u: n::UTINYINT,
      i: to_days(nullif(n % 7, 0)::INTEGER), l: CASE WHEN n % 6 > 0 THEN range(n % 3) END, none: []::INTERVAL[]`;
    const query = await resolveSql(
      await database(),
      `SELECT s.*, CASE WHEN n % 9 > 0 THEN s END AS whole, [s, NULL] AS list, MAP {n: s} AS map
      FROM (SELECT n, {${values}} AS s FROM range(200) AS r(n))`,
    );
    async function* pieces() {
      for await (const batch of duckdb.batches(query))
        for (let [start, size] = [0, 1]; start < batch.numRows; start += size, size += 3)
          yield batch.slice(start, Math.min(start + size, batch.numRows));
    }
    const { rows } = await spark.transaction(async (each) =>
      each.rows(await each.stageBatches(outputsOf(query), pieces())),
    );
    expect(rows.map(String).sort()).toEqual((await duckdb.rows(query)).rows.map(String).sort());
  });

  test("a result that is cut off again and again loses and repeats no row", async () => {
    const relay = await startRelay(target);
    const session = await open(relay.address);
    let bytes = 0;
    relay.filters.down = (chunk, cut) => {
      bytes += chunk.length;
      if (bytes < 400_000) return chunk;
      bytes = 0;
      cut();
      return chunk.subarray(0, 100);
    };
    let next = 0n;
    for await (const batch of session.batches("SELECT id FROM range(200000)", [{ name: "n", type: types.BIGINT }]))
      for (const n of batch.data.children[0].values) if (n !== next++) expect.unreachable(`${n} is out of place`);
    expect(next).toBe(200_000n);
    expect(relay.connections()).toBeGreaterThan(3);
  });

  test("a write whose connection is cut runs once, or not at all if it did not arrive", async () => {
    const relay = await startRelay(target);
    const session = await open(relay.address);
    let sent = 0;
    relay.filters.up = (chunk) => {
      if (!chunk.includes("INSERT")) return chunk;
      sent++;
      // The server has it by the time of its first answer.
      relay.filters.down = (answer, cut) => {
        if (!/[\da-f]{8}-[\da-f]{4}-/.test(answer.toString("latin1"))) return answer;
        relay.filters.down = undefined;
        cut();
        return NOTHING;
      };
      return chunk;
    };
    await session.run(`INSERT INTO ${schema}.log VALUES (1)`);
    expect([sent, relay.connections()]).toEqual([1, 2]);

    relay.filters.up = (chunk, cut) => {
      if (!chunk.includes("INSERT")) return chunk;
      cut();
      return NOTHING;
    };
    const lost = session.run(`INSERT INTO ${schema}.log VALUES (2)`);
    await expect(lost).rejects.toMatchObject(withCode("spark-connection-lost", "did not reach the server"));
    expect(await onSpark(`SELECT n FROM ${schema}.log`)).toEqual([[1n]]);
  });

  test("a server that no longer has the session runs nothing in a new one", async () => {
    const relay = await startRelay(target);
    let name = "";
    relay.filters.up = (chunk) => {
      name ||= /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/.exec(chunk.toString("latin1"))?.[0] ?? "";
      return chunk;
    };
    const session = await open(relay.address);
    // After a restart, too, the server has never heard of the session's name.
    const unknown = randomUUID();
    relay.filters.up = (chunk) => Buffer.from(chunk.toString("latin1").replaceAll(name, unknown), "latin1");
    const writing = session.run(`CREATE VIEW ${schema}.never AS SELECT 1 AS n`);
    await expect(writing).rejects.toMatchObject(withCode("spark-connection-lost", "restarted"));
    expect(session.isOpen).toBe(false);
    await expect(session.run("SELECT 1")).rejects.toMatchObject(withCode("spark-connection-lost"));
    expect(await onSpark(`SHOW TABLES IN ${schema} LIKE 'never'`)).toEqual([]);
  });

  test("a server that goes away or falls silent is given up on, and a slow one is not", async () => {
    const [gone, silent] = [await startRelay(target), await startRelay(target)];
    const [first, second, slow] = await Promise.all(
      [gone.address, silent.address, {}].map((address) => open({ ...address, connectTimeoutSeconds: 3 })),
    );
    gone.filters.down = () => {
      gone.die();
      return NOTHING;
    };
    silent.filters.down = () => NOTHING;
    await Promise.all([
      expect(first.run("SELECT 1")).rejects.toMatchObject(withCode("spark-connection-lost", "ECONNREFUSED")),
      expect(second.run("SELECT 1")).rejects.toMatchObject(withCode("spark-connection-lost", "no answer in 9 seconds")),
      slow.run("SELECT reflect('java.lang.Thread', 'sleep', 10000L)"),
    ]);
  });

  test("a timeout stops the statement on the server, and the session goes on", async () => {
    const session = await open({ queryTimeoutSeconds: 3 });
    await expect(session.run(ENDLESS)).rejects.toMatchObject(withCode("spark-timeout"));
    expect(session.isOpen).toBe(true);
    await expectFreeCores();
  });

  test("Ctrl-C stops the command and its statement", async () => {
    const relay = await startRelay(target);
    const url = `sc://${relay.address.host}:${relay.address.port}/;user_id=etl`;
    const dir = tempProject({ "smelt.yml": `name: t\ntargets: {dev: {type: spark, connect_url: "${url}"}}` });
    const endless = "(SELECT max(n % 7) FROM range(1000000000000) AS r(n))";
    const { child, done } = await spawnIngot(dir, [
      "query",
      `${endless} UNION ALL ${endless.replace("7", "5")}`,
      "--json",
    ]);
    relay.filters.up = (chunk) => {
      if (chunk.includes("1000000000000")) setTimeout(() => child.kill("SIGINT"), 2000);
      return chunk;
    };
    expect((await done).json.diagnostics).toMatchObject([{ code: "cancelled" }]);
    await expectFreeCores();
  });

  test("TLS trusts only the named authority, for the named host", async () => {
    const folder = tempProject();
    const [key, ca] = [join(folder, "key.pem"), join(folder, "cert.pem")];
    const request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
    execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", ca], { stdio: "ignore" });
    const server = tls.createServer({ key: readFileSync(key), cert: readFileSync(ca), ALPNProtocols: ["h2"] });
    const { address } = await startRelay(target, server);
    await expect(open({ ...address, tls: {} })).rejects.toThrow("self-signed certificate");
    await expect(open({ ...address, host: "localhost", tls: { ca } })).rejects.toMatchObject(
      withCode("spark-unreachable"),
    );
    expect((await (await open({ ...address, tls: { ca } })).run("SELECT 1")).rows).toEqual([[1]]);
  });

  test("each protocol's port is no use to the other", async () => {
    const thrift = sparkTarget("thrift", { transport: "tcp" });
    await expect(open({ port: thrift.port })).rejects.toMatchObject(withCode("spark-unreachable"));
    await expect(open({ transport: "tcp" })).rejects.toMatchObject(withCode("spark-unreachable"));
  });
});
