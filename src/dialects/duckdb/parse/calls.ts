/** Finds the calls in a parse tree without adapting it, so that it also serves SQL that stays text. */
import type { CallMention } from "../../../core/syntax/parser.js";
import { partsOf, type RawExpr, type RawFunction, type RawTableFunction } from "./tree.js";

const isFunction = (node: object): node is RawFunction => "class" in node && node.class === "FUNCTION";
const isTableFunction = (node: object): node is RawTableFunction => "type" in node && node.type === "TABLE_FUNCTION";

/** Undefined stands for a value that is computed. */
function textsOf(node: RawExpr): (string | undefined)[] {
  if (node.class === "CONSTANT") return node.literal.kind === "STRING" ? [node.literal.text ?? ""] : [];
  const isList = node.class === "FUNCTION" && node.function_name === "list_value";
  return isList ? node.arguments.flatMap(({ expression }) => textsOf(expression)) : [undefined];
}

function mention({ function_name, arguments: args }: RawFunction, inFrom: boolean): CallMention {
  const texts = args.flatMap(({ expression }) => textsOf(expression));
  return {
    name: function_name.toLowerCase(),
    inFrom,
    texts: texts.filter((text) => text !== undefined),
    isComputed: texts.includes(undefined),
  };
}

export function callsIn(node: object): CallMention[] {
  if (isTableFunction(node)) return [mention(node.function, true), ...callsIn(node.function.arguments)];
  return [...(isFunction(node) ? [mention(node, false)] : []), ...partsOf(node).flatMap(callsIn)];
}
