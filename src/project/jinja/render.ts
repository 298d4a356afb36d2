/** Statements, and the ways to run a template. */
import { failure, placeOf, type Span } from "../../core/diagnostic.js";
import { limits } from "../../core/limits.js";
import { call, type Environment, evaluate, evaluateArguments, type Scope } from "./evaluate.js";
import { type Argument, type Expression, parseArguments, parseExpression } from "./expression.js";
import { Returned } from "./globals.js";
import { longestSequence } from "./iterator.js";
import { loopOver } from "./loop.js";
import { joinParts, type Part } from "./parts.js";
import { assignmentOf, blockName, type ParsedTemplate, type Statement } from "./syntax.js";
import {
  type Callable,
  HostObject,
  iterate,
  str,
  TemplateFault,
  truthy,
  tuple,
  Undefined,
  type Value,
} from "./values.js";

type Jump = "break" | "continue" | undefined;

const deepestCalls = 200;

/** The statements being run, outermost first. Rendering is synchronous, so one stack serves all templates. */
const running: Statement[] = [];
let calls = 0;

/** The tag of the outermost template that is being evaluated, for a host function that wants to remember its caller. */
export function currentTag(): Span | undefined {
  const file = running[0]?.span.file;
  return running.findLast(({ span }) => span.file === file)?.span;
}

const childOf = (parent: Scope): Scope => ({ environment: parent.environment, names: new Map(), parent });
const malformed = (tag: string): TemplateFault =>
  new TemplateFault(`This ${tag} tag is malformed.`, "Correct the Jinja syntax.", "template-syntax");

function assign(target: Expression, value: Value, scope: Scope): void {
  if (target.kind === "name") scope.names.set(target.name, value);
  else if (target.kind === "tuple") {
    const items = iterate(value);
    if (items.length !== target.items.length)
      throw new TemplateFault(`Cannot unpack ${items.length} values into ${target.items.length} names.`);
    for (const [at, part] of target.items.entries()) assign(part, items[at] ?? null, scope);
  } else {
    if (target.kind !== "attribute") throw malformed("set");
    const owner = evaluate(target.owner, scope);
    if (!(owner instanceof HostObject && owner.behaviour.assign)) {
      throw new TemplateFault(
        "Only the attributes of a namespace can be set.",
        "Make the object with namespace(), or use update() on a dict.",
      );
    }
    owner.behaviour.assign(target.name, value);
  }
}

function capture(body: ParsedTemplate, scope: Scope): string {
  const output: Part[] = [];
  run(body, scope, output);
  return output.map(({ text }) => text).join("");
}

/** A block's text through `chain`, such as `trim | upper`. */
function filtered(body: ParsedTemplate, chain: string, scope: Scope): Value {
  const inner = childOf(scope);
  inner.names.set("_text", capture(body, childOf(scope)));
  return evaluate(parseExpression(chain ? `_text | ${chain}` : "_text"), inner);
}

function runSet({ head, body }: Statement, scope: Scope): void {
  const sides = assignmentOf(head);
  const [target = "", ...chain] = sides ?? head.split("|");
  assign(
    parseExpression(target),
    sides ? evaluate(parseExpression(sides[1]), scope) : filtered(body, chain.join("|"), scope),
    scope,
  );
}

