/** A table of another DuckDB file. The file is attached read-only for a visit, and its lock keeps writers out meanwhile. */
import { randomUUID } from "node:crypto";
import { existsSync, realpathSync, statSync } from "node:fs";
import { failure, hasCode, type IngotError, present } from "../../core/diagnostic.js";
import { noFingerprints } from "../../core/fingerprint.js";
import { quoteName, quoteTable, quoteText } from "../../core/quote.js";
import { type ForeignTable, foreignLabel, tableLabel } from "../../core/relation.js";
import { didYouMean } from "../../core/suggest.js";
import { type Field, sameName } from "../../core/types.js";
import { withCollations } from "../../dialects/duckdb/collations.js";
import type { OpenOptions } from "../backend.js";
import { whenFree } from "../embedded/database.js";
import { fingerprintSql } from "../embedded/fingerprint.js";
import { type Holder, holderIn } from "../embedded/holders.js";
import type { Session, Sessions } from "../embedded/session.js";
import { changedFile, stampOf } from "../files/listing.js";
import { perVisit, type Remote } from "../remote/remote.js";
import type { Origin } from "./origin.js";

interface Attached {
  readonly catalog: string;
  readonly stamp: string;
}

/** What is committed may be in the write-ahead log alone. */
const stampOfDatabase = (path: string): string =>
  [path, `${path}.wal`]
    .flatMap((file) => (existsSync(file) ? stampOf(statSync(file, { bigint: true })) : []))
    .join(" ");

const cannotOpen = (path: string, { message }: Error): IngotError =>
  failure({
    code: "cannot-open",
    message: `Cannot open ${path}: ${message}`,
    help: "Check that the connection's database is a DuckDB file that you may read.",
  });

async function attach(sessions: Sessions, path: string, options: OpenOptions): Promise<Attached> {
  const catalog = `_ingot_${randomUUID().replaceAll("-", "")}`;
  const statement = `ATTACH ${quoteText(path)} AS ${catalog} (TYPE duckdb, READ_ONLY)`;
  return whenFree(path, options, async (): Promise<Attached | Holder> => {
    const stamp = stampOfDatabase(path);
    try {
      await sessions.use((session) => session.run(statement));
    } catch (error) {
      if (hasCode(error, "cancelled")) throw error;
      return (await holderIn(String(error), path)) ?? Promise.reject(cannotOpen(path, error as Error));
    }
    options.remote.visit.endings.push(() => sessions.use((session) => session.run(`DETACH ${catalog}`)));
    // The lock does not stop a rename.
    if (stamp !== stampOfDatabase(path)) throw changedFile(path);
    return { catalog, stamp };
  });
}

/** What a view does not find in its own file, DuckDB looks for in the default database, which is the target's. */
async function bindAlone(session: Session, catalog: string, from: string): Promise<void> {
  const [[home] = []] = await session.texts("SELECT current_database()");
  await session.run(`USE ${catalog}`);
  await session.columns(`FROM ${from}`).finally(() => session.run(`USE ${quoteName(home ?? "")}`));
}

function fileOf(remote: Remote, connection: string): string {
  const path = present(remote.options.project.connections?.get(connection), "connection").address();
  if (existsSync(path)) return realpathSync(path);
  throw failure({
    code: "missing-source",
    message: `There is no file ${path}, the database of connection ${connection}.`,
    help: "Put the file there, or correct `database` in ingot.yml.",
  });
}

const tablesAndViews = `SELECT table_schema, table_name, table_type FROM information_schema.tables WHERE table_catalog = $1`;

/** For the DuckDB that these sessions are on. */
export function duckDbFiles(sessions: Sessions, options: OpenOptions): (foreign: ForeignTable) => Origin {
  const { remote } = options;
  const attachments = perVisit<Promise<Attached>>();

  return (foreign) => {
    const { connection, table } = foreign;

    async function open(session: Session): Promise<Attached & { readonly from: string; readonly isView: boolean }> {
      const path = fileOf(remote, connection);
      const attached = await attachments(remote, path, () => attach(sessions, path, options));
      const all = await session.texts(tablesAndViews, [attached.catalog]);
      const found = all.find(
        ([schema, name]) => sameName(schema ?? "", table.schema) && sameName(name ?? "", table.name),
      );
      if (found) return { ...attached, from: quoteTable({ ...table, ...attached }), isView: found[2] === "VIEW" };
      const names = all.map(([schema, name]) => `${schema}.${name}`);
      throw failure({
        code: "missing-source",
        message: `There is no table ${foreignLabel(foreign)}, in ${path}.`,
        help: `${didYouMean(tableLabel(table), names)}Create it, or correct the source's \`name\`.`,
      });
    }

    const rowsOf = async (session: Session, columns: readonly Field[]): Promise<string> =>
      `SELECT ${columns.map(({ name }) => quoteName(name)).join(", ")} FROM ${(await open(session)).from}`;

    return {
      async describe(session) {
        const { catalog, from, isView } = await open(session);
        if (isView) await sessions.use((own) => bindAlone(own, catalog, from));
        const sql = `FROM ${from}`;
        const ask = async (question: string) => (await session.texts(question))[0]?.[0];
        return { kind: "table", columns: await withCollations(sql, await session.columns(sql), ask) };
      },
      /** It is all one piece. A view may read anything, so it is hashed every time. */
      async pieces(session) {
        const { stamp, isView } = await open(session);
        return [{ id: "", stamp: isView ? randomUUID() : stamp }];
      },
      async fingerprintPieces(session, { columns, clock }) {
        const hashed = await fingerprintSql(session, await rowsOf(session, columns), columns, { clock });
        return new Map([["", hashed.get("") ?? noFingerprints]]);
      },
      sql: async (session, { columns }) => `(${await rowsOf(session, columns)})`,
    };
  };
}
