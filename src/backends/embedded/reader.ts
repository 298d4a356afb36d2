import { noFingerprints } from "../../core/fingerprint.js";
import { outputsOf } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import { types } from "../../core/types.js";
import type { Reader } from "../backend.js";
import { fingerprintSql } from "./fingerprint.js";
import { castColumns } from "./positions.js";
import type { Session, Sessions } from "./session.js";
import { wireType } from "./wire.js";

/** A query as SQL that this session can run. */
export type Print = (query: Query, session: Session) => Promise<string>;

/** Running queries is the same wherever their tables are stored. */
export function queryReader(sessions: Sessions, print: Print): Omit<Reader, "describe"> {
  return {
    rows: (query) =>
      sessions.use(async (session) => {
        const columns = outputsOf(query);
        return {
          columns,
          rows: await session.texts(castColumns(await print(query, session), columns, () => types.VARCHAR)),
        };
      }),
    batches: (query) =>
      sessions.stream(async function* (session) {
        const columns = outputsOf(query);
        const { toBatches } = await import("./to-arrow.js");
        yield* toBatches(session.chunks(castColumns(await print(query, session), columns, wireType)), columns);
      }),
    fingerprint: (query, options = {}) =>
      sessions.use(async (session) => {
        const pieces = await fingerprintSql(session, await print(query, session), outputsOf(query), options);
        return pieces.get("") ?? noFingerprints;
      }),
  };
}
