/** All that decides how one plain table is brought up to date in one run. */
import { present } from "../../diagnostic.js";
import { digest } from "../../fingerprint.js";
import { bindColumns, outputsOf } from "../../ir/build.js";
import type { Query } from "../../ir/nodes.js";
import { mapScans, scansOf } from "../../ir/walk.js";
import type { Layout } from "../../links/layout.js";
import { holdsPartials, isStageInput, type Stage, type Stages } from "../../links/stages.js";
import { type Abilities, abilitiesOf } from "../../model/abilities.js";
import type { Model } from "../../model/project.js";
import { isKeptByKey } from "../../model/strategy.js";
import { settingsOf } from "../../plan/basis.js";
import { codeHash } from "../../plan/code-hash.js";
import type { Planner } from "../../plan/plan.js";
import { measure } from "../../plan/plan.js";
import { companionTable, type TableName } from "../../relation.js";
import { contentTotal } from "../../state/content.js";
import type { Provenance } from "../../state/provenance.js";
import type { Field } from "../../types.js";
import type { Compiled, Situation } from "../situation.js";
import type { Standing } from "../whole.js";
import { Allowance, type Price, prices } from "./allowance.js";
import { areFewGroups, type RowsOf, rebuildCost, type Sized } from "./cost.js";
import { seenOf } from "./seen.js";
import type { Watched } from "./sense.js";
import { canCompare, canHash, uncomparable, watchesOf } from "./watch.js";

/** A stage before the last, with its table. */
export interface Part {
  readonly stage: Stage;
  readonly role: string;
  readonly table: TableName;
  readonly columns: readonly Field[];
  /** What its record says once it is up to date with these versions of the model's inputs. */
  madeFrom(versions: Provenance["inputs"]): Provenance;
}

export interface Job {
  readonly layout: Layout;
  /** Changes with the stages. */
  readonly code: string;
  /** A digest of the target's. */
  readonly settings: string;
  readonly parts: readonly Part[];
  readonly last: Stage;
  readonly inputs: readonly Watched[];
  /** What the table was built from, if it differs from a rebuild in nothing but its inputs. */
  readonly built: Provenance | undefined;
  readonly allowance: Allowance;
  /** At its size, no increment could pay. */
  readonly isSmall: boolean;
  /** Why it is rebuilt whatever has changed, if it is small or not keyed. */
  readonly whyWhole: string | undefined;
  /** Its rows can be compared, and helper tables are worth their statements. */
  readonly isKeyed: boolean;
  /** Changed rows are computed, as they are not in a dry run that prints nothing. */
  readonly findsRows: boolean;
  readonly isDryRun: boolean;
  /** Its readers can use its changed rows. */
  readonly isFollowed: boolean;
  readonly abilities: Abilities;
  /** A stage's query, reading the tables of earlier ones. */
  placed(query: Query): Query;
}

const codeOf = (stages: Stages): string => digest(stages.map(({ id, query }) => [id, codeHash(query)]));

function partsOf(model: Model, stages: Stages, code: string): Part[] {
  const beneath = ({ query }: Stage): string[] =>
    scansOf(query).flatMap(({ input }) =>
      isStageInput(input) ? beneath(present(stages.find(({ id }) => id === input))) : input,
    );
  return stages.slice(0, -1).map((stage, at) => {
    const role = `part_${at + 1}`;
    return {
      stage,
      role,
      table: companionTable(model.table, role),
      columns: bindColumns(outputsOf(stage.query)),
      madeFrom: (versions) => ({
        code,
        inputs: Object.fromEntries(beneath(stage).map((input) => [input, versions[input] ?? ""])),
      }),
    };
  });
}

/**
 * A table keeps the stages that it has. One that is built anew has its groups counted, if its inputs are large and
 * running its query twice is allowed.
 */
async function* stagesFor(
  { stages, forFewGroups }: Layout,
  { stored, inputs, query }: Standing,
  built: Provenance | undefined,
  { isLimited }: Allowance,
): Planner<Stages> {
  const rows = Math.max(0, ...[...inputs.values()].map(({ content }) => contentTotal(content).rows));
  if (forFewGroups && built?.keyed?.code === codeOf(forFewGroups)) return forFewGroups;
  if (!forFewGroups || !areFewGroups(0, rows) || (isLimited && !built)) return stages;
  const groups =
    built && stored ? contentTotal(stored.content) : (yield* measure(query, { countOnly: true }))?.unplaced;
  return groups && areFewGroups(groups.rows, rows) ? forFewGroups : stages;
}

/** The share of its rows that the mildest usual change touches. */
const USUAL_SHARE = 0.001;

