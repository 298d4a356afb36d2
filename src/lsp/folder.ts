/** One project as the editor knows it: by the URIs of its files. */
import { resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type * as lsp from "vscode-languageserver/node";
import type { TextDocument } from "vscode-languageserver-textdocument";
import { asTyped, IngotError, isWritten, orMistakes, type Span, wholeFile } from "../core/diagnostic.js";
import { Secrets } from "../core/secrets/secrets.js";
import { readText, shownPath } from "../project/files.js";
import { projectFileIn } from "../project/read.js";
import type { Finding } from "./findings.js";
import { diagnosticOf, linesOf, rangeOf } from "./protocol.js";
import { type Host, Session } from "./session.js";
import type { Place, View } from "./view.js";

export interface Editor extends Pick<Host, "options" | "frontEnd" | "fail"> {
  /** The open files, by absolute path. */
  documents(): ReadonlyMap<string, TextDocument>;
  publish(diagnostics: lsp.PublishDiagnosticsParams): void;
}

export const pathOfUri = (uri: string): string | undefined =>
  uri.startsWith("file:") ? resolve(fileURLToPath(uri)) : undefined;

export class ProjectFolder {
  readonly session: Session;
  private readonly secrets: Secrets;
  /** By path: what the editor was last sent, and the version of the text that the session last took. */
  private readonly published = new Map<string, string>();
  private versions = new Map<string, number>();

  constructor(
    private readonly root: string,
    private readonly editor: Editor,
  ) {
    const { options, frontEnd, fail } = editor;
    this.secrets = new Secrets(options.env, options.vars);
    this.session = new Session({
      options: { ...options, projectDir: root, secrets: this.secrets },
      frontEnd,
      fail: (error) => fail(this.secrets.hideIn(error)),
      takeUnsaved: () => {
        this.versions = this.ofOpenFiles(({ version }) => version);
        return this.ofOpenFiles((document) => document.getText());
      },
      report: (findings, paths) => this.publish(findings, paths),
    });
  }

  pathOf(absolute: string): string {
    return shownPath(this.root, absolute);
  }

  locationOf(span: Span): lsp.Location {
    return { uri: this.uriOf(span.file.path), range: rangeOf(span) };
  }

  /** Undefined where the project or the file cannot be read. */
  ask<T>(
    absolute: string,
    position: lsp.Position,
    question: (view: View, place: Place) => Promise<T>,
  ): Promise<T | undefined> {
    return this.session.ask(async (view) => {
      const unsaved = this.ofOpenFiles((document) => document.getText());
      const answer = await orMistakes(() => {
        const { file } = readText({ root: this.root, unsaved }, absolute);
        return question(view, { file, offset: linesOf(file).offsetAt(position) });
      }).catch((error: unknown) => (view.ws.signal?.aborted ? undefined : Promise.reject(error)));
      return answer instanceof IngotError ? undefined : answer;
    });
  }

  private ofOpenFiles<T>(take: (document: TextDocument) => T): Map<string, T> {
    return new Map([...this.editor.documents()].map(([absolute, document]) => [this.pathOf(absolute), take(document)]));
  }

  /** An editor knows an open file by its own spelling of the URI. */
  private uriOf(path: string): string {
    const absolute = resolve(this.root, path);
    return this.editor.documents().get(absolute)?.uri ?? pathToFileURL(absolute).href;
  }

  /** What has no place in a file is shown at the top of the project's. */
  private placeOf({ span }: Finding): Span {
    const isInFile = isWritten(span) && !/^(<|--)/.test(span.file.path);
    return isInFile ? asTyped(span) : wholeFile(projectFileIn(this.root) ?? "ingot.yml", "");
  }

  private publish(findings: readonly Finding[], { awaited, settled }: Parameters<Host["report"]>[1]): void {
    const byPath = new Map(
      [...this.published.keys(), ...settled].map((path) => [path, new Map<string, lsp.Diagnostic>()]),
    );
    for (const finding of findings) {
      const span = this.placeOf(finding);
      const here = byPath.get(span.file.path) ?? new Map<string, lsp.Diagnostic>();
      // The readers of a function or a source may all find one mistake in it.
      byPath.set(span.file.path, here.set(`${span.start} ${finding.message}`, diagnosticOf(finding, span)));
    }
    for (const [path, found] of byPath) {
      const text = JSON.stringify([...found.values()]);
      if (awaited.includes(path) || (this.published.get(path) === text && !settled.includes(path))) continue;
      if (found.size > 0) this.published.set(path, text);
      else this.published.delete(path);
      const diagnostics = [...found.values()].map((each) => ({
        ...each,
        message: this.secrets.hide(String(each.message)),
      }));
      const version = this.versions.get(path);
      this.editor.publish({ uri: this.uriOf(path), diagnostics, ...(version !== undefined && { version }) });
    }
  }
}
