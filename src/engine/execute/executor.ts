/** Runs any Plan. All that a run sends to its target passes through here, and so does all that a dry run prints. */

import type { Transaction } from "../../backends/backend.js";
import { placedIn } from "../../backends/embedded/errors.js";
import { refuseUnreachable } from "../../backends/files/listing.js";
import { runStatements } from "../../compiler/verbatim.js";
import { present } from "../../core/diagnostic.js";
import { standIn } from "../../core/ir/clock.js";
import { scanBehind } from "../../core/ir/compose.js";
import type { Query } from "../../core/ir/nodes.js";
import { mapScans } from "../../core/ir/walk.js";
import type { Answer, Plan, Planner, Step } from "../../core/plan/plan.js";
import { commit, just, stagedTable } from "../../core/plan/plan.js";
import { mapQueries } from "../../core/plan/write.js";
import { tableKey } from "../../core/relation.js";
import type { Content } from "../../core/state/content.js";
import { contentOf, withRewritten } from "../../core/state/content.js";
import { writeDocument } from "../../core/state/document.js";
import { stateKey } from "../../core/state/keys.js";
import type { Window } from "../../core/time.js";
import { partitionsIn } from "../../core/time.js";
import type { Session } from "../state/session.js";
import { fingerprintTable } from "../state/store.js";
import type { Workspace } from "../workspace.js";
import type { Connection, Printed } from "./connection.js";
import { connect } from "./connection.js";
import { runHook } from "./scripts.js";

/** One commit. In a dry run that prints, it has its statements. */
export interface Commit extends Printed {
  /** The partitions that it completes. */
  readonly chunk?: readonly Window[] | undefined;
}

export const statementsOf = (commits: readonly Commit[] = []): string[] =>
  commits.flatMap(({ statements }) => statements);

/** Nothing is written in a dry run, so its fingerprints are numbers that no other rows have. */
let rehearsed = 0;

async function contentAfter(
  connection: Connection,
  { table, state, rewritten }: Step & { kind: "record" },
): Promise<Content> {
  const { content, clock } = state;
  if (!rewritten || rewritten.length === 0) return content;
  const madeUp = { rows: 1, hash: String(++rehearsed) };
  if (rewritten === "all")
    return connection.transcript
      ? { ...content, unplaced: madeUp }
      : contentOf(await fingerprintTable(connection, table, state), clock);
  const { grain } = present(clock, "clock");
  const written = connection.transcript
    ? new Map(rewritten.flatMap((window) => partitionsIn(window, grain)).map((start) => [start, madeUp]))
    : (await fingerprintTable(connection, table, state, rewritten)).partitions;
  return withRewritten(content, grain, rewritten, written);
}

export class Executor {
  readonly commits: Commit[] = [];
  /** By `tableKey` of `stagedTable`. */
  private readonly staged = new Map<string, Query>();

  /** `model` is whose progress it reports. */
  constructor(
    private readonly session: Pick<Session, "ws"> & Partial<Pick<Session, "store">>,
    private readonly connection: Connection,
    private readonly model = "",
  ) {}

  /** Asks for one Plan after another. What a failure finds uncommitted is rolled back. */
  async run<Result>(planner: Planner<Result>): Promise<Result> {
    try {
      let next = await planner.next();
      while (!next.done) next = await planner.next(await this.runPlan(next.value));
      return next.value;
    } catch (error) {
      await this.connection.rollBack();
      throw error;
    }
  }

  /** The query, with the rows that were staged for it. */
  resolved(query: Query): Query {
    if (this.staged.size === 0) return query;
    return mapScans(query, (scan) => {
      const rows = scan.relation.kind === "table" ? this.staged.get(tableKey(scan.relation)) : undefined;
      const behind = rows && scanBehind(rows);
      if (behind?.columns.every(({ name }, at) => name === scan.columns[at]?.name))
        return { ...scan, relation: behind.relation };
      return rows ? standIn(scan, rows) : scan;
    });
  }

  private async runPlan(plan: Plan): Promise<Answer> {
    const answer: Answer = {};
    for (const step of plan) {
      this.session.ws.signal?.throwIfAborted();
      const found = await this.take(step).catch((error: unknown) =>
        Promise.reject(step.span ? placedIn(step.span, error) : error),
      );
      Object.assign(answer, found);
    }
    return answer;
  }

  private async take(step: Step): Promise<Answer | undefined> {
    const { connection, model } = this;
    const { transcript } = connection;
    const { ws, store } = this.session;
    switch (step.kind) {
      case "stage": {
        const { name, query, local } = step;
        const rows = await (local ? connection.upload(query, name) : connection.stage(this.resolved(query), name));
        return void this.staged.set(tableKey(stagedTable(name)), rows);
      }
      case "write":
        return void (await connection.write(mapQueries(step.write, (query) => this.resolved(query))));
      case "script":
        if (step.hook !== undefined) return void (await runHook(ws, connection, step, step.hook));
        // One that has a place is a model's own SQL.
        if (step.span) refuseUnreachable(ws.project.root, step.sql);
        await runStatements(ws, connection, step.sql);
        return void (step.stands && (await connection.commitSoFar()));
      case "check":
        if (transcript) return void transcript.comment(`A run checks that ${step.says}`);
        return { rows: await connection.rows(this.resolved(step.query)) };
      case "read":
        return this.ask(step.query, async (query) => ({ rows: await connection.rows(query) }));
      case "measure":
        return this.ask(step.query, async (query) => ({ fingerprints: await connection.fingerprint(query, step) }));
      case "record": {
        const state = { ...step.state, content: await contentAfter(connection, step) };
        if (transcript) store?.presume(stateKey(step.table), writeDocument({}), state);
        else await present(store, "store").putTable(connection, step.table, state);
        return { state, isRehearsed: transcript !== undefined };
      }
      case "remember":
        if (transcript || step.isForReaders) store?.presume(step.key, step.document);
        if (transcript) return undefined;
        return void (await connection.putState(step.key, { document: step.document, table: step.table }));
      case "forget":
        if (transcript) return void store?.presume(step.key, undefined);
        return void (await present(store, "store").put(connection, step.key, undefined));
      case "commit":
        await connection.commit();
        this.staged.clear();
        return void this.commits.push({ statements: [], comments: [], ...transcript?.take(), chunk: step.chunk });
      case "progress":
        return void (
          transcript ?? ws.emit({ kind: "chunk", model, index: step.index, count: step.count, windows: step.windows })
        );
      case "note":
        return void ws.emit(step);
      case "warn":
        return void ws.warn(step.warning);
      case "comment":
        return void transcript?.comment(step.text);
    }
  }

  private ask(query: Query, question: (query: Query) => Promise<Answer>): Promise<Answer | undefined> {
    const { transcript } = this.connection;
    return transcript ? transcript.ask(this.resolved(query), question) : question(this.resolved(query));
  }
}

/** Runs a Plan that is known whole, as one transaction. */
export async function execute(
  session: Session,
  plan: Plan,
  connection = connect(session.ws, session.backend),
): Promise<readonly Commit[]> {
  const executor = new Executor(session, connection);
  await executor.run(just([...plan, commit]));
  return executor.commits;
}

/** In a transaction that its caller will end. */
export const executorIn = (ws: Workspace, transaction: Transaction): Executor =>
  new Executor({ ws }, connect(ws, { ...transaction, transaction: (work) => work(transaction) }));
