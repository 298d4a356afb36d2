/** Servers that are absent, silent or not what the target says. None of these needs Java. */
import { once } from "node:events";
import http from "node:http";
import http2 from "node:http2";
import net, { type AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, expect, test } from "vitest";
import { sparkMessage } from "../../src/backends/spark/errors.js";
import { openSession } from "../../src/backends/spark/transports.js";
import type { SparkTarget } from "../../src/core/model/target.js";
import { splitScript } from "../../src/dialects/spark/split-script.js";
import { openTarget, sparkTarget } from "../support/spark.js";

const servers: net.Server[] = [];
afterEach(() => {
  for (const server of servers.splice(0)) server.close();
});

async function portOf(server: net.Server) {
  servers.push(server);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

const tcp = (onConnection: (socket: net.Socket) => void) =>
  portOf(net.createServer((socket) => onConnection(socket.on("error", () => {}).resume())));

async function failureOf(port: number, overrides: Partial<SparkTarget> = {}, signal?: AbortSignal) {
  const target = sparkTarget("none", {
    transport: "tcp",
    host: "127.0.0.1",
    port,
    connectTimeoutSeconds: 0.3,
    ...overrides,
  });
  const error = await openTarget(target, { signal }).then(
    () => expect.unreachable(),
    (thrown) => thrown,
  );
  expect(error.diagnostics).toHaveLength(1);
  return error.diagnostics[0];
}

const ways = (["tcp", "http", "connect"] as const).flatMap((transport) => [{ transport }, { transport, tls: {} }]);

test.each(ways)("no server, a silent one and one that hangs up are unreachable: %j", async (way) => {
  const closed = await tcp(() => {});
  await once(servers[0].close(), "close");
  for (const port of [closed, await tcp(() => {}), await tcp((socket) => socket.end())]) {
    expect(await failureOf(port, way)).toMatchObject({
      code: "spark-unreachable",
      message: expect.stringContaining(`:${port}`),
    });
  }
});

test("a web server is not taken for Spark", async () => {
  const port = await portOf(http.createServer((_, response) => response.end("<html>hello</html>")));
  expect((await failureOf(port)).code).toBe("spark-unreachable");
  expect((await failureOf(port, { transport: "http" })).code).toBe("spark-unreachable");
  for (const transport of ["tcp", "connect"] as const)
    expect((await failureOf(port, { transport, tls: {}, connectTimeoutSeconds: 30 })).message).toContain("without TLS");
  expect((await failureOf(port, { transport: "connect" })).help).toContain("a Spark Connect server");
});

/** A gRPC server that gives every call this status, and an empty answer if it is 0. */
const answering = (status: number, message = "", seen: http2.IncomingHttpHeaders[] = []) =>
  portOf(
    http2.createServer((request, response) => {
      seen.push(request.headers);
      response.addTrailers({ "grpc-status": status, "grpc-message": message });
      response.writeHead(200, { "content-type": "application/grpc" }).end(Buffer.alloc(status === 0 ? 5 : 0));
    }),
  );

const overConnect = { transport: "connect", connectTimeoutSeconds: 30 } as const;

test("over Spark Connect a token and headers are sent, and a refusal does not show the token", async () => {
  const seen: http2.IncomingHttpHeaders[] = [];
  const port = await answering(16, "no such token: t0ken", seen);
  const { code, message } = await failureOf(port, { ...overConnect, token: "t0ken", headers: { "x-cluster": "a" } });
  expect([code, message]).toEqual(["spark-login", expect.stringContaining("no such token: ***.")]);
  expect(seen).toMatchObject([{ authorization: "Bearer t0ken", "x-cluster": "a" }]);
});

test("another gRPC service is not taken for Spark, nor a Spark that does not name its sessions", async () => {
  expect((await failureOf(await answering(12), overConnect)).message).toContain("another protocol");
  expect((await failureOf(await answering(0), overConnect)).message).toContain("older than Spark 4.0");
});

/** Runs a statement through a gateway that opened the session. `statusOf` gives the HTTP status of each later call. */
async function throughGateway(statusOf: (method: string) => Promise<number>) {
  // A gRPC frame with an answer to Config that names the session "x".
  const named = Buffer.from([0, 0, 0, 0, 3, 0x22, 1, 0x78]);
  let calls = 0;
  const port = await portOf(
    http2.createServer(async ({ url }, response) => {
      const status = calls++ === 0 ? 200 : await statusOf(url.slice(url.lastIndexOf("/") + 1));
      if (status !== 200) return void response.writeHead(status).end();
      response.addTrailers({ "grpc-status": 0 });
      response.writeHead(200, { "content-type": "application/grpc" }).end(named);
    }),
  );
  const target = sparkTarget("none", { transport: "connect", host: "127.0.0.1", port, connectTimeoutSeconds: 2 });
  const session = await openSession(target, {});
  return session.run("MERGE").catch((error) => error.diagnostics[0]);
}

test.for([401, 404, 500])("a gateway's %i does not say that a statement has ended", async (status) => {
  expect((await throughGateway(async () => status)).code).toBe("spark-connection-lost");
});

test("a gateway that is slow to say that the server is gone is given up on", async () => {
  expect((await throughGateway(() => sleep(1100, 503))).code).toBe("spark-connection-lost");
});

test("one that only cuts quiet streams is not", async () => {
  let streams = 0;
  const statusOf = async (method: string) => (method === "Config" ? 200 : ++streams < 5 ? sleep(1100, 503) : 404);
  expect((await throughGateway(statusOf)).message).toContain("404");
});

test("a refused login does not show the password", async () => {
  const reason = Buffer.from("bad password s3cret");
  const port = await tcp((socket) => socket.write(Buffer.concat([Buffer.from([3, 0, 0, 0, reason.length]), reason])));
  const { code, message } = await failureOf(port, { user: "u", password: "s3cret", connectTimeoutSeconds: 30 });
  expect([code, message.includes("bad password ***")]).toEqual(["spark-login", true]);
});

test("over HTTP a token is a bearer token, and a password is basic", async () => {
  const seen: unknown[] = [];
  const port = await portOf(
    http.createServer((request, response) => {
      seen.push([request.url, request.headers.authorization]);
      response.writeHead(401).end();
    }),
  );
  const way = { transport: "http", connectTimeoutSeconds: 30 } as const;
  expect((await failureOf(port, { ...way, token: "t0ken", httpPath: "sql/x" })).code).toBe("spark-login");
  expect((await failureOf(port, { ...way, user: "u", password: "p" })).code).toBe("spark-login");
  expect(seen).toEqual([
    ["/sql/x", "Bearer t0ken"],
    ["/cliservice", "Basic dTpw"],
  ]);
});

test.each(["tcp", "connect"] as const)("a cancel ends the wait for a connection over %s", async (transport) => {
  const cancel = new AbortController();
  const port = await tcp(() => cancel.abort());
  expect((await failureOf(port, { transport, connectTimeoutSeconds: 600 }, cancel.signal)).code).toBe("cancelled");
});

test.each([
  [
    "org.apache.hive.service.cli.HiveSQLException: Error running query: [CAST_OVERFLOW] org.apache.spark.SparkArithmeticException: [CAST_OVERFLOW] Too\n big. SQLSTATE: 22003\n\tat a.B(C.java)",
    "[CAST_OVERFLOW] Too big.",
  ],
  [
    "org.apache.hive.service.cli.HiveSQLException: Error running query: java.io.IOException: No space\n\tat a.B",
    "No space",
  ],
  [
    "org.apache.spark.SparkException: [TASK_WRITE_FAILED] Task failed.\n\tat a.B\nCaused by: java.lang.RuntimeException: no date\n\tat a.C",
    "no date",
  ],
  [
    "org.apache.spark.SparkException: Job aborted due to stage failure: Lost task 0.0 (TID 7) (host executor driver): java.lang.RuntimeException: no date\n\tat a.C",
    "no date",
  ],
])("a Java stack becomes one line", (report, message) => expect(sparkMessage(report)).toBe(message));

test("a script is split where Spark would end a statement", () => {
  const script = "-- a;\nSELECT 'a\\';', `b;` /* /* ; */ ; */; ;\nSELECT r'\\'; /* end; */";
  expect(splitScript(script)).toEqual(["SELECT 'a\\';', `b;` /* /* ; */ ; */", "SELECT r'\\'"]);
  expect(splitScript("SELECT 1; BEGIN SELECT 2; END")).toEqual(["SELECT 1", "BEGIN SELECT 2; END"]);
});
