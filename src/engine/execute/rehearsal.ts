/** A dry run: the same Plans, on connections that note each statement in place of sending it. */

import { type Backend, NO_ROWS } from "../../backends/backend.js";
import { hasCode, IngotError } from "../../core/diagnostic.js";
import { ancestors } from "../../core/graph.js";
import { outputsOf, scan, selectAll } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import { valuesOf } from "../../core/ir/values.js";
import { scansOf } from "../../core/ir/walk.js";
import { hasTemplates } from "../../core/model/strategy.js";
import type { Write } from "../../core/plan/write.js";
import type { TableName } from "../../core/relation.js";
import type { Field } from "../../core/types.js";
import type { Workspace } from "../workspace.js";
import type { Connection, Transcript } from "./connection.js";
import { connect } from "./connection.js";
import { Draft } from "./draft.js";
import { asTransaction, spell, stagingTable } from "./spelling.js";

export class Rehearsal {
  /** Reads the target, and holds the staged rows. */
  private readonly scratch: Connection;
  private readonly draft: Draft;
  private staged = 0;
  /** The nodes that have a hook or a script, whose effect is not rehearsed. */
  private readonly scripted = new Set<string>();

  /** With `prints`, the rows that a Plan depends on are computed, so that its statements are the run's. */
  constructor(
    private readonly ws: Workspace,
    private readonly backend: Backend,
    readonly prints: boolean,
  ) {
    this.scratch = connect(ws, backend);
    this.draft = new Draft(ws, this.scratch);
  }

  close(): Promise<void> {
    return this.scratch.rollBack();
  }

  /** For the node of this name, if any. */
  connect(node?: string): Connection {
    const { ws, backend, draft, scratch, prints } = this;
    const [statements, comments, temporary]: [string[], string[], TableName[]] = [[], [], []];
    const rehearsal = this;
    let isPartial = false;

    async function note(write: Write): Promise<void> {
      if (prints) statements.push(...(await spell(backend, write, draft.has(write.table))));
    }

    function stagedAs(name: string, columns: readonly Field[]): readonly [TableName, Query] {
      const table = stagingTable(ws.project.target, `${name}_${++rehearsal.staged}`);
      temporary.push(table);
      return [table, selectAll(scan(table, columns))];
    }

    const transcript: Transcript = {
      comment: (text) => void (prints && !comments.includes(text) && comments.push(text)),
      async ask(query, question) {
        const answer = await rehearsal.ask(query, question);
        isPartial ||= answer === undefined || rehearsal.restsOnScript(query);
        return answer;
      },
      take: () => ({ statements: asTransaction(backend, statements.splice(0)), comments: comments.splice(0) }),
      get isPartial() {
        return isPartial;
      },
    };
    return {
      transcript,
      // Another tool's SQL is bound by the target, to the tables that it has.
      describe: (relation) =>
        prints || !hasTemplates(ws.project) ? draft.describe(relation) : backend.describe(relation),
      over: (query) => draft.over(query),
      rows: async (query) => (await transcript.ask(query, scratch.rows)) ?? scratch.rows(query),
      fingerprint: async (query, options) => scratch.fingerprint(query, options),
      async write(write) {
        await note(write);
        draft.write(write);
      },
      async stage(query, name) {
        const [table, rows] = stagedAs(name, outputsOf(query));
        await this.write({ kind: "replace-table", table, query });
        return rows;
      },
      async upload(query, name) {
        const [table, rows] = stagedAs(name, outputsOf(query));
        const local = prints ? await (await ws.local()).rows(query) : undefined;
        if (local) await note({ kind: "replace-table", table, query: valuesOf(local.columns, local.rows) });
        draft.provide(table, outputsOf(query), () => scratch.upload(query, name));
        return rows;
      },
      async script(sql) {
        if (prints) statements.push(sql);
        if (node !== undefined) rehearsal.scripted.add(node);
        return { columns: [], rows: [] };
      },
      putState: async () => {},
      commitSoFar: async () => void (prints && backend.traits.transactional && statements.push("COMMIT", "BEGIN")),
      async commit() {
        for (const table of temporary.splice(0)) await note({ kind: "drop", table });
      },
      rollBack: async () => {},
      another: () => rehearsal.connect(),
    };
  }

  /** Whether a hook or a script that the run would have run first may change what this node reads. */
  followsScript(name: string): boolean {
    return this.scripted.size > 0 && [...ancestors(this.ws.graph, [name])].some((each) => this.scripted.has(each));
  }

  private restsOnScript(query: Query): boolean {
    return scansOf(query).some(({ input }) => this.ws.compiler.find(input) && this.followsScript(input));
  }

  private async ask<T>(query: Query, question: (query: Query) => Promise<T>): Promise<T | undefined> {
    const { ws, draft, backend } = this;
    const nodes = scansOf(query).flatMap(({ input }) => ws.compiler.find(input) ?? []);
    // The target's own views and macros read the tables as they are.
    const isHidden = nodes.some(({ name }) =>
      ws.compiler.hiddenInputs.get(name)?.some((input) => ws.compiler.unbuilt.has(input)),
    );
    const isDrafted = draft.touches(query);
    if (isHidden || (isDrafted && !this.prints)) return undefined;
    try {
      return await question(isDrafted ? await draft.over(query) : query);
    } catch (error) {
      if (!(error instanceof IngotError) || ws.signal?.aborted) throw error;
      if (isDrafted || hasCode(error, NO_ROWS)) return undefined;
      for (const { kind, table } of nodes) if (kind !== "source" && !(await backend.describe(table))) return undefined;
      throw error;
    }
  }
}
