/** All that decides how one plain table is brought up to date in one run. */
import { present } from "../../diagnostic.js";
import { digest } from "../../fingerprint.js";
import { bindColumns, outputsOf } from "../../ir/build.js";
import type { Query } from "../../ir/nodes.js";
import { mapScans, scansOf } from "../../ir/walk.js";
import type { Layout } from "../../links/layout.js";
import { isStageInput, type Stage, type Stages } from "../../links/stages.js";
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
import { areFewGroups, overheadOn, rebuildCost } from "./cost.js";
import { seenOf } from "./seen.js";
import type { Watched } from "./sense.js";
import { canCompare, canHash, watchesOf } from "./watch.js";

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
  /** Absent under --prefer-increments. */
  readonly overhead: number | undefined;
  /** At its size, no increment could pay. */
  readonly isSmall: boolean;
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

/** A table keeps the stages that it has. One that is built anew has its groups counted, if its inputs are large. */
async function* stagesFor(
  { stages, forFewGroups }: Layout,
  { stored, inputs, query }: Standing,
  built: Provenance | undefined,
): Planner<Stages> {
  const rows = Math.max(0, ...[...inputs.values()].map(({ content }) => contentTotal(content).rows));
  if (forFewGroups && built?.keyed?.code === codeOf(forFewGroups)) return forFewGroups;
  if (!forFewGroups || !areFewGroups(0, rows)) return stages;
  const groups =
    built && stored ? contentTotal(stored.content) : (yield* measure(query, { countOnly: true }))?.unplaced;
  return groups && areFewGroups(groups.rows, rows) ? forFewGroups : stages;
}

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
  const planned = yield* stagesFor(layout, standing, built);

  const rowsOf = (input: string): number => contentTotal((inputs.get(input) ?? blank).content).rows;
  const overhead = flags.preferIncrements ? undefined : overheadOn(abilities);
  const count = stored ? contentTotal(stored.content).rows : Math.max(0, ...[...inputs.keys()].map(rowsOf));
  const isSmall = overhead !== undefined && rebuildCost(standing.query, rowsOf, count) < overhead;
  const isHashable = planned.every(({ query }) => canCompare(abilities, outputsOf(query)));
  const isKeyed = isHashable && (abilities.isEmbedded || !isSmall);

  const code = codeOf(planned);
  const parts = isKeyed ? partsOf(model, planned, digest([provenance.code, provenance.basis, code])) : [];
  const watched = watchesOf(planned).flatMap((watch, at): Watched[] => {
    const now = inputs.get(watch.scan.input);
    const [hasLog, hashes] = [
      isKeptByKey(compiled.find(watch.scan.input)) && !now?.keepsNoLog,
      canHash(abilities, watch.read) && !layout.readsOrder,
    ];
    const seen = isKeyed && hashes && watch.isLinked && !hasLog ? seenOf(model.table, watch, at, abilities) : undefined;
    return now ? [{ watch, now, seen, hasLog, canHash: hashes }] : [];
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
    overhead,
    isSmall,
    isKeyed,
    findsRows: isKeyed && (!flags.dryRun || flags.statements === true),
    isDryRun: flags.dryRun === true,
    isFollowed: compiled.isFollowed(model.name),
    abilities,
    placed,
  };
}
