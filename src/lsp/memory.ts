/** What is compiled stays in memory between keystrokes, until the session says that it is out of date. */
import type { Memory } from "../compiler/reuse.js";
import { isAway } from "../compiler/sources.js";
import { hasCode, type IngotError } from "../core/diagnostic.js";
import { digest } from "../core/fingerprint.js";
import type { ProjectNode } from "../core/model/project.js";
import type { Field } from "../core/types.js";

type Steps = Map<string, Map<string, unknown>>;

async function kept<Value>(steps: Steps, name: string, step: string, compute: () => Promise<Value>): Promise<Value> {
  const known = steps.get(name) ?? new Map<string, unknown>();
  steps.set(name, known);
  if (!known.has(step)) known.set(step, await compute());
  return known.get(step) as Value;
}

export class EditorMemory implements Memory {
  private readonly ofDefinitions: Steps = new Map();
  private readonly ofModels: Steps = new Map();
  private readonly shapes = new Map<string, { readonly value: unknown; readonly isDoubted: boolean }>();
  private unreachable: IngotError | undefined;
  /** The models whose columns only the target could tell. */
  readonly askedTarget = new Set<string>();
  /** The sources and seeds that turned out to have changed since they were doubted. */
  readonly reshaped = new Set<string>();
  /** Of each node when it last compiled. They serve its readers while it is being edited. */
  readonly lastColumns = new Map<string, readonly Field[]>();

  own<Value>({ name }: ProjectNode, step: string, compute: () => Promise<Value>): Promise<Value> {
    return kept(this.ofDefinitions, name, step, compute);
  }

  step<Value>(name: string, step: string, compute: () => Promise<Value>): Promise<Value> {
    return kept(this.ofModels, name, step, compute);
  }

  readonly reuse: Memory["reuse"] = () => (name, step, compute, isSelfContained) =>
    this.step(name, step, async () => {
      const value = await compute();
      if (isSelfContained?.(value) === false) this.askedTarget.add(name);
      return value;
    });

  async shape<Value>({ name }: ProjectNode, compute: () => Promise<Value>): Promise<Value> {
    const before = this.shapes.get(name);
    if (before && !before.isDoubted) return before.value as Value;
    const value = await compute().catch((error: unknown) => {
      if (before && (isAway(error) || error === this.unreachable)) return before.value as Value;
      if (before) this.reshaped.add(name);
      this.shapes.delete(name);
      throw error;
    });
    if (before && digest(before.value) !== digest(value)) this.reshaped.add(name);
    this.shapes.set(name, { value, isDoubted: false });
    return value;
  }

  async target<Value>(open: () => Promise<Value>): Promise<Value> {
    if (this.unreachable) throw this.unreachable;
    return open().catch((error: unknown) => {
      if (hasCode(error, "spark-unreachable")) this.unreachable = error;
      throw error;
    });
  }

  readonly keyed: Memory["keyed"] = (_name, _key, _step, compute) => compute();

  /** Unsaved text never reaches the disk. */
  save(): void {}

  /** The target, and each source and seed, is looked at again when it is next needed. */
  doubt(): void {
    this.unreachable = undefined;
    for (const [name, { value }] of this.shapes) this.shapes.set(name, { value, isDoubted: true });
  }

  /** Their own definitions have changed. */
  forgetDefinitions(names: Iterable<string>): void {
    for (const name of names) for (const known of [this.ofDefinitions, this.shapes]) known.delete(name);
  }

  forgetModels(names: Iterable<string>): void {
    for (const name of names) for (const known of [this.ofModels, this.askedTarget]) known.delete(name);
  }
}
