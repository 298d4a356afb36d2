/** One Spark server for the whole test run. Tests find it through tests/support/spark.ts. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { GenericContainer, getContainerRuntimeClient, Wait } from "testcontainers";
import { deltaPackages, SPARK_VERSION, startLocalServer, submitArguments } from "../../scripts/spark-server.mjs";

async function inContainer() {
  const port = 10000;
  const conf = { "spark.jars.packages": deltaPackages.join(","), "spark.jars.ivy": "/tmp/ivy" };
  const container = await new GenericContainer(`apache/spark:${SPARK_VERSION}`)
    .withCommand(["/opt/spark/bin/spark-submit", ...submitArguments({ host: "0.0.0.0", port, folder: "/tmp", conf })])
    .withExposedPorts(port)
    .withWaitStrategy(Wait.forListeningPorts())
    .withStartupTimeout(300_000)
    .start();
  process.env.INGOT_TEST_SPARK_HOST = container.getHost();
  return { port: container.getMappedPort(port), stop: () => container.stop() };
}

async function asProcess() {
  const folder = mkdtempSync(join(tmpdir(), "ingot-spark-"));
  const server = await startLocalServer({ folder });
  return { port: server.port, stop: () => server.stop("SIGKILL").then(() => rmSync(folder, { recursive: true })) };
}

export default async function setup() {
  if (process.env.INGOT_TEST_SPARK_PORT) return undefined;
  const hasContainers =
    !process.env.INGOT_TEST_SPARK_LOCAL && (await getContainerRuntimeClient().catch(() => undefined));
  console.log(`Starting Spark ${SPARK_VERSION} ${hasContainers ? "in a container" : "as a local process"}.`);
  const { port, stop } = await (hasContainers ? inContainer() : asProcess());
  process.env.INGOT_TEST_SPARK_PORT = String(port);
  return async () => void (await stop());
}
