/** Decides what of a model's compilation can be taken from the cache, by a hash of all that went into it. */
import type { SourceFile } from "../core/diagnostic.js";
import { digest } from "../core/fingerprint.js";
import type { Graph } from "../core/graph.js";
import { memoized } from "../core/lazy.js";
import type { Project, ProjectNode } from "../core/model/project.js";
import type { Secrets } from "../core/secrets/secrets.js";
import { CompileCache } from "./cache.js";
import type { Compiler } from "./compiled.js";

const fileDigests = new WeakMap<SourceFile, string>();

function digestOf(file: SourceFile): string {
  const known = fileDigests.get(file) ?? digest([file.path, file.text]);
  fileDigests.set(file, known);
  return known;
}

const withFileDigests = (value: unknown, seen?: Set<SourceFile>): string =>
  JSON.stringify(value, (name, part) => {
    if (name !== "file" || typeof part?.text !== "string") return part;
    seen?.add(part);
    return digestOf(part);
  });

/**
 * The hash of each node's own definition, with the project's functions and vars.
 * The cache holds the text of the files that spans point into, so it leaves out a node that is partly declared in
 * another file, which may hold a password, and one whose text was generated.
 */
function definitionsOf({ functions, vars, format }: Project): (node: ProjectNode) => string | undefined {
  const shared = digest(withFileDigests([functions, vars, format]));
  return (node) => {
    if (node.kind === "model" && node.body.kind === "template") return undefined;
    const files = new Set<SourceFile>();
    const text = withFileDigests(node, files);
    return files.size > 1 || [...files].some((file) => file.origin) ? undefined : digest([shared, text]);
  };
}

export type Reuse = <Value>(
  name: string,
  step: string,
  compute: () => Promise<Value>,
  keeps?: (value: Value) => boolean,
) => Promise<Value>;

export interface Compilation {
  readonly project: Project;
  readonly graph: Graph;
  node(name: string): ProjectNode;
  /** Compiles a model, by way of the step "query". Of a source or seed, it gives the columns and where they are. */
  settle(node: ProjectNode): Promise<unknown>;
}

/** What one compilation leaves for the next: in a file between commands, or in an editor between keystrokes. */
export interface Memory {
  /** For what follows from a node's own definition. */
  own<Value>(node: ProjectNode, step: string, compute: () => Promise<Value>): Promise<Value>;
  /** For what follows from a model and all that it reads. */
  reuse(compilation: Compilation): Reuse;
  /** For the shape of a source or a seed, which is not in the project's text. */
  shape<Value>(node: ProjectNode, compute: () => Promise<Value>): Promise<Value>;
  /** For opening the target, which may be known to be out of reach. */
  target<Value>(open: () => Promise<Value>): Promise<Value>;
  readonly keyed: Compiler["kept"];
  save(): void;
}

export const noMemory: Memory = {
  own: (_node, _step, compute) => compute(),
  reuse: () => (_name, _step, compute) => compute(),
  shape: (_node, compute) => compute(),
  target: (open) => open(),
  keyed: (_name, _key, _step, compute) => compute(),
  save() {},
};

export function memoryOnDisk(project: Project, secrets: Secrets): Memory {
  const [cache, definitionOf] = [new CompileCache(project, secrets), definitionsOf(project)];
  return {
    ...noMemory,
    own(node, step, compute) {
      const key = definitionOf(node);
      return key ? cache.step({ name: `${node.name}#names`, key, step }, compute) : compute();
    },
    reuse: (compilation) => reuseOf(cache, compilation),
    keyed: (name, key, step, compute) => cache.step({ name, key, step }, compute),
    save: () => cache.save(),
  };
}

/** A model is reused if its query was kept, and so were those of the models that it reads. */
function reuseOf(cache: CompileCache, { project, graph, node, settle }: Compilation): Reuse {
  const definitionOf = definitionsOf(project);

  const keyOfInput = memoized(async (name: string): Promise<string | undefined> => {
    const input = node(name);
    // The columns of a load are those of its stored table, and the rows of an ephemeral seed are part of the query.
    const varies = input.kind === "model" ? input.strategy.kind === "load" : input.kind === "seed" && input.ephemeral;
    const definition = varies ? undefined : definitionOf(input);
    const settled = definition && (await settle(input).catch(() => undefined));
    if (!settled) return undefined;
    return input.kind === "model" ? keptKey(name) : digest([definition, settled]);
  });

  const keyOf = memoized(async (name: string): Promise<string | undefined> => {
    const definition = definitionOf(node(name));
    const inputs = definition ? await Promise.all(graph.inputsOf(name).map(keyOfInput)) : [];
    return definition && !inputs.includes(undefined) ? digest([project.target.type, definition, inputs]) : undefined;
  });

  async function keptKey(name: string): Promise<string | undefined> {
    const key = await keyOf(name);
    return key && cache.has(name, key) ? key : undefined;
  }

  return async (name, step, compute, keeps) => {
    if (step !== "query") await settle(node(name));
    const key = await (step === "query" ? keyOf(name) : keptKey(name));
    return key ? cache.step({ name, key, step }, compute, keeps) : compute();
  };
}
