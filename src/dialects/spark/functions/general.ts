import type { Call, Expr } from "../../../core/ir/nodes.js";
import { rewriter } from "../../../core/ir/walk.js";
import { isNested, isNumeric, type SqlType, sameType, types, typeText } from "../../../core/types.js";
import { convert, toBoolean } from "../casts/convert.js";
import {
  alike,
  array,
  as,
  at,
  coalesce,
  filter,
  given,
  is,
  lift,
  NATIVE,
  nativeArgs,
  none,
  notNull,
  raise,
  share,
  size,
  spark,
  transform,
  when,
} from "../native.js";
import { type Area, type Rule, refuse } from "../rule.js";
import { byParts, equalityKey, sorted, sortsAlike } from "../values/keys.js";

const inCallType = ({ args, type }: Call): Expr[] => args.map((arg) => convert(arg, type));

const extreme =
  (name: "greatest" | "least"): Rule =>
  (call) => {
    const values = inCallType(call);
    if (sortsAlike(call.type)) return spark(name, call.type, ...values, ...(values.length > 1 ? [] : [none]));
    const ascending = sorted(filter(array(...values.map(byParts)), notNull));
    return at(name === "least" ? ascending : alike("reverse", ascending), 0);
  };

/** Two values that the binder left as they were written, in one type. Spark compares any two numbers exactly. */
export function comparable(a: Expr, b: Expr): readonly [Expr, Expr] {
  if (sameType(a.type, b.type)) return [a, b];
  const float = [types.DOUBLE, types.FLOAT].find(({ kind }) => a.type.kind === kind || b.type.kind === kind);
  if (isNumeric(a.type) && isNumeric(b.type) && !float) return [a, b];
  const yields = ({ kind }: SqlType): boolean =>
    kind === "NULL" || kind === "VARCHAR" || kind === "DATE" || kind === "BOOLEAN";
  const prefersB = a.type.kind === "NULL" || (yields(a.type) && b.type.kind !== "NULL" && b.type.kind !== "VARCHAR");
  const type = float ?? (prefersB ? b.type : a.type);
  return [convert(a, type), convert(b, type)];
}

export const isEqual = (a: Expr, b: Expr): Expr => {
  const [left, right] = comparable(a, b);
  return is(equalityKey(left), "=", equalityKey(right));
};

const volatile =
  (name: string, type: SqlType): Rule =>
  (call) => ({ ...call, name: NATIVE + name, type, volatile: true });

/** Of Spark's `try_` functions, only the sum of a date and a number catches the errors of its arguments. */
const attempt: Rule = (_, value) => {
  const probe = rewriter({ expr: (node) => nativeArgs(node, "unable")?.[1] ?? node }).expr(value);
  // Inside a lambda, the value is neither worked out ahead nor shared with the branch below.
  const evaluated = size(transform(array(0), (zero) => when(is(zero, "=", 0), probe)));
  return when(notNull(spark("try_add", types.DATE, as(lift("2000-01-01"), types.DATE), evaluated)), value);
};

export const general: Area = {
  title: "General",
  rules: {
    error: (call, message) => share([message], (text) => as(given([text], raise(text)), call.type)),
    try: attempt,
    random: volatile("rand", types.DOUBLE),
    "uuid uuidv4 gen_random_uuid": volatile("uuid", types.VARCHAR),
  },
  nullAware: {
    "coalesce ifnull": (call) => coalesce(...inCallType(call)),
    if: (call, test, a, b) => when(toBoolean(test), convert(a, call.type), convert(b, call.type)),
    nullif: (_, value, other) => share([value], (x) => when(isEqual(x, other), none, x)),
    greatest: extreme("greatest"),
    least: extreme("least"),
    typeof: (_, { type }) => lift(typeName(type)),
  },
  limits: ["`typeof` takes no nested type."],
};

function typeName(type: SqlType): string {
  if (isNested(type)) return refuse("typeof of a nested type");
  return type.kind === "TIMESTAMPTZ" ? "TIMESTAMP WITH TIME ZONE" : typeText(type);
}
