/** Every statement of a hook, a script or a template passes here, so that the run knows what it may have changed. */

import { namesOf } from "../../compiler/names.js";
import { runStatements } from "../../compiler/verbatim.js";
import { failure, IngotError, wholeFile } from "../../core/diagnostic.js";
import { changedByHook } from "../../core/maintain/hooks.js";
import { findWhole } from "../../core/maintain/situation.js";
import { traitsOf } from "../../core/maintain/table.js";
import { abilitiesOf } from "../../core/model/abilities.js";
import type { ProjectNode } from "../../core/model/project.js";
import { hasTemplates } from "../../core/model/strategy.js";
import type { Step } from "../../core/plan/plan.js";
import { wholeDigest } from "../../core/state/content.js";
import { renderedKey, seedKey, stateKey } from "../../core/state/keys.js";
import { effectOf, writesFiles, writtenBy } from "../../core/syntax/effects.js";
import { significant } from "../../core/syntax/tokens.js";
import { splitTokens, type Token } from "../../core/token.js";
import { sameName } from "../../core/types.js";
import type { Session } from "../state/session.js";
import { StateStore } from "../state/store.js";
import type { Environment, Workspace } from "../workspace.js";
import type { Connection } from "./connection.js";

export const LEAVES_ENVIRONMENT = "leaves-environment";

const leaves = ({ name }: Environment, what: string): IngotError =>
  failure({
    code: LEAVES_ENVIRONMENT,
    message: `A hook or a script would write ${what}, which is outside environment ${name}.`,
    help: "Try this change on a second target, with --target.",
  });

/** Nothing that runs in an environment may write production's tables or files. */
function refuseToLeave({ project, environment }: Workspace, statement: readonly Token[]): void {
  if (!environment) return;
  if (writesFiles(statement)) throw leaves(environment, "a file");
  const path = writtenBy(statement);
  const schema = path && namesOf(project).table(path)?.schema;
  const isInside = project.nodes.some(({ usualTable, table }) => usualTable && sameName(table.schema, schema ?? ""));
  const opening = statement
    .slice(0, 5)
    .map(({ text }) => text)
    .join(" ");
  if (path && !isInside) throw leaves(environment, path.length > 1 ? path.join(".") : `what "${opening} ..." names`);
}

/** `author` stands for the work that sends the statements. Call `endScripts` when that has ended. */
export function watching(session: Session, connection: Connection, author: object): Connection {
  const [{ ws, scripts }, { commitNow }] = [session, connection];
  return {
    ...connection,
    async script(sql, hints) {
      const tokens = significant(await ws.frontEnd.tokenize(wholeFile("<statement>", sql)));
      for (const statement of splitTokens(tokens, ";")) {
        refuseToLeave(ws, statement);
        scripts.note(author, effectOf(statement));
      }
      return connection.script(sql, hints);
    },
    unwatched: connection,
    another: () => watching(session, connection.another(), author),
    ...(commitNow && {
      commitNow() {
        if (ws.environment) throw leaves(ws.environment, "whatever it likes");
        // Another process is about to get the target.
        scripts.note(author, { names: [], anywhere: true });
        return commitNow();
      },
    }),
  };
}

/** Its failure has a code of its own, so that no maintainer takes it for that of an increment and tries again. */
export async function runHook(
  ws: Workspace,
  connection: Connection,
  { sql, span }: Step & { readonly kind: "script" },
  hook: string,
): Promise<void> {
  try {
    await runStatements(ws, connection, sql);
  } catch (error) {
    if (!(error instanceof IngotError) || ws.signal?.aborted) throw error;
    if (!error.diagnostics.some(({ code }) => code === LEAVES_ENVIRONMENT)) {
      const message = `${hook} failed: ${error.message}`;
      throw failure({ code: "hook-failed", span, message, help: "Correct the hook, and run again." });
    }
    const message = `${hook} would write outside environment ${ws.environment?.name}, so it is left out.`;
    ws.warn({ code: LEAVES_ENVIRONMENT, span, message, help: "It runs when the environment is promoted." });
  }
}

/** The work of `author` is committed or undone. If it could write anywhere, nothing that was read of the target still holds. */
export function endScripts({ scripts, store, inputs }: Session, author: object): void {
  if (!scripts.end(author)) return;
  store.reread(() => true);
  inputs.forget();
}

/** The record by which the node can be fresh. */
function freshnessKey(node: ProjectNode): string | undefined {
  const key = traitsOf(node)?.recordKey;
  return key === stateKey || key === seedKey || key === renderedKey ? key(node.table) : undefined;
}

/** A record may be all that tells of history, so it is held against the rows, as after an edit by hand. */
async function reconciling({ ws, backend, scripts }: Session): Promise<void> {
  const state = new StateStore(backend, abilitiesOf(ws.project.target), true);
  for (const node of ws.project.nodes) {
    const { table } = node;
    if (!scripts.hasNamed(table) || freshnessKey(node) !== stateKey(table)) continue;
    const recorded = await state.recorded(table);
    const found = recorded?.kind === "table" ? await findWhole({ state }, table, recorded) : undefined;
    if (!recorded || !found || wholeDigest(found.content) === wholeDigest(recorded.content)) continue;
    await backend.transaction((transaction) => state.putTable(transaction, table, found));
    ws.warn(changedByHook(node));
  }
}

/** What a script has touched is made anew by the next run, as the other tool would, for the script to touch it again. */
export async function voiding(session: Session): Promise<void> {
  const { ws, backend, scripts } = session;
  if (!hasTemplates(ws.project)) return reconciling(session);
  const keys = ws.project.nodes.flatMap((node) => (scripts.hasNamed(node.table) && freshnessKey(node)) || []);
  const stored = keys.length > 0 ? [...(await backend.readState(keys)).keys()] : [];
  if (stored.length === 0) return;
  await backend.transaction(async (transaction) => {
    for (const key of stored) await transaction.putState(key, undefined);
  });
}