function runFor({ head, body, otherwise }: Statement, scope: Scope, output: Part[]): Jump {
  const [, names, source, recursive] = /^(.+?)\bin\b(\s*\S.*?)(\srecursive\s*)?$/s.exec(head) ?? [];
  if (names === undefined || source === undefined) throw malformed("for");
  const [target, written] = [parseExpression(names), parseExpression(source)];
  const [sequence, condition] = written.kind === "choice" && !written.no ? [written.yes, written.test] : [written];
  const holding = (item: Value): Scope => {
    const inner = childOf(scope);
    assign(target, item, inner);
    return inner;
  };
  function over(given: Value | undefined, depth: number, into: Part[]): Jump {
    if (depth > deepestCalls) throw new TemplateFault(`The loop calls itself more than ${deepestCalls} deep.`);
    // As in Python, the loop sees what its own body adds to the list or takes from it.
    const all = iterate(given);
    const items = condition ? all.filter((item) => truthy(evaluate(condition, holding(item)))) : all;
    const count = items.length;
    const recurse: Callable = ([children]) => {
      const parts: Part[] = [];
      over(children, depth + 1, parts);
      return parts.map(({ text }) => text).join("");
    };
    const loopAt = loopOver(items, depth, recursive ? recurse : undefined);
    for (const [at, item] of items.entries()) {
      if (at > count + longestSequence) throw new TemplateFault("The loop keeps adding to its own list.");
      const inner = holding(item);
      inner.names.set("loop", loopAt(at));
      if (run(body, inner, into) === "break") break;
    }
    return count === 0 ? run(otherwise, childOf(scope), into) : undefined;
  }
  return over(evaluate(sequence, scope), 0, output);
}

const mentions = (body: ParsedTemplate, word: string): boolean =>
  body.some(
    (each) =>
      (each.tag !== "text" && each.head.includes(word)) || mentions(each.body, word) || mentions(each.otherwise, word),
  );

function macro(name: string, parameters: () => readonly Argument[], body: ParsedTemplate, home: Scope): Callable {
  return (args, keywords) => {
    const scope = childOf(home);
    const rest = new Map<Value, Value>(keywords);
    const declared = parameters();
    for (const [at, parameter] of declared.entries()) {
      const [key, fallback] =
        parameter.value.kind === "name" && !parameter.key ? [parameter.value.name] : [parameter.key, parameter.value];
      if (key === undefined) throw malformed("macro");
      const given = at < args.length ? args[at] : keywords.get(key);
      if (at >= args.length) rest.delete(key);
      scope.names.set(key, given !== undefined ? given : fallback ? evaluate(fallback, scope) : new Undefined(key));
    }
    if (rest.has("caller")) scope.names.set("caller", rest.get("caller") ?? null);
    rest.delete("caller");
    const [stray] = rest.keys();
    if (stray !== undefined && !mentions(body, "kwargs"))
      throw new TemplateFault(`The macro ${name} has no argument ${str(stray)}.`, "Correct the call.");
    if (args.length > declared.length && !mentions(body, "varargs")) {
      throw new TemplateFault(`The macro ${name} takes at most ${declared.length} arguments.`, "Correct the call.");
    }
    if (!scope.names.has("kwargs")) scope.names.set("kwargs", rest);
    if (!scope.names.has("varargs")) scope.names.set("varargs", tuple(args.slice(declared.length)));
    try {
      if (++calls > deepestCalls)
        throw new TemplateFault(
          `Macros call each other more than ${deepestCalls} deep.`,
          `Give ${name} a case that ends the recursion.`,
        );
      // A `return` in the body of a call block ends the macro that the block is in.
      return name === "caller" ? capture(body, scope) : untilReturn(() => capture(body, scope));
    } finally {
      calls--;
    }
  };
}

function untilReturn(work: () => Value): Value {
  try {
    return work();
  } catch (thrown) {
    if (thrown instanceof Returned) return thrown.value;
    throw thrown;
  }
}

function defineMacro(block: Statement, home: Scope): Callable {
  const written = block.head.slice(block.head.indexOf("(") + 1, block.head.lastIndexOf(")"));
  let parameters: readonly Argument[] | undefined;
  const declared = (): readonly Argument[] => {
    parameters ??= parseArguments(written);
    return parameters;
  };
  return macro(blockName(block), declared, block.body, home);
}

function runCall({ head, body }: Statement, scope: Scope): Value {
  const [, parameters = "", written = ""] = /^(?:\(([^)]*)\))?(.*)$/s.exec(head) ?? [];
  const expression = parseExpression(written);
  if (expression.kind !== "call") throw malformed("call");
  const [args, keywords] = evaluateArguments(expression.args, scope);
  return call(
    evaluate(expression.callee, scope),
    args,
    keywords.set(
      "caller",
      macro("caller", () => parseArguments(parameters), body, scope),
    ),
  );
}

