/** One connection to a Thrift server. The driver leaves a call pending when its server goes away, so each is raced. */
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { isIP, type Socket } from "node:net";
import hive from "hive-driver";
import type { SparkTarget } from "../../../core/model/target.js";

type Client = InstanceType<typeof hive.HiveClient>;
type Authentication = NonNullable<Parameters<Client["connect"]>[2]>;
export type Driver = InstanceType<typeof hive.HiveDriver>;

/** Bad, error and complete. The driver takes any other first byte for a refused login. */
const SASL_VERDICTS = [3, 4, 5];

/** The driver accepts any certificate unless it is told otherwise. */
const tlsOptions = ({ host, tls }: SparkTarget) => ({
  rejectUnauthorized: true,
  ...(isIP(host) ? {} : { servername: host }),
  ...(tls?.ca ? { ca: readFileSync(tls.ca) } : {}),
});

/** A server that checks no password still wants one. */
const login = ({ user, password, token }: SparkTarget) => ({
  username: user ?? (token ? "token" : "ingot"),
  password: token || password || "none",
});

export class Channel {
  private readonly client: Client = new hive.HiveClient(hive.thrift.TCLIService, hive.thrift.TCLIService_types);
  private readonly pending = new Set<(cause: unknown) => void>();
  private release = (): void => {};
  private cause: unknown;

  constructor(private readonly target: SparkTarget) {
    this.client.on("error", (cause) => this.close(cause));
    this.client.on("close", () => this.close(new Error("the server closed the connection")));
  }

  get isOpen(): boolean {
    return this.cause === undefined;
  }

  async connect(seconds: number): Promise<void> {
    await this.race(() => (this.target.transport === "http" ? this.overHttp() : this.overTcp()), seconds);
  }

  /** Rejects when the connection breaks or no answer comes in time. The channel is closed then. */
  call<T>(send: (driver: Driver) => Promise<T>, seconds: number): Promise<T> {
    return this.race(() => send(new hive.HiveDriver(hive.thrift.TCLIService_types, this.client.getClient())), seconds);
  }

  close(cause: unknown = new Error("the connection was closed")): void {
    this.cause ??= cause;
    for (const reject of this.pending) reject(this.cause);
    this.release();
  }

  private async race<T>(work: () => Promise<T>, seconds: number): Promise<T> {
    if (!this.isOpen) throw this.cause;
    let abandon = (_cause: unknown): void => {};
    const timer = setTimeout(() => this.close(new Error(`no answer in ${seconds} seconds`)), seconds * 1000);
    try {
      return await new Promise<T>((resolve, reject) => {
        abandon = reject;
        this.pending.add(reject);
        work().then(resolve, reject);
      });
    } catch (cause) {
      this.close(cause);
      throw cause;
    } finally {
      clearTimeout(timer);
      this.pending.delete(abandon);
    }
  }

  private overTcp(): Promise<unknown> {
    const { host, port, tls } = this.target;
    const plain = new hive.auth.PlainTcpAuthentication(login(this.target));
    // The driver shows its socket only to the authentication, and does not notice a hang-up during the handshake.
    const watched: Authentication = {
      authenticate: (transport) => {
        const handshake = plain.authenticate(transport);
        const socket: Socket = transport.getTransport();
        this.release = () => socket.destroy();
        socket.on("error", (cause) => this.close(cause));
        socket.on("close", () => this.close(new Error("the server closed the connection")));
        socket.prependOnceListener("data", ([status = 0]: Buffer) => {
          if (!SASL_VERDICTS.includes(status)) this.close(new Error("it answers in another protocol"));
        });
        return handshake;
      },
    };
    const options = tls ? { ssl: true, ...tlsOptions(this.target) } : {};
    return this.client.connect({ host, port, options }, new hive.connections.TcpConnection(), watched);
  }

  private overHttp(): Promise<unknown> {
    const { host, port, tls, token, httpPath = "cliservice" } = this.target;
    // A socket that idles long may be closed by the server just as it is used again.
    const agent = new (tls ? https : http).Agent({ keepAlive: true, timeout: 4000 });
    this.release = () => agent.destroy();
    const bearer: Authentication = {
      authenticate: async (transport) => {
        transport.setOptions("headers", { Authorization: `Bearer ${token}` });
        return transport;
      },
    };
    const options = {
      path: httpPath.startsWith("/") ? httpPath : `/${httpPath}`,
      https: tls !== undefined,
      nodeOptions: { agent, ...(tls && tlsOptions(this.target)) },
    };
    const authentication = token ? bearer : new hive.auth.PlainHttpAuthentication(login(this.target));
    return this.client.connect({ host, port, options }, new hive.connections.HttpConnection(), authentication);
  }
}
