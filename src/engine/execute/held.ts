/** A connection whose writes nobody else sees until it is told to publish them. Plans run on it as on any other. */

import type { Session } from "../state/session.js";
import type { Workspace } from "../workspace.js";
import type { Connection } from "./connection.js";
import { connect } from "./connection.js";
import { Draft } from "./draft.js";

export interface Held extends Connection {
  publish(): Promise<void>;
}

/** Where each write commits alone, the rows wait in staged tables, and the writes are made from those in the end. */
function drafting(ws: Workspace, target: Connection): Held {
  const draft = new Draft(ws, target);
  const waiting: (() => Promise<unknown>)[] = [];
  return {
    ...target,
    describe: (relation) => draft.describe(relation),
    over: (query) => draft.over(query),
    rows: async (query) => target.rows(await draft.over(query)),
    fingerprint: async (query, options) => target.fingerprint(await draft.over(query), options),
    stage: async (query, name) => target.stage(await draft.over(query), name),
    async write(write) {
      const staged = await draft.write(write)();
      waiting.push(() => target.write(staged));
    },
    async script(sql, hints) {
      if (waiting.length === 0) return target.script(sql, hints);
      waiting.push(() => target.script(sql, hints));
      return { columns: [], rows: [] };
    },
    async publish() {
      for (const step of waiting) await step();
      await target.commit();
    },
  };
}

export function hold({ ws, backend }: Session): Held {
  const target = connect(ws, backend);
  const inner = backend.traits.transactional ? { ...target, publish: target.commit } : drafting(ws, target);
  let isPublished = false;
  const held: Held = {
    ...inner,
    commit: async () => {},
    another: () => (isPublished ? target.another() : held),
    async publish() {
      await inner.publish();
      isPublished = true;
    },
  };
  return held;
}
