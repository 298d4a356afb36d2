/** Finds the calls in a parse tree without adapting it, so that it also serves SQL that stays text. */
import type { CallMention } from "../../../core/syntax/parser.js";
import { partsOf, type RawExpr, type RawFunction, type RawTableFunction } from "./tree.js";

const isFunction = (node: object): node is RawFunction => "class" in node && node.class === "FUNCTION";
const isTableFunction = (node: object): node is RawTableFunction => "type" in node && node.type === "TABLE_FUNCTION";

/** Undefined stands for a value that is computed. */
function textsOf(node: RawExpr): (string | undefined)[] {
  if (node.class === "CONSTANT") return node.literal.kind === "STRING" ? [node.literal.text ?? ""] : [];
  if (node.class !== "FUNCTION") return [undefined];
  const texts = node.arguments.flatMap(({ expression }) => textsOf(expression));
  if (node.function_name === "list_value") return texts;
  // A name is often joined from a variable, which is a literal by now.
  const isJoined = node.function_name === "||" && texts.length === 2 && !texts.includes(undefined);
  return [isJoined ? texts.join("") : undefined];
}

function mention({ function_name, arguments: args }: RawFunction, inFrom: boolean): CallMention {
  const texts = args.flatMap(({ expression }) => textsOf(expression));
  return {
    name: function_name.toLowerCase(),
    inFrom,
    arity: args.length,
    texts: texts.filter((text) => text !== undefined),
    isComputed: texts.includes(undefined),
  };
}

export function callsIn(node: object): CallMention[] {
  if (isTableFunction(node)) return [mention(node.function, true), ...callsIn(node.function.arguments)];
  return [...(isFunction(node) ? [mention(node, false)] : []), ...partsOf(node).flatMap(callsIn)];
}
