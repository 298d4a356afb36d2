/** Where the time of some runs went, model by model. */
import type { Entry, Manifest } from "./manifests.js";
import { occasionAmong, type Rebuild } from "./rebuild.js";

type Tally = Readonly<Record<string, number>>;

export interface ModelFigures {
  readonly name: string;
  readonly runs: number;
  readonly ran: number;
  readonly failed: number;
  /** Of all its runs, since finding a model fresh takes time too. */
  readonly seconds: number;
  /** Of the latest run in which it ran. */
  readonly last_seconds: number | null;
  /** How often it ran by each method. */
  readonly methods: Tally;
  /** Null if no run counted them. */
  readonly rows_deleted: number | null;
  readonly rows_inserted: number | null;
  readonly partitions_computed: number;
}

/** The reason, place and clause are those of its latest rebuild that recurs, or else of its latest. */
export interface RebuildFigures extends Omit<Rebuild, "recurs"> {
  readonly name: string;
  readonly rebuilds: number;
  readonly seconds: number;
  readonly reasons: Tally;
  /** It has a reason that recurs, and has not been edited or removed since. */
  readonly still: boolean;
}

const sum = (numbers: readonly number[]): number => numbers.reduce((total, each) => total + each, 0);
const secondsOf = (entries: readonly Entry[]): number =>
  Math.round(sum(entries.map(({ seconds }) => seconds)) * 1000) / 1000;
const hasRun = ({ status }: Entry): boolean => status === "ran";

const tally = (words: readonly string[]): Tally =>
  Object.fromEntries([...new Set(words)].map((word) => [word, words.filter((each) => each === word).length]));

const costliestFirst = <T extends { readonly seconds: number }>(all: readonly T[]): T[] =>
  all.toSorted((a, b) => b.seconds - a.seconds);

/** The entries of each model, in the order of the runs. */
function byModel(runs: readonly Manifest[]): [string, Entry[]][] {
  const groups = new Map<string, Entry[]>();
  for (const entry of runs.flatMap(({ models }) => models)) {
    const group = groups.get(entry.name) ?? [];
    groups.set(entry.name, group);
    group.push(entry);
  }
  return [...groups];
}

function figuresOf([name, entries]: [string, readonly Entry[]]): ModelFigures {
  const ran = entries.filter(hasRun);
  function rows(key: "rows_deleted" | "rows_inserted"): number | null {
    const counts = (ran.length > 0 ? ran : entries).flatMap((entry) => entry[key] ?? []);
    return counts.length > 0 ? sum(counts) : null;
  }
  return {
    name,
    runs: entries.length,
    ran: ran.length,
    failed: entries.filter(({ status }) => status === "failed").length,
    seconds: secondsOf(entries),
    last_seconds: ran[0]?.seconds ?? null,
    methods: tally(ran.flatMap(({ method }) => method ?? [])),
    rows_deleted: rows("rows_deleted"),
    rows_inserted: rows("rows_inserted"),
    partitions_computed: sum(entries.map((entry) => entry.partitions_computed)),
  };
}

/** `runs` are newest first. */
export const modelFigures = (runs: readonly Manifest[]): ModelFigures[] => costliestFirst(byModel(runs).map(figuresOf));

/** A manifest of an earlier version has only the causes. */
export function rebuildIn(entry: Entry): Rebuild | undefined {
  if (entry.rebuild || !hasRun(entry) || entry.method !== "whole") return entry.rebuild;
  const occasion = occasionAmong(entry.reasons);
  return { reason: occasion ?? "other", why: entry.why ?? "", recurs: occasion === undefined };
}

/** `runs` are newest first. `kindOf` tells what a name is in the project now. */
export function rebuildFigures(
  runs: readonly Manifest[],
  kindOf: (name: string) => string | undefined,
): RebuildFigures[] {
  const figures = byModel(runs).flatMap(([name, entries]): RebuildFigures | [] => {
    const whole = entries.filter(rebuildIn);
    const rebuilds = whole.flatMap((entry) => rebuildIn(entry) ?? []);
    const edited = entries.findIndex((entry) => hasRun(entry) && occasionAmong(entry.reasons) === "edit");
    const recurring = (edited < 0 ? entries : entries.slice(0, edited + 1)).map(rebuildIn).find((each) => each?.recurs);
    const shown = recurring ?? rebuilds[0];
    if (!shown || kindOf(name) === "seed") return [];
    const { recurs: _, ...blamed } = shown;
    return {
      ...{ name, rebuilds: whole.length, seconds: secondsOf(whole) },
      reasons: tally(rebuilds.map(({ reason }) => reason)),
      still: recurring !== undefined && kindOf(name) === "model",
      ...blamed,
    };
  });
  return costliestFirst(figures);
}
