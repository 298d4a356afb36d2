// npm run spark -- [--port 10000] [--dir .ingot/spark]
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { startLocalServer } from "./spark-server.mjs";

try {
  const { values } = parseArgs({
    options: { port: { type: "string", default: "10000" }, dir: { type: "string", default: ".ingot/spark" } },
  });
  // Without a handler, a signal would end this process and leave the server running.
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(0));
  const folder = resolve(values.dir);
  // Hive's catalog keeps the names of tables from one start to the next.
  const conf = { "spark.sql.catalogImplementation": "hive" };
  const { host, port, logFile, exited } = await startLocalServer({ port: Number(values.port), folder, conf });
  console.log(`Spark is ready, with its tables in ${folder}. Press Ctrl-C to stop it.

targets:
  spark: {type: spark, host: ${host}, port: ${port}, schema: analytics}`);
  await exited;
  throw new Error(`Spark stopped. See ${logFile}.`);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
