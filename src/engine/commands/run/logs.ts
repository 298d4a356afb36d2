/** The end of a run: a log of changed rows stays only for readers that have yet to take it, and holds no erased row. */

import { logTable, recallLog, trim } from "../../../core/maintain/keys/log.js";
import type { Buildable } from "../../../core/maintain/maintainer.js";
import { followersOf } from "../../../core/maintain/table.js";
import type { ProjectNode } from "../../../core/model/project.js";
import { isKeptByKey } from "../../../core/model/strategy.js";
import type { Planner } from "../../../core/plan/plan.js";
import { writing } from "../../../core/plan/plan.js";
import { type TableName, tableKey } from "../../../core/relation.js";
import { wholeDigest } from "../../../core/state/content.js";
import { stateKey } from "../../../core/state/keys.js";
import type { Log } from "../../../core/state/table.js";
import type { Built } from "../../execute/build.js";
import type { Session } from "../../state/session.js";

type Settled = ReadonlyMap<ProjectNode, Pick<Built, "log" | "work">>;

/** The columns that the readers need which are behind it. Undefined if there is no such reader. */
async function neededOf(
  { ws, store }: Session,
  settled: Settled,
  { name }: ProjectNode,
  log: Log,
): Promise<string[] | undefined> {
  const readers = followersOf(ws.graph, ws.compiler.node, name).filter((reader) => !settled.has(reader));
  store.prefetch(readers.map(({ table }) => stateKey(table)));
  const records = await Promise.all(readers.map(({ table }) => store.recorded(table)));
  const needs = records.flatMap((record) => {
    const [version = "", columns] = [record?.whole?.inputs[name], record?.whole?.keyed?.needs[name]];
    return columns && version !== log.versions.at(-1) && log.versions.includes(version) ? [columns] : [];
  });
  return needs.length > 0 ? needs.flat() : undefined;
}

/** One that an earlier run left, if this run has not replaced its table. */
async function earlierLog(session: Session, settled: Settled, node: ProjectNode): Promise<Log | undefined> {
  const { store, options } = session;
  const { work } = settled.get(node) ?? {};
  const isAsItWas = work?.status !== "ran" || (work.deleted === 0 && work.inserted === 0);
  const state =
    isAsItWas && (await store.record(stateKey(node.table)))?.intact ? await store.recorded(node.table) : undefined;
  return (
    state &&
    recallLog({ state: store, flags: options, helpersOf: session.helpersOf }, node.table, wholeDigest(state.content))
  );
}

/** Gives the logs that it has seen to. */
export async function* settlingLogs(session: Session, settled: ReadonlyMap<Buildable, Built>): Planner<TableName[]> {
  const { ws } = session;
  const done: TableName[] = [];
  const isInReach = (node: ProjectNode): boolean => !ws.environment || ws.environment.members.has(node.name);
  for (const node of ws.project.nodes.filter((each) => isKeptByKey(each) && isInReach(each))) {
    const [table, own] = [logTable(node.table), (settled as Settled).get(node)];
    const isWanted = own || ws.graph.readersOf(node.name).length > 0;
    const wasThere =
      isWanted && (await session.helpersOf(node.table)).some((each) => tableKey(each) === tableKey(table));
    const log = own?.log ?? (wasThere ? await earlierLog(session, settled, node) : undefined);
    if (!log) continue;
    done.push(table);
    const needed = await neededOf(session, settled, node, log);
    if (needed && (log.isTrimmed || (yield* trim(node.table, log, needed)))) continue;
    yield [...writing([{ kind: "drop", table }]), { kind: "forget", key: stateKey(table) }];
  }
  return done;
}
