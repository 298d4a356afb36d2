// A proxy that counts the statements sent to Spark. It has a thread of its own, since measuring blocks the main one.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";

export async function countingProxy(serverPort) {
  const count = new Int32Array(new SharedArrayBuffer(4));
  const worker = new Worker(new URL(import.meta.url), { workerData: { serverPort, count } });
  const [port] = await once(worker, "message");
  return { port, take: () => Atomics.exchange(count, 0, 0), close: () => worker.terminate() };
}

if (!isMainThread) {
  const proxy = createServer({ noDelay: true }, (client) => {
    const server = connect({ port: workerData.serverPort, host: "127.0.0.1", noDelay: true });
    // A Thrift request names its method in its first bytes.
    client.on("data", (bytes) => bytes.includes("ExecuteStatement") && Atomics.add(workerData.count, 0, 1));
    client.on("error", () => server.destroy());
    server.on("error", () => client.destroy());
    client.pipe(server).pipe(client);
  });
  proxy.listen(0, "127.0.0.1", () => parentPort.postMessage(proxy.address().port));
}
