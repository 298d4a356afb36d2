/**
 * Finds every mistake of a query that is known to have one. It is resolved a second time, and each part that fails is
 * noted and replaced by a stand-in that nothing else objects to. A query without mistakes never comes here.
 */
import { type Diagnostic, distinct, hasCode, IngotError, type Span } from "../diagnostic.js";
import { derived, literal } from "../ir/build.js";
import type { Aggregate, Call, Expr, Opaque, WindowCall } from "../ir/nodes.js";
import type { Expanded } from "../syntax/expand.js";
import type * as syntax from "../syntax/nodes.js";
import { type Parsed, UNSUPPORTED, unsupported } from "../syntax/parser.js";
import { origin } from "../syntax/splice.js";
import { types } from "../types.js";
import { watchArguments } from "./argument-types.js";
import { brokenExpr, brokenQuery, brokenType, followOn, holdsBroken } from "./broken.js";
import type { Catalog } from "./catalog.js";
import { expressionOf } from "./expression.js";
import { fromOf, referenceTo } from "./from.js";
import type { TypeOracle } from "./oracle.js";
import { queryOf } from "./query.js";
import { rowsOf } from "./rows.js";
import { inOrder, type Observer, type Resolver, type Rows, resolveAll, type Scope } from "./scope.js";

/** What has no place is no mistake in any file: a target that is out of reach, or an input that is yet to be built. */
export const isMistake = (error: unknown): error is IngotError =>
  error instanceof IngotError && error.kind === "failure" && error.diagnostics.every(({ span }) => span);

/** The target's own words for a query that it turns down, which seldom say where. */
export class Refusal extends IngotError {}

const overlap = (a: Span | undefined, b: Span | undefined): boolean =>
  !!a && !!b && a.file.path === b.file.path && (a.start === b.start || (a.start < b.end && b.start < a.end));

const sameSpan = (a: Span | undefined, b: Span): boolean =>
  a?.file === b.file && a.start === b.start && a.end === b.end;

/** Enough of a call to ask whether its function exists. */
function overNulls(call: Call | Aggregate | WindowCall): Call | Aggregate | WindowCall {
  const args = call.args.map(() => literal(null, types.NULL));
  if (call.kind === "call") return { ...call, args };
  const plain = { args, filter: undefined, orderBy: [] };
  return call.kind === "aggregate"
    ? { ...call, ...plain }
    : { ...call, ...plain, partitionBy: [], windowOrder: [], frame: undefined };
}

function lenientOracle(oracle: TypeOracle, catalog: Catalog, recover: Resolver["recover"]): TypeOracle {
  return {
    ...oracle,
    commonType: async (operands, meeting, span) =>
      operands.some(holdsBroken)
        ? brokenType
        : recover(
            () => oracle.commonType(operands, meeting, span),
            () => brokenType,
          ),
    async resultType(call) {
      const isSpoiled = holdsBroken(call);
      try {
        const type = await oracle.resultType(isSpoiled ? overNulls(call) : call);
        return isSpoiled ? brokenType : type;
      } catch (error) {
        // It may be meant as an aggregate, so the call goes with its arguments. Any other call stays, to be grouped.
        if (hasCode(error, "unknown-function") || !(error instanceof IngotError)) throw error;
        return isSpoiled
          ? brokenType
          : recover(
              () => Promise.reject(error),
              () => brokenType,
            );
      }
    },
    parseType: (text, span) =>
      oracle.parseType(text, span).catch(async (error: unknown) => {
        const { reason } = unsupported("this type", span);
        const cast: Opaque = { kind: "opaque", parts: [`SELECT CAST(NULL AS ${text})`], columns: [], reason, span };
        throw (await catalog.probe(cast).catch(() => undefined)) ? followOn() : error;
      }),
  };
}

function brokenRows(node: syntax.From): Rows {
  const { span } = node;
  const path = node.kind === "table" ? [...node.path] : [""];
  const alias = node.kind === "join" ? undefined : node.alias;
  return rowsOf(derived(brokenQuery(span), alias ?? path.at(-1) ?? ""), { alias, columnAliases: [], span }, path);
}

