/** Models that are kept partition by partition. */
import { IngotError, present } from "../../diagnostic.js";
import { clockOf } from "../../model/clock.js";
import type { Model } from "../../model/project.js";
import { codeHash } from "../../plan/code-hash.js";
import type { Unit } from "../../plan/unit.js";
import { Fallback } from "../keys/fallback.js";
import type { Maintainer } from "../maintainer.js";
import { asWhole } from "../whole.js";
import { planUnit } from "./plan-unit.js";
import { NULL_PARTITION } from "./window-query.js";

/** The guard in a chunk's query has met a row that fits no partition. Only the whole query can tell whether there is one. */
export const metStrayRow = (error: unknown): boolean =>
  error instanceof IngotError && error.message.includes(NULL_PARTITION);

export const byPartitions: Maintainer<Model> = {
  ...asWhole,
  method: "partitions",
  isIncremental: true,
  takesWindow: () => true,
  async prepare(compiled, model) {
    const { name, span, table, assumptions } = model;
    const analysis = await compiled.analysis(name);
    const { refusals, references } = analysis;
    // A model that reads itself has no whole query to fall back on.
    const readsItself = references.some(({ scan }) => scan.input === name);
    if (refusals.length > 0) return { refusals, downgrade: readsItself ? "never" : "if-allowed" };

    const [{ columns }, query] = [await compiled.model(name), await compiled.expanded(name)];
    const clock = present(clockOf(await compiled.model(model.name)), "clock");
    let code: string | undefined;
    const unit: Unit = {
      name,
      span,
      table,
      columns,
      query,
      analysis,
      clock,
      // Only a run needs it.
      get code() {
        code ??= codeHash(query, clock, assumptions);
        return code;
      },
      ignored: assumptions.ignoreChanges,
    };
    const fallback = new Fallback();
    return {
      method: "partitions",
      unit,
      codes: async () => [unit.code],
      plan: (situation) => planUnit(compiled, unit, situation, { ...model, model, fallback }),
      recovers: (error) => metStrayRow(error) || fallback.recovers(error),
    };
  },
};