function runOne(statement: Statement, scope: Scope, output: Part[]): Jump {
  const { tag, head, body, span } = statement;
  const write = (value: Value): number => output.push({ text: str(value), span });
  switch (tag) {
    case "print":
    case "output": {
      const value = evaluate(parseExpression(head), scope);
      if (value instanceof Undefined && scope.environment.undefinedValues === "strict") throw value.fault();
      write(value);
      break;
    }
    case "if":
      return run(truthy(evaluate(parseExpression(head), scope)) ? body : statement.otherwise, scope, output);
    case "for":
      return runFor(statement, scope, output);
    case "with":
      return run(body, { ...childOf(scope), names: evaluateArguments(parseArguments(head), scope)[1] }, output);
    case "block":
      return run(body, childOf(scope), output);
    case "autoescape":
      if (!truthy(evaluate(parseExpression(head), scope))) return run(body, scope, output);
      throw new TemplateFault(
        "ingot does not support autoescape.",
        "Escape each value with `| e`.",
        "unsupported-feature",
      );
    case "break":
    case "continue":
      return tag;
    case "set":
      runSet(statement, scope);
      break;
    case "do":
      evaluate(parseExpression(head), scope);
      break;
    case "macro":
      scope.names.set(blockName(statement), defineMacro(statement, scope));
      break;
    case "call":
      write(runCall(statement, scope));
      break;
    case "filter":
      write(filtered(body, head, scope));
      break;
  }
  return undefined;
}

/** Gives a fault the place of its tag and, inside a macro, that of the call. */
function located(thrown: unknown, span: Span): unknown {
  const fault =
    thrown instanceof RangeError ? new TemplateFault(`A value is out of range: ${thrown.message}.`) : thrown;
  if (!(fault instanceof TemplateFault)) return thrown;
  const outer = currentTag() ?? span;
  const { code, help, message } = fault;
  // A macro that has no path is one of ingot's own, whose text would tell the user nothing.
  if (span.file.path === "")
    return failure({ code, help, message, span: running.findLast((each) => each.span.file.path !== "")?.span });
  return failure({
    code,
    help,
    span,
    message: outer.file === span.file || !outer.file.path ? message : `${message} Called from ${placeOf(outer)}.`,
  });
}

function within<T>(statement: Statement, work: () => T): T {
  running.push(statement);
  try {
    return work();
  } catch (thrown) {
    throw located(thrown, statement.span);
  } finally {
    running.pop();
  }
}

function run(statements: ParsedTemplate, scope: Scope, output: Part[]): Jump {
  if (output.length > limits.tokens) {
    throw new TemplateFault(`The template writes more than ${limits.tokens} pieces of text.`, "Loop over fewer items.");
  }
  for (const statement of statements) {
    if (statement.tag === "text") output.push({ text: statement.head, span: statement.span, verbatim: true });
    else {
      const jump = within(statement, () => runOne(statement, scope, output));
      if (jump) return jump;
    }
  }
  return undefined;
}

const topScope = (environment: Environment): Scope => ({ environment, names: new Map() });

export const renderTemplate = (template: ParsedTemplate, environment: Environment): string =>
  str(untilReturn(() => capture(template, topScope(environment))));

/** The same text, as a file named `path` whose places lead back to the template. */
export function renderSpan(template: ParsedTemplate, environment: Environment, path: string): Span {
  const output: Part[] = [];
  const returned = untilReturn(() => run(template, topScope(environment), output) ?? null);
  return joinParts(path, returned === null ? output : [{ text: str(returned) }]);
}

/** The value itself if the template is one `{{ }}` and nothing else, otherwise its text. */
export function renderValue(template: ParsedTemplate, environment: Environment): Value {
  const [only] = template;
  if (only?.tag !== "output" || template.length > 1) return renderTemplate(template, environment);
  return within(only, () => untilReturn(() => evaluate(parseExpression(only.head), topScope(environment))));
}

/** A `{% macro %}`, or a custom block with a head like one, as a function. */
export const macroOf = (block: Statement, environment: Environment): Callable =>
  defineMacro(block, topScope(environment));
