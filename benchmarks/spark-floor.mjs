// Sends statements to Spark through the bare driver. Usage: spark-floor.mjs PORT STATEMENT...
import hive from "hive-driver";

const [port, ...statements] = process.argv.slice(2);
const { TCLIService, TCLIService_types: types } = hive.thrift;
const client = await new hive.HiveClient(TCLIService, types).connect(
  { host: "127.0.0.1", port: Number(port) },
  new hive.connections.TcpConnection(),
  new hive.auth.PlainTcpAuthentication({ username: "bench", password: "bench" }),
);
const session = await client.openSession({ client_protocol: types.TProtocolVersion.HIVE_CLI_SERVICE_PROTOCOL_V10 });
for (const statement of statements) await (await session.executeStatement(statement, { runAsync: false })).close();
await session.close();
client.close();
