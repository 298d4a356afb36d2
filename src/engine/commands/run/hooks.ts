/** The statements that another tool's project runs before and after its models. Each is committed by itself. */

import { hasCode } from "../../../core/diagnostic.js";
import type { Ending } from "../../../core/model/artifacts.js";
import type { RenderContext } from "../../../core/model/body.js";
import { scripts } from "../../../core/plan/plan.js";
import type { Connection } from "../../execute/connection.js";
import type { Commit } from "../../execute/executor.js";
import { execute } from "../../execute/executor.js";
import { endScripts, LEAVES_ENVIRONMENT, watching } from "../../execute/scripts.js";
import { renderContextOn } from "../../execute/templates.js";
import type { Session } from "../../state/session.js";

function committingEach(session: Session, connection: Connection): RenderContext {
  const context = renderContextOn(session.ws, connection);
  if (connection.transcript) return context;
  async function query(sql: string): ReturnType<RenderContext["query"]> {
    try {
      const result = await context.query(sql);
      await connection.commit();
      return result;
    } finally {
      await connection.rollBack();
    }
  }
  return { ...context, query };
}

export async function projectHooks(
  session: Session,
  given: Connection,
  when: "start" | "end",
  nodes: readonly Ending[],
): Promise<readonly Commit[]> {
  const { ws } = session;
  if (!ws.project.hooks) return [];
  const connection = watching(session, given, given);
  /** An environment does without a hook that would write production. */
  function leftOut(error: unknown): [] {
    if (!hasCode(error, LEAVES_ENVIRONMENT)) throw error;
    for (const each of error.diagnostics) ws.warn({ ...each, message: `${each.message} It is left out.` });
    return [];
  }
  try {
    const statements = await ws.project.hooks(when, committingEach(session, connection), nodes).catch(leftOut);
    const commits: Commit[] = [];
    for (const step of scripts(statements))
      commits.push(...(await execute(session, [step], connection).catch(leftOut)));
    // A dry run has yet to print what the templates ran, if no statement followed that.
    return [...commits, ...(await execute(session, [], connection))];
  } finally {
    endScripts(session, given);
  }
}
