/** Why a model cannot be built by partition: the clause, the rows that could be missed, and a way out. */
import type { DiagnosticCode } from "../codes.js";
import { type Diagnostic, isWritten, type Span } from "../diagnostic.js";
import { outputsOf } from "../ir/build.js";
import { codingFor } from "../ir/clock.js";
import type { Expr, Scan, Select, WindowCall } from "../ir/nodes.js";
import { clausesOf, subexpressions } from "../ir/walk.js";
import type { Clock, Encoding } from "../time.js";
import { findNamed, isTemporal, sameName } from "../types.js";
import type { Construct, Read } from "./demand.js";
import { isBounded, isClosed } from "./distance.js";
import type { Proof } from "./formula.js";
import { honoursFrame } from "./frames.js";
import type { Setting } from "./premises.js";
import { remediesFor } from "./remedies.js";
import { lastTimeIn } from "./sites.js";
import type { Leak } from "./volatility.js";
import { shownClauses } from "./windows.js";
import { nameOf } from "./wording.js";

interface Facts {
  /** The model's partition column, and the input's. */
  readonly own: string;
  readonly theirs: string;
  /** SQL for the input's clock as a time, given its column. */
  asTime(column: string): string;
  readonly scan: Scan;
  readonly grain: string;
}

interface Cause {
  readonly code: DiagnosticCode;
  readonly span: Span;
  readonly problem: string;
  readonly fixes: readonly string[];
}

const grainName = ({ grain }: Clock): string => grain.replace("sunday-", "");
function timeSql(column: string, encoding: Encoding | undefined): string {
  if (encoding === "yyyymmdd") return `strptime(${column}::VARCHAR, '%Y%m%d')`;
  return encoding ? `${encoding === "epoch_seconds" ? "to_timestamp" : "epoch_ms"}(${column})` : column;
}

const list = (exprs: readonly Expr[]): string => exprs.map(nameOf).join(", ");

function windowCause(call: WindowCall, facts: Facts): Cause {
  const { partitionBy, windowOrder, frame, name, span } = call;
  const [order] = windowOrder;
  const keys = partitionBy.length > 0 ? `partitioned by ${list(partitionBy)}` : "has no PARTITION BY";
  const isFramed = frame?.unit === "range" && [frame.start, frame.end].every((edge) => edge.kind !== "unbounded");
  const edges =
    name === "lead" ? "CURRENT ROW AND INTERVAL '7 days' FOLLOWING" : "INTERVAL '7 days' PRECEDING AND CURRENT ROW";
  const frameFix = `give it a frame such as \`ORDER BY ${order && isTemporal(order.expr.type) ? nameOf(order.expr) : facts.asTime(facts.theirs)} RANGE BETWEEN ${edges}\``;
  const why = !honoursFrame(call)
    ? ""
    : frame && frame.unit !== "range"
      ? `, and a ${frame.unit.toUpperCase()} frame does not limit time`
      : isFramed
        ? `, and its frame is not a constant length of a time that is tied to ${facts.theirs}`
        : ", and no RANGE frame limits it";
  return {
    code: "unbounded-window",
    span,
    problem: `The window of ${name} ${partitionBy.length > 0 ? `is ${keys}, not by` : `${keys} with`} the partition column ${facts.own}${why}`,
    fixes: [`add ${facts.own} to its PARTITION BY`, ...(honoursFrame(call) ? [frameFix] : [])],
  };
}

function groupCause(select: Select, facts: Facts): Cause {
  const keys = select.group?.keys ?? [];
  const aggregate = clausesOf(select)
    .flatMap(subexpressions)
    .find(({ kind }) => kind === "aggregate");
  return {
    code: "unbounded-group",
    span: (keys[0] ?? aggregate ?? select).span,
    problem: `${keys.length > 0 ? `The groups by ${list(keys)} are` : "This aggregate is"} not limited to a partition of ${facts.own}`,
    fixes: [
      `group by the ${facts.grain} of ${facts.theirs} as well`,
      `make it a model of its own, with \`${keys.length > 0 ? "grain: key" : "materialization: table"}\` and no timeseries`,
    ],
  };
}

function band({ scan, theirs, asTime }: Facts): string {
  const isText = findNamed(scan.columns, theirs)?.type.kind === "VARCHAR";
  const time = isText ? `CAST(${scan.alias}.${theirs} AS TIMESTAMP)` : asTime(`${scan.alias}.${theirs}`);
  const why = isText ? " (text need not sort in the order of time)" : "";
  return `\`${time} BETWEEN t - INTERVAL '7 days' AND t\`, where t is a time of the other side${why}`;
}

