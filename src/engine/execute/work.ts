/** What a model that does its own work is given of the run. */

import { runStatements } from "../../compiler/verbatim.js";
import type { RenderContext, WorkContext } from "../../core/model/body.js";
import type { Model } from "../../core/model/project.js";
import { quoteText } from "../../core/quote.js";
import type { Workspace } from "../workspace.js";
import type { Connection } from "./connection.js";

export function workContext(ws: Workspace, connection: Connection, model: Model, context: RenderContext): WorkContext {
  const { transcript } = connection;
  return {
    ...context,
    isDryRun: transcript !== undefined,
    signal: ws.signal,
    // A contract's checks come before anybody sees the rows.
    commit: model.contract ? undefined : connection.commitSoFar,
    async save(sql, path) {
      await runStatements(
        ws,
        connection.unwatched ?? connection,
        `COPY (${sql}\n) TO ${quoteText(path)} (FORMAT parquet)`,
      );
    },
    note: (line) =>
      transcript ? transcript.comment(line) : ws.emit({ kind: "note", message: `${model.name}: ${line}` }),
    async unlocked(how, work) {
      const { unlocked } = await ws.backend();
      await connection.commitNow?.();
      return unlocked ? unlocked(how, work) : work();
    },
  };
}
