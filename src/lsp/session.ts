/** One project in an editor. It follows the edits, examines what they concern, and answers questions in between. */
import PQueue from "p-queue";
import { asTyped, type Diagnostic, IngotError, orMistakes } from "../core/diagnostic.js";
import type { FrontEnd } from "../dialects/duckdb/front-end.js";
import { readOptions, type WorkspaceOptions, workspaceOn } from "../engine/commands/open.js";
import type { Workspace } from "../engine/workspace.js";
import { Agenda } from "./agenda.js";
import { type Finding, findingsOf } from "./findings.js";
import { type Reading, readLeniently, withEditedSql } from "./reading.js";
import { hasText, pathOf, type Subject } from "./subjects.js";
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
/** A target or a template's query may be slow. It is stopped once other work has waited this long, and in the end anyway. */
const [PATIENCE_MILLISECONDS, LONGEST_MILLISECONDS] = [500, 30_000];
const CONNECT_SECONDS = 2;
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
  /** Stops the work in the background, which stays due. */
  private background = new AbortController();

  constructor(private readonly host: Host) {
    this.schedule();
  }

  has(path: string): boolean {
    return this.reading?.files.has(path) ?? false;
  }

  edit(path: string): void {
    this.edited.add(path);
    this.hurry();
    this.schedule();
  }

  /** Files, and the columns of sources, may have changed. */
  refresh(): void {
    this.isDiskInDoubt = true;
    this.schedule();
  }

  /** It goes before all other work. Undefined while the project has never been read without a mistake that stops that. */
  ask<T>(question: (view: View) => Promise<T>): Promise<T | undefined> {
    this.hurry();
    return this.queue.add(() => this.turn(question), QUESTION);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.background.abort();
    await this.queue.onIdle();
  }

  private get hasNews(): boolean {
    return this.edited.size > 0 || this.isDiskInDoubt;
  }

  private hurry(): void {
    const { background } = this;
    setTimeout(() => background.abort(), PATIENCE_MILLISECONDS).unref();
  }

  private schedule(): void {
    if (this.isClosed || this.queue.sizeBy(BACKGROUND) > 0) return;
    const examine = (): Promise<void> => {
      this.background = new AbortController();
      return this.turn((view) => this.examineSome(view), this.background.signal);
    };
    this.queue.add(examine, BACKGROUND).catch(this.host.fail);
  }

  private async turn<T>(work: (view: View) => Promise<T>, ...signals: AbortSignal[]): Promise<T | undefined> {
    const frontEnd = this.host.frontEnd.borrow();
    const limit = new AbortController();
    const timer = setTimeout(() => limit.abort(), LONGEST_MILLISECONDS).unref();
    const open = (reading: Reading): Promise<Workspace> =>
      this.open(reading, frontEnd, AbortSignal.any([limit.signal, ...signals]));
    const tried = this.hasNews ? await this.catchUp(frontEnd, open) : undefined;
    const { reading, agenda } = this;
    if (!reading) return void this.report([]);
    const ws = tried ?? (await open(reading));
    try {
      return await work({ ws, reading, memory: agenda.memory, subjects: agenda.subjects.filter(hasText) });
    } finally {
      clearTimeout(timer);
      await ws.close();
      agenda.followShapes();
      if (agenda.dueSubjects().length > 0 || this.unsettled.size > 0) this.schedule();
    }
  }

  private open({ project }: Reading, frontEnd: FrontEnd, signal: AbortSignal): Promise<Workspace> {
    const options = { ...this.host.options, ...examining, signal, startedAt: Date.now(), memory: this.agenda.memory };
    const target =
      "host" in project.target ? { ...project.target, connectTimeoutSeconds: CONNECT_SECONDS } : project.target;
    return workspaceOn({ ...project, target }, frontEnd, options);
  }

  /** Reads the project again, and gives the workspace in which the new reading was tried. */
  private async catchUp(
    frontEnd: FrontEnd,
    open: (reading: Reading) => Promise<Workspace>,
  ): Promise<Workspace | undefined> {
    const { agenda, reading: last, isDiskInDoubt } = this;
    const [path, other] = this.edited;
    for (const each of this.edited) this.unsettled.add(each);
    this.edited.clear();
    this.isDiskInDoubt = false;
    if (isDiskInDoubt) agenda.doubtInputs();

    let ws: Workspace | undefined;
    const accept = async (reading: Reading): Promise<void> => {
      agenda.follow(reading);
      ws = await open(reading);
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
    for (let [subject] = due; subject; [subject] = due) {
      const found = await findingsOf(view, subject).catch((error: unknown) => {
        if (!view.ws.signal?.aborted) this.host.fail(error);
        return [];
      });
      if (this.background.signal.aborted) break;
      due.shift();
      if (this.agenda.settle(subject, found) || this.unsettled.size > 0) this.report(due);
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
