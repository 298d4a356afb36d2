/** What is known of each subject, and which of them a change has made due to be examined again. */
import { descendants, type Graph } from "../core/graph.js";
import type { Finding } from "./findings.js";
import { EditorMemory } from "./memory.js";
import { changedNodes, type Reading } from "./reading.js";
import { pathOf, type Subject, subjectsOf } from "./subjects.js";

export class Agenda {
  readonly memory = new EditorMemory();
  subjects: readonly Subject[] = [];
  /** Of the last reading that had no cycle. */
  graph: Graph | undefined;
  private reading: Reading | undefined;
  private readonly found = new Map<string, readonly Finding[]>();
  private readonly due = new Set<string>();

  /** The project has been read again. */
  follow(after: Reading): void {
    const [before, formers] = [this.reading, this.subjects.map(({ name }) => name)];
    [this.reading, this.subjects] = [after, subjectsOf(after.project)];
    const names = new Set(this.subjects.map(({ name }) => name));
    const changed = (before && changedNodes(before, after)) ?? [...formers, ...names];
    const isRewritten = (path: string): boolean => before?.files.get(path)?.text !== after.files.get(path)?.text;
    this.memory.forgetDefinitions(changed);
    this.invalidate([...changed, ...this.subjects.filter((each) => isRewritten(pathOf(each))).map(({ name }) => name)]);
    for (const name of formers) if (!names.has(name)) this.found.delete(name);
  }

  /** The target and the files of sources may have changed, and with them whatever failed. */
  doubtInputs(): void {
    const failed = [...this.found].filter(([, found]) => found.some(({ severity }) => severity !== "hint"));
    this.memory.doubt();
    this.invalidate([...this.memory.askedTarget, ...failed.map(([name]) => name)]);
    for (const { name, body } of this.subjects) if (!body) this.due.add(name);
  }

  /** Takes up the sources and seeds that were found to have other columns. */
  followShapes(): void {
    this.invalidate(this.memory.reshaped);
    this.memory.reshaped.clear();
  }

  /** Inputs come before their readers, and checks last. */
  dueSubjects(): Subject[] {
    const due = new Map(this.subjects.filter(({ name }) => this.due.has(name)).map((each) => [each.name, each]));
    return [...new Set([...(this.graph?.order ?? []), ...due.keys()])].flatMap((name) => due.get(name) ?? []);
  }

  /** Tells whether there is, or was, anything to report of it. */
  settle({ name }: Subject, found: readonly Finding[]): boolean {
    const had = this.found.delete(name);
    this.due.delete(name);
    if (found.length > 0) this.found.set(name, found);
    return had || found.length > 0;
  }

  findings(): Finding[] {
    return [...this.found.values()].flat();
  }

  private invalidate(names: Iterable<string>): void {
    const concerned = this.graph ? descendants(this.graph, names) : new Set(names);
    // Checks are not in the graph, and only a template says what it reads.
    const isConcerned = ({ node, body }: Subject): boolean =>
      !node && (body?.kind === "template" ? body.dependsOn.some((input) => concerned.has(input)) : concerned.size > 0);
    for (const { name } of this.subjects.filter(isConcerned)) concerned.add(name);
    this.memory.forgetModels(concerned);
    for (const name of concerned) this.due.add(name);
  }
}
