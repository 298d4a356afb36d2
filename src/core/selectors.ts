/** Selectors. Spaces unite, commas intersect, and exclusions are taken out last. A format may bring its own. */
import { withoutPrefix } from "./address.js";
import { type IngotError, usageError } from "./diagnostic.js";
import { ancestors, descendants, type Graph } from "./graph.js";
import type { Project, ProjectNode } from "./model/project.js";
import type { Selection } from "./model/tool.js";
import { didYouMean } from "./suggest.js";
import { sameName } from "./types.js";

export type { Selection };

const badSelector = (message: string, help: string): IngotError => usageError({ code: "bad-selector", message, help });

/** `*` stands for any run of characters. Letter case does not count. */
export function fits(pattern: string, candidate: string): boolean {
  const [head = "", ...pieces] = pattern.toLowerCase().split("*");
  const text = candidate.toLowerCase();
  const tail = pieces.pop();
  if (tail === undefined) return head === text;
  let at = head.length;
  for (const piece of pieces) {
    const found = text.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return text.startsWith(head) && text.endsWith(tail) && at <= text.length - tail.length;
}

/** The pattern names the thing itself or something that holds it. */
export const covers = (pattern: string, candidate: string, separator: string): boolean =>
  fits(pattern, candidate) || fits(`${pattern}${separator}*`, candidate);

const fileOf = (node: Pick<ProjectNode, "span">): string => node.span.file.path;

export function inPath(value: string, node: Pick<ProjectNode, "span">): boolean {
  const parts = value.split(/[\\/]/).filter((part) => part !== "" && part !== ".");
  return parts.length === 0 || covers(parts.join("/"), fileOf(node), "/");
}

function materializationOf(node: ProjectNode): string {
  if (node.kind !== "model") return node.kind;
  return ["view", "table", "ephemeral"].includes(node.strategy.kind) ? node.strategy.kind : "incremental";
}

type Method = (value: string, node: ProjectNode, project: Project) => boolean;

const methods = new Map<string, Method>([
  ["tag", (value, node) => node.tags.some((tag) => fits(value, tag))],
  ["path", inPath],
  ["file", (value, node) => covers(value, fileOf(node).split("/").at(-1) ?? "", ".")],
  ["fqn", (value, node) => covers(value, node.name, ".")],
  [
    "source",
    (value, { kind, name }, project) => {
      const short = name.replace(/^sources?[.:]/, "");
      return kind === "source" && [name, short, `${project.name}.${short}`].some((each) => covers(value, each, "."));
    },
  ],
  ["resource_type", (value, node) => value === node.kind],
  // These choose among checks and tests, and so match no node.
  ...["test_type", "test_name", "unit_test"].map((name): [string, Method] => [name, () => false]),
  ["config.materialized", (value, node) => value === materializationOf(node)],
]);

/** The model, seed or source that a name typed by the user stands for. */
export function findNode(project: Project, address: string, scope?: string): ProjectNode | undefined {
  const name = withoutPrefix(address);
  const scoped = scope && name === address ? [`${withoutPrefix(scope)}.${name}`] : [];
  return [...scoped, name, address].flatMap((each) => project.nodes.filter((node) => sameName(node.name, each)))[0];
}

/** As `findNode`, but a name that stands for nothing is the user's mistake. */
export function nodeNamed(project: Project, address: string, scope?: string): ProjectNode {
  const node = findNode(project, address, scope);
  if (!node) throw unknownNode(project, address);
  return node;
}

const unknownNode = (project: Project, address: string): IngotError =>
  usageError({
    code: "unknown-model",
    message: `There is no model, seed or source named ${address}.`,
    help: `${didYouMean(
      withoutPrefix(address),
      project.nodes.map(({ name }) => name),
    )}\`ingot ls\` lists them all.`,
  });

function byMethod(project: Project, method: string, value: string): ProjectNode[] {
  const test = methods.get(method);
  if (test && value) return project.nodes.filter((node) => test(value, node, project));
  if (test) throw badSelector(`The selector ${method}: has no value.`, "Write the value right after the colon.");
  const known = [...methods.keys()];
  throw badSelector(`${method}: is not a kind of selector.`, `${didYouMean(method, known)}Use ${known.join(", ")}.`);
}

/** A pattern may match nothing, but a plain name that matches nothing is a mistake. */
function matching(project: Project, text: string, scope: string | undefined): readonly ProjectNode[] {
  const named = findNode(project, text, scope);
  const colon = text.indexOf(":");
  if (named) return [named];
  if (colon >= 0) return byMethod(project, text.slice(0, colon), text.slice(colon + 1));
  const attempts = [
    ...(scope ? [["fqn", `${scope}.${text}`] as const] : []),
    ["fqn", withoutPrefix(text) || text],
    ["path", text],
    ...(/\.(?:sql|csv|py)$/i.test(text) ? [["file", text] as const] : []),
  ] as const;
  const found = attempts.map(([method, value]) => byMethod(project, method, value)).find((nodes) => nodes.length > 0);
  if (found) return found;
  const isAssertion = [...project.checks, ...project.tests].some(({ name }) => sameName(name, withoutPrefix(text)));
  if (isAssertion || text.includes("*")) return [];
  throw unknownNode(project, text);
}

/** `steps` is the number written beside the `+`, if any. */
function reach(
  names: readonly string[],
  steps: string | undefined,
  next: (name: string) => readonly string[],
): string[] {
  const depths = new Map(names.map((name) => [name, 0]));
  const limit = steps === undefined ? 0 : Number(steps || Number.POSITIVE_INFINITY);
  for (const [name, depth] of depths) {
    if (depth < limit) for (const each of next(name)) if (!depths.has(each)) depths.set(each, depth + 1);
  }
  return [...depths.keys()];
}

function term(project: Project, graph: Graph, text: string, scope: string | undefined): ReadonlySet<string> {
  const [, at, up, core, down] = /^(?:(@)|(\d*)\+)?([^@+][^+]*)(?:\+(\d*))?$/.exec(text) ?? [];
  if (core === undefined) {
    const help = "Write a name or tag:x, with + before it for its ancestors or after it for its descendants.";
    throw badSelector(`"${text}" is not a selector.`, help);
  }
  const names = matching(project, core, scope).map(({ name }) => name);
  if (at) return ancestors(graph, descendants(graph, names));
  return new Set([...reach(names, up, graph.inputsOf), ...reach(names, down, graph.readersOf)]);
}

/** In the graph's order. With no `select`, everything is selected. */
export function selectNodes(project: Project, graph: Graph, selection: Selection): readonly string[] {
  if (project.tool) return graph.order.filter(project.tool.select(selection)?.hasNode ?? (() => true));
  const { select = [], exclude = [], scope } = selection;
  const isWhole = (text: string): boolean =>
    project.nodes.some((node) => sameName(node.name, text) || fileOf(node) === text);
  const union = (selectors: readonly string[]): ReadonlySet<string> =>
    new Set(
      selectors
        .flatMap((text) => (isWhole(text.replace(/^\+|\+$/g, "")) ? [text] : text.trim().split(/\s+/)))
        .flatMap((word) => {
          const [first = [], ...others] = word.split(",").map((text) => term(project, graph, text, scope));
          return [...first].filter((name) => others.every((other) => other.has(name)));
        }),
    );
  const [selected, excluded] = [select.length > 0 ? union(select) : undefined, union(exclude)];
  return graph.order.filter((name) => (selected?.has(name) ?? true) && !excluded.has(name));
}
