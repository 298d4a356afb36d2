/** DuckDB locks its file for as long as it is open. This backend can close it for another process, and open it again. */
import type { Backend } from "../backend.js";

/** `first` is open, and `reopen` gives its like. Closing stores the seals, so what another process writes is seen. */
export function unlockable(first: Backend, reopen: () => Promise<Backend>): Backend {
  let [latest, open]: [Backend, Promise<Backend> | undefined] = [first, Promise.resolve(first)];
  let users = 0;
  /** Pending while the file is closing, or is another process's. */
  let away: Promise<unknown> | undefined;
  const idlers: (() => void)[] = [];

  function leave(): void {
    if (--users === 0) for (const wake of idlers.splice(0)) wake();
  }

  async function enter(): Promise<Backend> {
    while (away) await away;
    users++;
    open ??= reopen();
    try {
      latest = await open;
      return latest;
    } catch (error) {
      open = undefined;
      leave();
      throw error;
    }
  }

  async function use<T>(work: (backend: Backend) => Promise<T>): Promise<T> {
    const backend = await enter();
    try {
      return await work(backend);
    } finally {
      leave();
    }
  }

  async function close(): Promise<void> {
    const closing = open;
    open = undefined;
    await (await closing)?.close();
  }

  /** Waiting holds nobody back, since a transaction may need a second session before it can end. */
  async function closedFor<T>(work: () => Promise<T>): Promise<T> {
    while (away || users > 0) await (away ?? new Promise<void>((wake) => idlers.push(wake)));
    const done = close().then(work);
    const back = (): void => {
      away = undefined;
    };
    away = done.then(back, back);
    return done;
  }

  return {
    traits: first.traits,
    describe: (relation) => use((backend) => backend.describe(relation)),
    rows: (query) => use((backend) => backend.rows(query)),
    async *batches(query) {
      const backend = await enter();
      try {
        yield* backend.batches(query);
      } finally {
        leave();
      }
    },
    fingerprint: (query, options) => use((backend) => backend.fingerprint(query, options)),
    tables: (schema) => use((backend) => backend.tables(schema)),
    schemas: () => use((backend) => backend.schemas()),
    dropSchema: (schema) => use((backend) => backend.dropSchema(schema)),
    occupants: (tables) => use((backend) => backend.occupants(tables)),
    withPinnedInputs: (work) => latest.withPinnedInputs(work),
    pieces: (relation) => use((backend) => backend.pieces(relation)),
    fingerprintPieces: (relation, which) => use((backend) => backend.fingerprintPieces(relation, which)),
    readState: (keys) => use((backend) => backend.readState(keys)),
    transaction: (work) => use((backend) => backend.transaction(work)),
    statements: (write) => latest.statements(write),
    async unlocked(how, work) {
      if (how === "exclusive") return closedFor(work);
      if (!away && users === 0) await closedFor(async () => {});
      return work();
    },
    close,
  };
}
