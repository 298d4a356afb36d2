import type { Span } from "../diagnostic.js";
import { and } from "../ir/build.js";
import type { Expr } from "../ir/nodes.js";
import type * as syntax from "../syntax/nodes.js";
import { findNamed, sameName, types } from "../types.js";
import { brokenExpr, followOn, isOpen } from "./broken.js";
import { asCondition, unify } from "./coerce.js";
import { rowWise } from "./grouping.js";
import { placed, unknownColumn } from "./names.js";
import {
  type Entry,
  inOrder,
  mistake,
  passes,
  type Rows,
  resolveExpr,
  type Scope,
  type Tables,
  within,
} from "./scope.js";

/** A column of USING: the two that are compared, and the one that takes their place. */
interface Pair {
  readonly left: Entry;
  readonly right: Entry;
  readonly merged: Entry;
  readonly condition: Expr;
}

function sideOf({ visible }: Tables, name: string, side: string, span: Span): Entry {
  const [entry, other] = visible.filter((each) => sameName(each.name, name));
  if (!entry) throw unknownColumn(name, visible, span, `The ${side} side of the join`);
  if (!other) return entry;
  throw mistake("ambiguous-column", `The ${side} side of the join has several columns ${name}.`, "Join with ON.", span);
}

function usingNames({ using, span }: syntax.Join, left: Tables, right: Tables): readonly string[] {
  if (using !== "natural") return using;
  if (isOpen([...left.visible, ...right.visible])) throw followOn();
  const shared = left.visible.map(({ name }) => name).filter((name) => findNamed(right.visible, name));
  if (shared.length > 0) return shared;
  throw mistake("unknown-column", "The sides of this NATURAL join share no column.", "Join with ON.", span);
}

async function pairsOf(node: syntax.Join, leftSide: Tables, rightSide: Tables, scope: Scope): Promise<Pair[]> {
  const { span } = node;
  const names = usingNames(node, leftSide, rightSide);
  const pairOf = async (name: string, at: number): Promise<Pair> => {
    const [left, right] = [sideOf(leftSide, name, "left", span), sideOf(rightSide, name, "right", span)];
    if (node.using !== "natural") scope.resolver.observer?.listed(node.right.span, [left, right]);
    const operands = [placed(left.expr, span), placed(right.expr, span)] as const;
    const op = node.asof && at === names.length - 1 ? ">=" : "=";
    const [a, b] = await unify(operands, op, span, scope);
    const condition: Expr = { kind: "compare", op, left: a, right: b, type: types.BOOLEAN, span };
    if (node.type !== "full") return { left, right, merged: node.type === "right" ? right : left, condition };
    const args = await unify(operands, "result", span, scope);
    const expr: Expr = { kind: "call", name: "coalesce", args, type: args[0].type, span };
    return { left, right, merged: { ...left, expr }, condition };
  };
  const pairs = await inOrder(names, (name, at) =>
    scope.resolver.recover<Pair | undefined>(
      () => pairOf(name, at),
      () => undefined,
    ),
  );
  if (pairs.includes(undefined)) throw followOn();
  return pairs.filter((pair) => pair !== undefined);
}

/** Any name that the sides share may be the one that a failed USING meant, so none counts as ambiguous. */
const guessedPairs = (leftSide: Tables, rightSide: Tables): Pair[] =>
  rightSide.visible.flatMap((right) => {
    const left = findNamed(leftSide.visible, right.name);
    return left ? { left, right, merged: left, condition: brokenExpr() } : [];
  });

export async function joinOf(node: syntax.Join, scope: Scope): Promise<Rows> {
  const { type, asof, span } = node;
  const left = await scope.resolver.from(node.left, scope);
  // Any table may be lateral.
  const right = await scope.resolver.from(node.right, within(scope, left));
  const pairs = await scope.resolver.recover(
    () => pairsOf(node, left, right, scope),
    () => guessedPairs(left, right),
  );
  const both: Tables = {
    sources: [...left.sources, ...right.sources],
    visible: [
      ...left.visible.map((entry) => pairs.find((pair) => pair.left === entry)?.merged ?? entry),
      ...right.visible.filter((entry) => !pairs.some((pair) => pair.right === entry)),
    ],
  };
  const written = node.on && asCondition(await resolveExpr(node.on, within(scope, both)));
  if (written) await passes(scope, () => rowWise(written, "a join's condition"));
  const on = pairs.length > 0 ? and(pairs.map(({ condition }) => condition)) : written;
  const { sources, visible } = type === "semi" || type === "anti" ? left : both;
  return { from: { kind: "join", type, asof, left: left.from, right: right.from, on, span }, sources, visible };
}