function causeOf(construct: Construct, facts: Facts): Cause {
  const { own, theirs, scan } = facts;
  const { span } = construct.node;
  switch (construct.kind) {
    case "window":
      return windowCause(construct.node, facts);
    case "group":
      return groupCause(construct.node, facts);
    case "limit":
      return {
        code: "unbounded-limit",
        span: (construct.node.limit ?? construct.node.offset)?.span ?? span,
        problem: "LIMIT and OFFSET count the rows of all partitions together",
        fixes: [`rank within a partition, with \`QUALIFY row_number() OVER (PARTITION BY ${own} ORDER BY ...) <= n\``],
      };
    case "distinct": {
      const keys = construct.node.distinct?.on ?? [];
      return {
        code: "unbounded-distinct",
        span: keys[0]?.span ?? span,
        problem: `DISTINCT ON (${list(keys)}) picks among the rows of all partitions of ${own}`,
        fixes: [`add ${own} to its keys`],
      };
    }
    case "subquery":
      return {
        code: "unbounded-subquery",
        span,
        problem: `Nothing in this subquery ties ${theirs} to the partition column ${own}`,
        fixes: [`add to its WHERE a band such as ${band(facts)}`],
      };
    case "join":
      return {
        code: "unbounded-join",
        span: construct.node.on?.span ?? scan.span,
        problem: `This join does not limit ${theirs} on both sides of the partition column ${own}`,
        fixes: [
          `add to its ${construct.node.type === "inner" ? "ON or WHERE" : "ON (a later WHERE does not count)"} a band such as ${band(facts)}`,
        ],
      };
    case "asof":
      return {
        code: "unbounded-asof",
        span: construct.node.on?.span ?? span,
        problem: "An ASOF join takes the nearest row, however far away it is",
        fixes: [`join on a band such as ${band(facts)}, and keep the nearest row with arg_max or QUALIFY`],
      };
    case "recursion":
      return {
        code: "unbounded-recursion",
        span,
        problem: "A recursive CTE can follow rows through any number of partitions",
        fixes: ["move it to a model of its own"],
      };
  }
}

function untied({ subject, lineage, ranges }: Setting, read: Read, { own, theirs, scan }: Facts): Cause {
  const position = outputsOf(subject.query).findIndex(({ name }) => sameName(name, own));
  const { span } = lastTimeIn(subject.query, position, scan, lineage, ranges) ?? scan;
  const tied = scan.columns.find((_, index) => isClosed(read.columns()?.[index] ?? { up: [], down: [] }));
  const fixes = tied
    ? [
        `filter on how far apart they can be, as in \`WHERE ${theirs} BETWEEN ${tied.name} - INTERVAL '1 day' AND ${tied.name} + INTERVAL '3 days'\``,
      ]
    : [
        `derive ${own} from ${theirs} by casts, date_trunc and constant shifts`,
        "filter on how far apart the two can be, or on the size of the shift",
      ];
  const problem = tied
    ? `The partition column ${own} follows ${tied.name}, and nothing limits how far that is from ${theirs}`
    : `Nothing ties the partition column ${own} to ${theirs}`;
  return { code: "unbounded-scan", span, problem, fixes };
}

const sentence = (fixes: readonly string[]): string => {
  const joined = fixes.join("; or ");
  return `${joined.charAt(0).toUpperCase()}${joined.slice(1)}.`;
};

/** The construct at which the tie between a read and the output partition is lost. */
function culpritOf({ trail }: Read): Construct | undefined {
  const at = trail.findIndex((step) => step.cuts());
  const constructs = trail.map(({ construct }) => construct);
  if (at < 0) return constructs.findLast(({ kind }) => kind === "subquery");
  // No band in a join can reach a clock that a group below it has aggregated away.
  const hidesClock = (each: Construct): boolean =>
    each.kind === "group" && !each.node.group?.keys.some(({ type }) => isTemporal(type));
  return (constructs[at]?.kind === "join" ? constructs.slice(at).find(hidesClock) : undefined) ?? constructs[at];
}

export function unboundedRead(setting: Setting, clock: Clock, read: Read): Diagnostic {
  const { scan } = read;
  const theirs = setting.clockOf(scan) ?? clock;
  const side =
    read.clock && isBounded(read.clock.up)
      ? "any earlier"
      : read.clock && isBounded(read.clock.down)
        ? "any later"
        : "any";
  const type = findNamed(scan.columns, theirs.column)?.type;
  const asTime = (column: string): string => timeSql(column, type && codingFor(type, theirs).encoding);
  const facts: Facts = { own: clock.column, theirs: theirs.column, asTime, scan, grain: grainName(clock) };
  const culprit = culpritOf(read);
  const { code, span, problem, fixes } = culprit ? causeOf(culprit, facts) : untied(setting, read, facts);
  const whole = scan.input === setting.subject.name ? [] : [`read it whole with \`allow_full_scan: [${scan.input}]\``];
  return {
    code,
    span: isWritten(span) ? span : scan.span,
    message: `${problem}, so a run over some partitions could miss rows of ${scan.input} from ${side} ${grainName(theirs)}.`,
    help: sentence([...fixes, ...remediesFor(setting, clock, scan, culprit), ...whole]),
  };
}

export const forwardSelfRead = (scan: Scan, band: Proof, clock: Clock): Diagnostic => ({
  code: "forward-self-read",
  span: shownClauses(band.upClauses)[0]?.span ?? scan.span,
  message: `${scan.input} reads its own rows of the partition being built, or of a later one, which do not exist yet.`,
  help: `Read only earlier partitions, as in \`${scan.alias}.${clock.column} = t - INTERVAL '1 ${grainName(clock)}'\`, where t is the ${clock.column} of the row being built.`,
});

export const volatileCall = ({ call, column }: Leak): Diagnostic => ({
  code: "nondeterministic",
  span: call.span,
  message: `${nameOf(call) || call.name} differs from run to run and decides ${column === undefined ? "which rows there are" : `the column ${column}`}, so partitions built at different times would not equal a rebuild.`,
  help: sentence([
    "use a value from the data",
    ...(column === undefined
      ? []
      : [`declare \`columns: {${column}: {contract: plausible}}\`, if it may vary and is not the partition column`]),
    "set `safety_overrides: {allow_nondeterministic: true}`",
  ]),
});
