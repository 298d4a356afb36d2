/** Reads key-grain models as they stood at the end of an earlier input partition, by combining only the partials up to it. */

import { failure, usageError } from "../../core/diagnostic.js";
import { ancestors } from "../../core/graph.js";
import { standIn } from "../../core/ir/clock.js";
import type { Query } from "../../core/ir/nodes.js";
import { mapScans, scansOf } from "../../core/ir/walk.js";
import { foldedRows } from "../../core/maintain/partials/fold.js";
import { findWhole } from "../../core/maintain/situation.js";
import { traitsOf } from "../../core/maintain/table.js";
import type { Model } from "../../core/model/project.js";
import { type Instant, partitionAt } from "../../core/time.js";
import { maintenance } from "../execute/compiled.js";
import { openSession } from "../state/session.js";
import type { Workspace } from "../workspace.js";

const isFolded = (model: Model | undefined): boolean => traitsOf(model)?.method === "partials";

async function keyedAsOf(ws: Workspace, model: Model, instant: Instant): Promise<Query> {
  const { partials } = await maintenance(ws, model);
  const unit = partials?.unit;
  const stored =
    unit && (await findWhole({ state: (await openSession(ws, {})).store }, unit.table, { ...unit, kind: "table" }));
  if (!partials || !stored || [...stored.partitions.values()].some(({ code }) => code !== partials.unit.code)) {
    throw failure({
      code: "no-history",
      span: model.span,
      message: `${model.name} has no stored partials for its present SQL, and --as-of reads those.`,
      help: `Run \`ingot run --select +${model.name}\` first, without --allow-downgrade.`,
    });
  }
  const { end } = partitionAt(instant, partials.unit.clock.grain);
  for (const { scan, reach } of partials.unit.analysis.references) {
    if (!reach || reach.reads(partitionAt(instant, partials.unit.clock.grain)).end <= end) continue;
    const message = `${model.name} looks ahead in ${scan.input}, so its earlier state may count later rows.`;
    ws.warn({
      code: "as-of-looks-ahead",
      span: scan.span,
      message,
      help: "Choose a time at which its own periods end.",
    });
  }
  const start = [...stored.partitions.keys()].reduce((a, b) => Math.min(a, b), end);
  return foldedRows(partials, start < end ? [{ start, end }] : []);
}

/** Views over key-grain models go back in time with them. Every other table is read as it is now. */
async function rewind(ws: Workspace, query: Query, instant: Instant): Promise<Query> {
  const modelNamed = (name: string): Model | undefined => {
    const node = ws.graph.order.includes(name) ? ws.compiler.node(name) : undefined;
    return node?.kind === "model" ? node : undefined;
  };
  const past = new Map<string, Query>();
  for (const input of new Set(scansOf(query).map((scan) => scan.input))) {
    const model = modelNamed(input);
    if (model && isFolded(model)) past.set(input, await keyedAsOf(ws, model, instant));
    if (
      traitsOf(model)?.stores !== "view" ||
      ![...ancestors(ws.graph, [input])].some((name) => isFolded(modelNamed(name)))
    )
      continue;
    const { query: definition } = await ws.compiler.model(input);
    const rewound = await rewind(ws, definition, instant);
    if (rewound !== definition) past.set(input, rewound);
  }
  return mapScans(query, (scan) => {
    const rows = past.get(scan.input);
    return rows ? standIn(scan, rows) : scan;
  });
}

export async function asOf(ws: Workspace, query: Query, instant: Instant): Promise<Query> {
  const rewound = await rewind(ws, query, instant);
  if (rewound !== query) return rewound;
  throw usageError({
    code: "nothing-as-of",
    message: "--as-of applies to key-grain models and the views over them, and this query reads none.",
    help: "Leave it out, and filter a partitioned table by its partition column.",
  });
}