/** Even if its smallest input just gains a few rows. */
function isTooSmall(allowance: Allowance, table: Sized): boolean {
  const { costs, isForced, isLimited } = allowance;
  if (!isLimited) return !isForced && rebuildCost(costs, table) < costs.fixed.increment;
  const rows = Math.min(...scansOf(table.query).map(({ input }) => table.rowsOf(input)));
  const finding = [prices.listing(), prices.comparing(rows, { added: 1, removed: 0 }), prices.keys(1, 1, 0)];
  return allowance.favoursRebuild(table, { share: USUAL_SHARE, sets: 1, onlyGains: true }, ...finding);
}

/** Partial aggregates are taken to have a row for so many of their input's, and any other part one for each. */
const ROWS_IN_SLICE = 64;

function pricesOfParts(stages: Stages, rowsOf: RowsOf): Price[] {
  const rowsIn = (stage: Stage): number => {
    const inputs = scansOf(stage.query).map(({ input }) =>
      isStageInput(input) ? rowsIn(present(stages.find(({ id }) => id === input))) : rowsOf(input),
    );
    return Math.max(1, ...inputs) / (holdsPartials(stage) ? ROWS_IN_SLICE : 1);
  };
  return stages.slice(0, -1).map((stage) => prices.part(rowsIn(stage), outputsOf(stage.query).length));
}

const tooSmall = "it is so small that a rebuild costs less than finding its changed rows";
const costlyParts = "the helper tables of an increment would cost too much of a rebuild";

export async function* jobOf(compiled: Compiled, model: Model, situation: Situation, standing: Standing): Planner<Job> {
  const { stored, causes, provenance, inputs, blank, isAltered } = standing;
  const { flags } = situation;
  const settings = digest(settingsOf(compiled.project.target));
  // The basis also has the place of each column in its input, of which a signature takes no account.
  const isRearranged = stored?.whole?.basis !== provenance.basis;
  const differsInInputs =
    causes.every(({ kind }) => ["input", "upstream", "basis"].includes(kind)) &&
    (!isRearranged || stored?.whole?.keyed?.settings === settings);
  const recorded = differsInInputs && !isAltered && !flags.fullRefresh ? stored?.whole : undefined;
  const built = recorded && isRearranged ? { ...recorded, inputs: {} } : recorded;
  const [layout, abilities] = [await compiled.layout(model), abilitiesOf(compiled.project.target)];
  const rowsOf = (input: string): number => contentTotal((inputs.get(input) ?? blank).content).rows;
  const count = stored ? contentTotal(stored.content).rows : Math.max(0, ...[...inputs.keys()].map(rowsOf));
  const [{ costs }, sized] = [abilities, { query: standing.query, rowsOf, stored: count }];
  const allowance = new Allowance(costs, flags.preferIncrements === true, rebuildCost(costs, sized));
  const planned = yield* stagesFor(layout, standing, built, allowance);
  const isSmall = isTooSmall(allowance, sized);
  const isHashable = planned.every(({ query }) => canCompare(abilities, outputsOf(query)));
  const isKeyed = isHashable && !(allowance.isLimited && isSmall) && allowance.spend(...pricesOfParts(planned, rowsOf));

  const code = codeOf(planned);
  const parts = isKeyed ? partsOf(model, planned, digest([provenance.code, provenance.basis, code])) : [];
  const watched = watchesOf(planned).flatMap((watch, at): Watched[] => {
    const now = inputs.get(watch.scan.input);
    const [hasLog, hashes] = [
      isKeptByKey(compiled.find(watch.scan.input)) && !now?.keepsNoLog,
      canHash(abilities, watch.read) && !layout.readsOrder,
    ];
    const { relation, columns } = watch.scan;
    const isVersioned = relation.kind === "table" && hashes && canHash(abilities, columns);
    const version = isVersioned ? situation.versions?.of(relation) : undefined;
    const remembers = isKeyed && hashes && watch.isLinked && !hasLog && version === undefined && !allowance.isLimited;
    const seen = remembers ? seenOf(model.table, watch, at, abilities) : undefined;
    return now ? [{ watch, now, seen, hasLog, canHash: hashes, version }] : [];
  });
  const tables = new Map(parts.map(({ stage, table }) => [stage.id, table]));
  const placed = (query: Query): Query =>
    mapScans(query, (scan) =>
      isStageInput(scan.input) ? { ...scan, relation: present(tables.get(scan.input), "stage") } : scan,
    );
  return {
    layout,
    code,
    settings,
    parts,
    last: present(planned.at(-1)),
    inputs: watched,
    built,
    allowance,
    isSmall,
    whyWhole: isSmall ? tooSmall : isKeyed ? undefined : isHashable ? costlyParts : uncomparable,
    isKeyed,
    findsRows: isKeyed && (!flags.dryRun || flags.statements === true),
    isDryRun: flags.dryRun === true,
    isFollowed: compiled.isFollowed(model.name),
    abilities,
    placed,
  };
}
