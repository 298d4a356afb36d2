/** A connection that takes a URL as psql does, and that is given up when the network has gone silent. */
import type { Socket } from "node:net";
import pg from "pg";

const CONNECT_MILLISECONDS = 15_000;
const SILENCE_MILLISECONDS = 20_000;

/** The URLs to try in turn. `pg` has other meanings for `sslmode` than libpq, and never falls back from TLS. */
function waysTo(url: string): string[] {
  const [address, query] = url.split(/\?(.*)/s);
  const given = new URLSearchParams(query);
  const mode = given.get("sslmode") ?? process.env.PGSSLMODE ?? "prefer";
  if (given.has("ssl") || mode === "no-verify") return [url];
  const others = (query ?? "").split("&").filter((each) => each && !each.startsWith("sslmode="));
  return (/^(allow|prefer)$/.test(mode) ? ["prefer", "disable"] : [mode]).map(
    (each) => `${address}?${[...others, `sslmode=${each}`, "uselibpqcompat=true"].join("&")}`,
  );
}

/** The server rolls back what is open. */
export function hangUp(client: pg.Client | undefined): void {
  client?.end().catch(() => undefined);
  client?.connection.stream.destroy();
}

/** `onTry` gets each client before it connects, so that it can be hung up. */
export async function connect(url: string, onTry: (client: pg.Client) => void): Promise<pg.Client> {
  const [first = url, plain] = waysTo(url);
  const client = new pg.Client({
    connectionString: first,
    fallback_application_name: "ingot",
    connectionTimeoutMillis: CONNECT_MILLISECONDS,
    keepAlive: true,
    keepAliveInitialDelayMillis: CONNECT_MILLISECONDS,
  });
  // A connection that breaks between statements fails the next one.
  onTry(client.on("error", () => {}));
  try {
    await client.connect();
    return client;
  } catch (error) {
    hangUp(client);
    if (plain && /does not support SSL/.test((error as Error).message)) return connect(plain, onTry);
    throw error;
  }
}

/** Names the server's process in `pg_stat_activity`, also behind a pooler and among replicas. */
const PROCESS = "pid || ' ' || extract(epoch FROM backend_start)::bigint";

/** The rows of a statement that takes the server no time, and so may have a deadline. */
export async function promptly<Row extends pg.QueryResultRow>(
  client: pg.Client,
  text: string,
  values?: unknown[],
): Promise<Row[]> {
  const asked = { text, values, query_timeout: SILENCE_MILLISECONDS };
  return (await client.query<Row>(asked)).rows;
}

export async function processOf(client: pg.Client): Promise<string | undefined> {
  const sql = `SELECT ${PROCESS} AS id FROM pg_stat_activity WHERE pid = pg_backend_pid()`;
  return (await promptly<{ id: string }>(client, sql))[0]?.id;
}

/** By a second connection. A server that refuses one, or keeps it waiting, may still be at work. */
async function isStuck(url: string, id: string | undefined): Promise<boolean> {
  let other: pg.Client | undefined;
  try {
    const client = await connect(url, (tried) => (other = tried));
    const sql = `SELECT FROM pg_stat_activity WHERE ${PROCESS} = $1 AND wait_event_type = 'Client'`;
    return (await promptly(client, sql, [id]).catch(() => [])).length > 0;
  } catch (error) {
    return !(error instanceof pg.DatabaseError);
  } finally {
    hangUp(other);
  }
}

/**
 * A scan may be silent for hours, and so is a proxy that has stalled, which TCP's keepalive does not notice. So the
 * server is asked what it is doing, and the connection is cut if both ends wait. Gives the function that stops this.
 */
export function watchSilence(client: pg.Client, url: string, id: string | undefined): () => void {
  const socket = client.connection.stream as Socket;
  let [heard, isWatched] = [socket.bytesRead, true];
  const timer = setTimeout(async () => {
    const isStalled = heard === socket.bytesRead && (await isStuck(url, id)) && heard === socket.bytesRead;
    if (!isWatched) return;
    heard = socket.bytesRead;
    if (isStalled) socket.destroy(new Error("the connection has gone silent"));
    else timer.refresh();
  }, SILENCE_MILLISECONDS);
  return () => {
    isWatched = false;
    clearTimeout(timer);
  };
}
