/** Two ways to keep what a formula says of a few variables and forget the rest. */
import { exactly, type Grains, isClosed, isInside, saysAnything } from "./distance.js";
import {
  all,
  always,
  type Formula,
  gap,
  isNull,
  isTime,
  never,
  notNull,
  type Proof,
  pathsNear,
  proved,
  readingOf,
  timesIn,
  type Variable,
  when,
  within,
} from "./formula.js";
import { type Knowledge, type Solution, solve, unknown } from "./solve.js";

/** What is known of each of some variables, relative to the output partition. Undefined when there is no such row. */
export type Box = readonly Knowledge[] | undefined;

export function boxOf(formula: Formula, variables: readonly Variable[], origin: Grains): Box {
  const solution = solve(formula, origin);
  if (!solution) return undefined;
  const times = timesIn(formula);
  return variables.map((variable) => {
    const known = solution(variable);
    if (known.isNull !== undefined || !times.has(variable)) return known;
    // A band says nothing of NULL, so it may be worked out as if the value were there.
    const ifPresent = solve(all(formula, notNull(variable)), origin)?.(variable);
    return ifPresent ? { ...ifPresent, isNull: undefined } : { ...unknown, isNull: true };
  });
}

const nullness = (x: Variable, value: boolean | undefined): Formula =>
  value === undefined ? always : value ? isNull(x) : notNull(x);

export const describe = (x: Variable, known: Knowledge): Formula =>
  all(
    nullness(x, known.isNull),
    within(x, known),
    known.starts ? isTime(x, known.starts) : always,
    ...(known.readings ?? []).map(([steps, each]) =>
      describe(steps.reduce(readingOf, x), { ...each, isNull: undefined }),
    ),
  );

export const inBox = (box: Box, variables: readonly Variable[]): Formula =>
  box ? all(...variables.map((variable, index) => describe(variable, box[index] ?? unknown))) : never;

const isNear = (known: Knowledge): boolean =>
  isClosed(known) || (known.readings ?? []).some(([, each]) => isClosed(each));

function narrows(inner: Knowledge, outer: Knowledge): boolean {
  const own = (steps: readonly string[]): Knowledge =>
    inner.readings?.find(([others]) => String(others) === String(steps))?.[1] ?? unknown;
  return (
    isInside(inner, outer) &&
    (outer.starts & ~inner.starts) === 0 &&
    (outer.readings ?? []).every(([steps, each]) => narrows(own(steps), each))
  );
}

/** Some value of it is tied to the output partition. */
export const isTied = (box: Box): boolean => !box || box.some((known) => !known.isNull && isNear(known));

export function isSubBox(a: Box, b: Box): boolean {
  if (!a || !b) return !a;
  return a.every((inner, index) => {
    const outer = b[index] ?? unknown;
    if (outer.isNull !== undefined && outer.isNull !== inner.isNull) return false;
    return inner.isNull || narrows(inner, outer);
  });
}

/** Unless either is NULL, column `x` lies in the band around column `y`. */
export interface Link extends Proof {
  readonly x: number;
  readonly y: number;
  /** `x` is not NULL unless `y` is. */
  readonly present: boolean;
  /** Set where it is between readings of the two columns: the names that lead to each. */
  readonly steps?: readonly [x: readonly string[], y: readonly string[]];
}

/** What holds between the columns of every row, by position. */
export interface Summary {
  /** `starts` is absent for a column that is not known to be a time. */
  readonly columns: readonly { readonly isNull?: boolean | undefined; readonly starts?: Grains | undefined }[];
  readonly links: readonly Link[];
}

export const noSummary: Summary = { columns: [], links: [] };

/** Where everything lies relative to `y`, when that is not NULL. */
export const around = (formula: Formula, y: Variable): Solution | undefined =>
  solve(all(formula, notNull(y), within(y, proved(exactly))), 0);

/** Two columns that may each be NULL are also solved as a pair, while there are few of them. */
const fewColumns = 6;

/** The links that have a reading at one end or both. */
function readingLinks(
  formula: Formula,
  variables: readonly Variable[],
  times: ReadonlyMap<Variable, Variable>,
): Link[] {
  if ([...times.keys()].every((each) => typeof each === "number")) return [];
  const ends = variables.flatMap((variable, at) => {
    const paths = pathsNear(variable, times);
    return (paths.length > 0 ? [[], ...paths] : []).map((steps) => ({
      at,
      steps,
      variable: steps.reduce(readingOf, variable),
    }));
  });
  return ends.flatMap((y) => {
    const solution = around(formula, y.variable);
    return ends.flatMap((x): Link[] => {
      const band = x.at !== y.at && x.steps.length + y.steps.length > 0 ? solution?.(x.variable) : undefined;
      // Those of equal columns follow from their equality.
      const isImplied = String(x.steps) === String(y.steps) && band && isInside(band, exactly);
      return band && isClosed(band) && !isImplied
        ? [{ x: x.at, y: y.at, present: band.isNull === false, steps: [x.steps, y.steps], ...proved(band) }]
        : [];
    });
  });
}

export function summarize(formula: Formula, variables: readonly Variable[]): Summary {
  const general = solve(formula, 0);
  if (!general) return noSummary;
  const times = timesIn(formula);
  const columns = variables.map((variable) => ({
    isNull: general(variable).isNull,
    starts: times.has(variable) ? general(variable).starts : undefined,
  }));
  const links: Link[] = [];
  for (const [y, origin] of variables.entries()) {
    if (!times.has(origin)) continue;
    const related = [...variables.entries()].filter(([x, each]) => x !== y && times.get(each) === times.get(origin));
    if (related.length === 0) continue;
    const solution = around(formula, origin);
    columns[y] = solution
      ? { isNull: general(origin).isNull, starts: solution(origin).starts }
      : { isNull: true, starts: 0 };
    if (!solution) continue;
    for (const [x, variable] of related) {
      const known = solution(variable);
      const asPair = known.isNull === undefined && !isClosed(known) && related.length < fewColumns;
      const band = (asPair && around(all(formula, notNull(variable)), origin)?.(variable)) || known;
      const present = known.isNull === false && general(variable).isNull !== false;
      if (present || saysAnything(band)) links.push({ x, y, present, ...proved(band) });
    }
  }
  return { columns, links: [...links, ...readingLinks(formula, variables, times)] };
}

export function linkFacts(link: Link, variables: readonly (Variable | undefined)[]): Formula {
  const [x, y] = [variables[link.x], variables[link.y]];
  if (x === undefined || y === undefined) return always;
  const [xSteps = [], ySteps = []] = link.steps ?? [];
  return all(
    gap(xSteps.reduce(readingOf, x), ySteps.reduce(readingOf, y), link),
    link.present ? when([y], notNull(x)) : always,
  );
}

export function instantiate({ columns, links }: Summary, variables: readonly (Variable | undefined)[]): Formula {
  const each = columns.map((column, index) => {
    const x = variables[index];
    if (x === undefined) return always;
    return all(nullness(x, column.isNull), column.starts === undefined ? always : isTime(x, column.starts));
  });
  return all(...each, ...links.map((link) => linkFacts(link, variables)));
}
