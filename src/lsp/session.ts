/** One project in an editor. It follows the edits, examines what they concern, and answers questions in between. */
import PQueue from "p-queue";
import { asTyped, type Diagnostic, IngotError } from "../core/diagnostic.js";
import type { FrontEnd } from "../dialects/duckdb/front-end.js";
import { readOptions, type WorkspaceOptions, workspaceOn } from "../engine/commands/open.js";
import type { Workspace } from "../engine/workspace.js";
import { Agenda } from "./agenda.js";
import { type Finding, findingsOf } from "./findings.js";
import { orMistakes, type Reading, readLeniently, withEditedSql } from "./reading.js";
import { pathOf, type Subject } from "./subjects.js";
import type { View } from "./view.js";

export interface Host {
  readonly options: Omit<WorkspaceOptions, "access">;
  readonly frontEnd: FrontEnd;
  /** The text of the open files, by path. The reports that follow are of this text. */
  takeUnsaved(): ReadonlyMap<string, string>;
  /** Is given all that is known. What the files in `awaited` had is out of date, and those in `settled` have caught up. */
  report(findings: readonly Finding[], paths: { readonly awaited: string[]; readonly settled: string[] }): void;
  /** For a bug in ingot. */
  fail(error: unknown): void;
}

/** A DuckDB file is locked while it is open, so no workspace stays open for much longer than this. */
const TURN_MILLISECONDS = 200;
const [BACKGROUND, QUESTION] = [{ priority: 0 }, { priority: 1 }];
const examining = { access: "read", offline: true, asWritten: true, lockTimeoutSeconds: 0 } as const;

export class Session {
  private readonly queue = new PQueue({ concurrency: 1 });
  private readonly agenda = new Agenda();
  private reading: Reading | undefined;
  private unsaved: ReadonlyMap<string, string> = new Map();
  private problems: readonly Diagnostic[] = [];
  /** The files that were edited since the project was read, and those that have not been reported on since then. */
  private readonly edited = new Set<string>();
  private readonly unsettled = new Set<string>();
  private isDiskInDoubt = true;
  private isClosed = false;

  constructor(private readonly host: Host) {
    this.schedule();
  }

  has(path: string): boolean {
    return this.reading?.files.has(path) ?? false;
  }

  edit(path: string): void {
    this.edited.add(path);
    this.schedule();
  }

  /** Files, and the columns of sources, may have changed. */
  refresh(): void {
    this.isDiskInDoubt = true;
    this.schedule();
  }

  /** It goes before all other work. Undefined while the project has never been read without a mistake that stops that. */
  ask<T>(question: (view: View) => Promise<T>): Promise<T | undefined> {
    return this.queue.add(() => this.turn(question), QUESTION);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.queue.onIdle();
  }

  private get hasNews(): boolean {
    return this.edited.size > 0 || this.isDiskInDoubt;
  }

  private schedule(): void {
    if (this.isClosed || this.queue.sizeBy(BACKGROUND) > 0) return;
    this.queue.add(() => this.turn((view) => this.examineSome(view)), BACKGROUND).catch(this.host.fail);
  }

  private async turn<T>(work: (view: View) => Promise<T>): Promise<T | undefined> {
    const frontEnd = this.host.frontEnd.borrow();
    const tried = this.hasNews ? await this.catchUp(frontEnd) : undefined;
    const { reading, agenda } = this;
    if (!reading) return void this.report([]);
    const ws = tried ?? (await this.open(reading, frontEnd));
    try {
      return await work({ ws, reading, memory: agenda.memory, subjects: agenda.subjects });
    } finally {
      await ws.close();
      agenda.followShapes();
      if (agenda.dueSubjects().length > 0 || this.unsettled.size > 0) this.schedule();
    }
  }

  private open({ project }: Reading, frontEnd: FrontEnd): Promise<Workspace> {
    const options = { ...this.host.options, ...examining, startedAt: Date.now(), memory: this.agenda.memory };
    return workspaceOn(project, frontEnd, options);
  }

  /** Reads the project again, and gives the workspace in which the new reading was tried. */
  private async catchUp(frontEnd: FrontEnd): Promise<Workspace | undefined> {
    const { agenda, reading: last, isDiskInDoubt } = this;
    const [path, other] = this.edited;
    for (const each of this.edited) this.unsettled.add(each);
    this.edited.clear();
    this.isDiskInDoubt = false;
    if (isDiskInDoubt) agenda.doubtInputs();

    let ws: Workspace | undefined;
    const accept = async (reading: Reading): Promise<void> => {
      agenda.follow(reading);
      ws = await this.open(reading, frontEnd);
      [this.reading, agenda.graph] = [reading, ws.graph];
    };
    this.unsaved = this.host.takeUnsaved();
    const options = { ...readOptions(this.host.options, frontEnd, Date.now()), unsaved: this.unsaved };
    const isOneEdit = last && path !== undefined && other === undefined && !isDiskInDoubt && this.problems.length === 0;
    const quick = isOneEdit ? await withEditedSql(last, path, options) : undefined;
    if (quick && !((await orMistakes(() => accept(quick))) instanceof IngotError)) return ws;
    this.problems = await readLeniently(options, last, accept);
    // The last reading that worked goes on serving.
    if (!ws && last) agenda.follow(last);
    return ws;
  }

  /** The edited files come first, and then the open ones. It stops for anything more urgent. */
  private async examineSome(view: View): Promise<void> {
    const [deadline, open] = [Date.now() + TURN_MILLISECONDS, this.unsaved];
    const rankOf = (each: Subject): number => (this.unsettled.has(pathOf(each)) ? 0 : open.has(pathOf(each)) ? 1 : 2);
    const due = this.agenda.dueSubjects().sort((a, b) => rankOf(a) - rankOf(b));
    for (let subject = due.shift(); subject && !this.isClosed; subject = due.shift()) {
      const found = await findingsOf(view, subject).catch((error: unknown) => void this.host.fail(error));
      if (this.agenda.settle(subject, found ?? []) || this.unsettled.size > 0) this.report(due);
      if (this.hasNews || this.queue.sizeBy(QUESTION) > 0 || Date.now() > deadline) break;
    }
    this.report(due);
  }

  private report(due: readonly Subject[]): void {
    const { reading, problems, agenda, unsettled } = this;
    const isAwaited = (path: string): boolean => due.some((subject) => pathOf(subject) === path);
    const [awaited, settled] = [[...unsettled].filter(isAwaited), [...unsettled].filter((path) => !isAwaited(path))];
    for (const path of settled) unsettled.delete(path);
    const isCurrent = ({ span }: Finding): boolean => !(span && reading?.replaced.has(asTyped(span).file.path));
    const found = [...(reading?.project.warnings ?? []), ...agenda.findings()].filter(isCurrent);
    this.host.report([...problems, ...found], { awaited, settled });
  }
}
