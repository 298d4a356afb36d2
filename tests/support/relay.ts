import { once } from "node:events";
import net, { type AddressInfo } from "node:net";
import { onTestFinished } from "vitest";

/** Gives the bytes to pass on, or holds them and all that follows until it does. It may call `cut`, which drops the connection once they are through. */
export type Filter = (chunk: Buffer, cut: () => void) => Buffer | Promise<Buffer>;

/** A network between a client and a server that a test can break. It goes on taking new connections. */
export async function startRelay(upstream: { host: string; port: number }, server: net.Server = net.createServer()) {
  const sockets = new Set<net.Socket>();
  const filters: { up?: Filter; down?: Filter } = {};
  let connections = 0;

  server.on("setSecureContext" in server ? "secureConnection" : "connection", (client: net.Socket) => {
    const remote = net.connect({ ...upstream, noDelay: true });
    connections++;
    for (const [from, to, way] of [
      [client.setNoDelay(), remote, "up"],
      [remote, client, "down"],
    ] as const) {
      sockets.add(from);
      from.on("error", () => {}).on("close", () => to.destroySoon());
      from.on("data", (chunk: Buffer) => {
        const passed = filters[way]?.(chunk, () => from.destroy()) ?? chunk;
        if (!(passed instanceof Promise)) return void to.write(passed);
        from.pause();
        passed.then((bytes) => to.write(bytes, () => from.resume()));
      });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  function die(): void {
    server.close();
    for (const socket of sockets) socket.destroy();
  }
  onTestFinished(die);
  const address = { host: "127.0.0.1", port: (server.address() as AddressInfo).port };
  return { address, filters, die, connections: () => connections };
}
