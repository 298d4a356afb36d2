/** A server of the test's own, to kill. It speaks HTTP, which the shared one cannot do besides TCP. */
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startLocalServer } from "../../scripts/spark-server.mjs";
import { ingotOk, spawnIngot, tempProject, writeFiles } from "../support/cli.js";
import { startProxy } from "../support/proxy.js";
import { onSpark, sparkSeesFiles } from "../support/spark.js";

const model = (sql: string) => ({ "models/kept.sql": `---\nmaterialization: table\n---\n${sql}` });

test.runIf(sparkSeesFiles)("a server killed during a write ends the run, and the table is as it was", async () => {
  const folder = tempProject();
  const server = await startLocalServer({ folder, hiveconf: { "hive.server2.transport.mode": "http" } });
  onTestFinished(() => server.stop("SIGKILL"));
  const proxy = await startProxy(server);
  onTestFinished(proxy.die);
  const target = `{type: spark, transport: http, host: ${server.host}, port: ${proxy.address.port}, connect_timeout: 90}`;
  const dir = tempProject({ "ingot.yml": `name: t\ntargets: {cluster: ${target}}`, ...model("SELECT 1 AS n") });
  await ingotOk(dir, "run");

  writeFiles(dir, model("SELECT max(n % 7)::INTEGER AS n FROM range(1000000000000) AS r(n)"));
  proxy.take();
  const { done } = await spawnIngot(dir, ["run", "--json"]);
  await proxy.sees("CREATE OR REPLACE TABLE");
  proxy.take();
  await proxy.sees("GetOperationStatus");
  await server.stop("SIGKILL");

  const { code, json } = await done;
  expect([code, json.diagnostics]).toMatchObject([1, [{ code: "spark-connection-lost", model: "kept" }]]);
  expect(await onSpark(`SELECT n FROM delta.\`${join(folder, "warehouse/kept")}\``)).toEqual([[1]]);
});
