/** The project's graph, from the names that each model's SQL mentions. Nothing is typed yet. */
import { failure, type IngotError, type Span } from "../core/diagnostic.js";
import { graphOf } from "../core/graph.js";
import type { Project, ProjectNode } from "../core/model/project.js";
import { allReads, ifUnparsed, type Reads } from "../core/resolve/reads.js";
import type { FrontEnd } from "../dialects/duckdb/front-end.js";
import type { ProjectGraph } from "./compiled.js";
import { namesOf } from "./names.js";
import type { Memory } from "./reuse.js";

interface Mention {
  readonly input: string;
  readonly span: Span;
}

function cycleError(cycle: readonly string[], mentions: ReadonlyMap<string, readonly Mention[]>): IngotError {
  const [first = "", second] = cycle;
  return failure({
    code: "cycle",
    model: first,
    span: mentions.get(first)?.find(({ input }) => input === second)?.span,
    message: `These models read each other in a circle: ${[...cycle, first].join(" -> ")}.`,
    help: "Remove one of these reads, or move what the models share into a model of its own.",
  });
}

export async function dependencyGraph(project: Project, frontEnd: FrontEnd, memory: Memory): Promise<ProjectGraph> {
  const names = namesOf(project);
  const known = new Set(project.nodes.map(({ name }) => name));

  const outside = new Map<string, Reads>();

  async function mentionsOf(node: ProjectNode): Promise<Mention[]> {
    if (node.kind !== "model") return [];
    if (node.body.kind === "template") return node.body.dependsOn.map((input) => ({ input, span: node.span }));
    const texts = [node.body.sql, ...(node.derivation?.kind === "checkpointed" ? [node.derivation.increment] : [])];
    const parse = async (): Promise<Reads> =>
      allReads(await Promise.all(texts.map((sql) => frontEnd.reads(sql, project))));
    // SQL that does not parse stops only the commands that need its model.
    const reads = await memory.own(node, "reads", parse).catch(ifUnparsed);
    outside.set(node.name, { ...reads, tables: reads.tables.filter(({ path }) => !names.node(path)) });
    return reads.tables.flatMap(({ path, span }) => {
      const input = names.node(path)?.node.name;
      return input === undefined ? [] : { input, span };
    });
  }

  const mentions = new Map(
    await Promise.all(project.nodes.map(async (node) => [node.name, await mentionsOf(node)] as const)),
  );
  const inputsOf = (name: string): string[] =>
    [...new Set(mentions.get(name)?.map(({ input }) => input))].filter((input) => input !== name && known.has(input));
  const graph = graphOf(new Map([...known].map((name) => [name, inputsOf(name)])));
  if ("cycle" in graph) throw cycleError(graph.cycle, mentions);
  return { ...graph, outside };
}
