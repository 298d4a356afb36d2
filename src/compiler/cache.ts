/** Compiled models, kept in `.ingot/cache` between commands. Losing the file costs time and nothing else. */
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { deserialize, serialize } from "node:v8";
import type { Project } from "../core/model/project.js";
import type { Secrets } from "../core/secrets/secrets.js";

/** The bundler defines it as a hash of the source. Code that runs from source reuses only its own process's work. */
declare const INGOT_BUILD: string | undefined;
const build = typeof INGOT_BUILD === "string" ? INGOT_BUILD : randomUUID();

/** The steps of one entry share parts of the IR, so they are kept and dropped together. */
interface Entry {
  readonly key: string;
  readonly steps: Map<string, unknown>;
}

/** Undefined unless this build wrote the file. */
function load(path: string): Map<string, Entry> | undefined {
  try {
    const stored: { readonly build: string; readonly entries: Map<string, Entry> } = deserialize(readFileSync(path));
    return stored.build === build ? stored.entries : undefined;
  } catch {
    return undefined;
  }
}

/** What another build left is of no use, and may hold a secret. */
function sweep(folder: string): void {
  try {
    const caches = readdirSync(folder).filter((name) => name.includes(".models"));
    for (const path of caches.map((name) => join(folder, name))) if (!load(path)) rmSync(path);
  } catch {
    // A folder that is missing or cannot be written is no reason to fail a command.
  }
}

export class CompileCache {
  private readonly path: string;
  private readonly entries: Map<string, Entry>;
  private changed = false;

  constructor(
    { root, target }: Project,
    private readonly secrets: Secrets,
  ) {
    this.path = join(root, ".ingot", "cache", `${encodeURIComponent(target.name)}.models`);
    const entries = load(this.path);
    if (!entries) sweep(dirname(this.path));
    this.entries = entries ?? new Map();
  }

  has(name: string, key: string): boolean {
    return this.entries.get(name)?.key === key;
  }

  /** `key` stands for all that `compute` depends on. Its result is kept if `keeps` accepts it and it has no secret. */
  async step<Value>(
    { name, key, step }: { readonly name: string; readonly key: string; readonly step: string },
    compute: () => Promise<Value>,
    keeps: (value: Value) => boolean = () => true,
  ): Promise<Value> {
    const stepsNow = (): Entry["steps"] | undefined =>
      this.has(name, key) ? this.entries.get(name)?.steps : undefined;
    if (stepsNow()?.has(step)) return stepsNow()?.get(step) as Value;
    const value = await compute();
    if (!keeps(value) || this.secrets.areWithin(value)) return value;
    this.entries.set(name, { key, steps: (stepsNow() ?? new Map()).set(step, value) });
    this.changed = true;
    return value;
  }

  /** The file appears whole or not at all. A folder that cannot be written is no reason to fail a command. */
  save(): void {
    if (!this.changed) return;
    const draft = `${this.path}.${randomUUID()}`;
    try {
      mkdirSync(dirname(this.path), { recursive: true });
      writeFileSync(draft, serialize({ build, entries: this.entries }));
      renameSync(draft, this.path);
    } catch {
      if (existsSync(draft)) rmSync(draft);
    }
  }
}