interface Search {
  readonly read: Expanded & Parsed;
  readonly catalog: Catalog;
  readonly oracle: TypeOracle;
  readonly observer?: Observer | undefined;
}

/** `wrongArguments` are of types that their functions do not take, which the bodies would only say again. */
export async function search({ read, catalog, oracle, observer }: Search, wrongArguments: readonly Diagnostic[]) {
  const found: Diagnostic[] = [];
  const argumentTypes = watchArguments(read.passed);

  const recover: Resolver["recover"] = async (work, standIn) => {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof IngotError)) throw error;
      if (isMistake(error)) found.push(...error.diagnostics.filter(({ code, model }) => model || code !== UNSUPPORTED));
      return standIn();
    }
  };

  const isOfTarget = async (name: string): Promise<boolean> =>
    !(await oracle.isBuiltIn(name, false)) &&
    recover(
      () => catalog.hasFunction(name),
      () => false,
    );

  /** A macro of the target is no mistake, but its type is unknown. */
  async function exprOf(node: syntax.Expr, scope: Scope): Promise<Expr> {
    if (wrongArguments.some(({ span }) => sameSpan(span, node.span))) return brokenExpr();
    if (node.kind === "call" && !node.over && (await isOfTarget(node.name))) {
      const values = node.args.map(({ value }) => value).filter(({ kind }) => kind !== "lambda" && kind !== "unpack");
      await resolveAll(values, scope);
      return brokenExpr();
    }
    return (await scope.intercept?.(node)) ?? expressionOf(node, scope);
  }

  const resolver: Resolver = {
    catalog,
    oracle: lenientOracle(oracle, catalog, recover),
    observer,
    recover,
    query: (node, scope) =>
      recover(
        () => queryOf(node, scope),
        () => brokenQuery(node.span),
      ),
    async from(node, scope) {
      const rows = await recover(
        () => fromOf(node, scope),
        () => brokenRows(node),
      );
      observer?.from(node, scope, rows);
      return rows;
    },
    async expr(node, scope) {
      const expr = await recover(() => exprOf(node, scope), brokenExpr);
      argumentTypes.note(node.span, expr.type);
      return expr;
    },
    async tentative(node, scope) {
      const before = found.length;
      const expr = await resolver.expr(node, scope);
      return found.splice(before).length === 0 ? expr : undefined;
    },
  };

  const tree = await recover<syntax.Query | undefined>(read.tree, () => undefined);
  const query = tree && (await resolver.query(tree, { resolver, ctes: [], levels: [] }));
  if (!tree) {
    await inOrder(read.tables, (table) =>
      recover<unknown>(
        () => catalog.table(referenceTo(table.path, origin(read.sql, table))),
        () => undefined,
      ),
    );
  }
  return { query, found, wrongArguments: argumentTypes.mistakes() };
}

/** Those in other files, such as an input's or a function's, come first. */
function inSourceOrder(diagnostics: readonly Diagnostic[], { file }: Span): Diagnostic[] {
  const position = ({ span }: Diagnostic): number => (span?.file.path === file.path ? span.start : -1);
  return distinct(diagnostics).toSorted((a, b) => position(a) - position(b));
}

/** `known` is how the query first failed. It is kept where the search has nothing more exact to say. */
export async function allMistakes(task: Search, known?: IngotError): Promise<IngotError> {
  const { failedCalls, sql } = task.read;
  const { found: first, wrongArguments } = await search(task, []);
  const found = wrongArguments.length > 0 ? (await search(task, wrongArguments)).found : first;
  const exact = [
    ...failedCalls.flatMap(({ diagnostics }) => diagnostics),
    ...wrongArguments,
    ...found.filter(({ span }) => !failedCalls.some((call) => overlap(call.span, span))),
  ];
  const told = !known || (known instanceof Refusal && exact.length > 0) ? [] : known.diagnostics;
  const others = told.filter(({ span }) => !exact.some((each) => overlap(each.span, span)));
  return new IngotError(inSourceOrder([...exact, ...others], sql.source));
}
