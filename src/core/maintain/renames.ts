/**
 * A record names each input by its address, and so do its hashes. When an input is renamed, its readers' records are
 * put into the new name. Nothing is taken on trust: a hash is replaced only if it is that of the same SQL under the old
 * name, and each digest of rows stays as it was.
 */

import type { Query } from "../ir/nodes.js";
import { mapScans } from "../ir/walk.js";
import type { Model } from "../model/project.js";
import { basisOf } from "../plan/basis.js";
import { codeHash } from "../plan/code-hash.js";
import type { Plan } from "../plan/plan.js";
import { companionTable, type TableName } from "../relation.js";
import type { Provenance } from "../state/provenance.js";
import { amended, type Found, type TableState } from "../state/table.js";
import { sameName } from "../types.js";
import { intactState } from "./keys/recall.js";
import { type Compiled, findWhole, type Situation } from "./situation.js";
import { maintenanceOf } from "./table.js";

/** From one text to another. What it lacks stays as it is. */
type Translation = ReadonlyMap<string, string>;

const translated = (words: Translation, word: string): string => words.get(word) ?? word;

/** Every hash that the model's records would have, if its inputs were called so. */
async function hashesOf(compiled: Compiled, own: Model, situation: Situation, names: Translation): Promise<string[]> {
  const named = (name: string): string => translated(names, name);
  const renamed = (query: Query): Query => mapScans(query, (scan) => ({ ...scan, input: named(scan.input) }));
  const { fullScan, ignoreChanges } = own.assumptions;
  const assumptions = { ...own.assumptions, fullScan: fullScan.map(named), ignoreChanges: ignoreChanges.map(named) };
  const then: Compiled = {
    ...compiled,
    expanded: async (name) => renamed(await compiled.expanded(name)),
    async partials() {
      const partials = await compiled.partials(own);
      if ("refusals" in partials) return partials;
      const query = renamed(partials.unit.query);
      return {
        ...partials,
        unit: { ...partials.unit, query, code: codeHash(query, partials.unit.clock, assumptions) },
      };
    },
  };
  const { codes, unit } = await maintenanceOf(then, { ...own, assumptions });
  const basis = (query: Query): string => basisOf(query, compiled.project.target, assumptions.ignoreChanges);
  const ofUnit = unit ? [unit.code, basis(unit.query)] : [];
  return [...(await codes(situation)), basis(await then.expanded(own.name)), ...ofUnit];
}

const withKeys = <Value>(record: Readonly<Record<string, Value>>, names: Translation): Record<string, Value> =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [translated(names, name), value]));

function provenanceIn(built: Provenance, names: Translation, hashes: Translation): Provenance {
  const { code, basis, inputs, keyed } = built;
  const isMixed = [...names].some(([old, name]) => old in inputs && name in inputs);
  if (isMixed || !(hashes.has(code) || Object.keys(inputs).some((input) => names.has(input)))) return built;
  return {
    ...built,
    code: translated(hashes, code),
    basis: basis && translated(hashes, basis),
    inputs: withKeys(inputs, names),
    keyed: keyed && { ...keyed, signatures: withKeys(keyed.signatures, names), needs: withKeys(keyed.needs, names) },
  };
}

/** The totals are never hashed. */
async function recordsOf(situation: Situation, model: Model): Promise<(readonly [TableName, Found])[]> {
  const totals = companionTable(model.table, "totals");
  const hashed = [model.table, companionTable(model.table, "partials")].map(async (table) => {
    const recorded = await situation.state.recorded(table);
    return [table, recorded?.kind === "table" ? await findWhole(situation, table, recorded) : undefined] as const;
  });
  const all = [...(await Promise.all(hashed)), [totals, await intactState(situation, totals)] as const];
  return all.flatMap(([table, state]) => (state ? [[table, state] as const] : []));
}

const inputsIn = ({ whole, partitions }: TableState): string[] =>
  [whole ?? [], [...partitions.values()]].flat().flatMap(({ inputs }) => Object.keys(inputs));

/** The steps that put a reader's records into the present names of these inputs. None once that is done. */
export async function renamingInputs(
  compiled: Compiled,
  reader: Model,
  situation: Situation,
  inputs: readonly Model[],
): Promise<Plan> {
  const records = await recordsOf(situation, reader);
  const recorded = [...new Set(records.flatMap(([, state]) => inputsIn(state)))];
  const pairs = inputs.flatMap(({ name, renamedFrom = [] }): (readonly [string, string])[] => {
    const old = recorded.find((input) => renamedFrom.some((former) => sameName(former.name, input)));
    // No record lists an input whose changes are ignored.
    const former = old ?? (reader.assumptions.ignoreChanges.includes(name) ? renamedFrom[0]?.name : undefined);
    return former === undefined ? [] : [[former, name]];
  });
  if (pairs.length === 0) return [];
  const before = await hashesOf(compiled, reader, situation, new Map(pairs.map(([old, name]) => [name, old])));
  const now = await hashesOf(compiled, reader, situation, new Map());
  const names = new Map(pairs);
  const hashes = new Map(before.flatMap((hash, at) => (now[at] && now[at] !== hash ? [[hash, now[at]]] : [])));
  return records.flatMap(([table, state]): Plan => {
    const renamed = amended(state, (built) => provenanceIn(built, names, hashes));
    const readings = state.readings && withKeys(state.readings, names);
    return renamed === state ? [] : [{ kind: "record", table, state: { ...renamed, readings } }];
  });
}
