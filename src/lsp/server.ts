/** The language server: the protocol's messages, handed to the project that each file is in. */
import { dirname, resolve, sep } from "node:path";
import type { Readable, Writable } from "node:stream";
import {
  createConnection,
  DidChangeWatchedFilesNotification,
  MarkupKind,
  type ServerCapabilities,
  type TextDocumentPositionParams,
  TextDocumentSyncKind,
  TextDocuments,
  WatchKind,
} from "vscode-languageserver/node";
import { TextDocument } from "vscode-languageserver-textdocument";
import { openFrontEnd } from "../dialects/duckdb/front-end.js";
import { nearestRoot } from "../engine/commands/root.js";
import { isProjectRoot } from "../project/read.js";
import { suggestionsAt } from "./completion.js";
import { type Editor, ProjectFolder, pathOfUri } from "./folder.js";
import { hoverOf } from "./hover.js";
import { definitionOf, mentionAt, referencesAt } from "./navigation.js";
import { completionsOf, rangeOf } from "./protocol.js";
import type { Place, View } from "./view.js";

const capabilities: ServerCapabilities = {
  positionEncoding: "utf-16",
  textDocumentSync: { openClose: true, change: TextDocumentSyncKind.Incremental, save: true },
  hoverProvider: true,
  definitionProvider: true,
  referencesProvider: true,
  completionProvider: { triggerCharacters: [".", "'", '"'] },
};

/** A folder that is removed or renamed is reported as one deletion. */
const watchers = [
  { globPattern: "**/*.{sql,yml,yaml,csv,py,js,mjs,cjs,md}" },
  { globPattern: "**/*", kind: WatchKind.Delete },
];
/** What runs and installs write there is no part of a project. */
const isOutput = (path: string): boolean => /(^|\/)(target|node_modules|\.[^./][^/]*)(\/|$)|\.duckdb/.test(path);

/** Resolves when `signal` is aborted. The library ends the process itself, on `exit` or when the input ends. */
export async function serve(input: Readable, output: Writable, options: Editor["options"]): Promise<void> {
  const connection = createConnection(input, output);
  const documents = new TextDocuments(TextDocument);
  const projects = new Map<string, ProjectFolder>();
  const editor: Editor = {
    options,
    frontEnd: openFrontEnd(),
    documents: () => new Map(documents.all().map((document) => [pathOfUri(document.uri) ?? "", document])),
    publish: (diagnostics) => void connection.sendDiagnostics(diagnostics).catch(() => {}),
    fail: (error) =>
      connection.console.error(`This is a bug in ingot: ${error instanceof Error ? error.stack : error}`),
  };

  function projectAbove(folder: string): ProjectFolder | undefined {
    const root = nearestRoot(folder);
    if (!projects.has(root) && isProjectRoot(root)) projects.set(root, new ProjectFolder(root, editor));
    return projects.get(root);
  }

  /** A file of a package belongs to the project that reads it, though it has a project file of its own above it. */
  function projectsOf(path: string): ProjectFolder[] {
    const readers = [...projects.values()].filter((project) => project.session.has(project.pathOf(path)));
    const [outside] = path.split(/[\\/]dbt_packages[\\/]/);
    return readers.length > 0
      ? readers
      : [projectAbove(outside === path ? dirname(path) : (outside ?? "")) ?? []].flat();
  }

  function onFile(uri: string, act: (project: ProjectFolder, path: string) => void): void {
    const path = pathOfUri(uri);
    if (path !== undefined) for (const project of projectsOf(path)) act(project, project.pathOf(path));
  }

  async function answer<T>(
    { textDocument, position }: TextDocumentPositionParams,
    question: (view: View, place: Place, project: ProjectFolder) => Promise<T | undefined>,
  ): Promise<T | null> {
    const path = pathOfUri(textDocument.uri);
    const [project] = path === undefined ? [] : projectsOf(path);
    return (await project?.ask(path ?? "", position, (view, place) => question(view, place, project))) ?? null;
  }

  const close = async (): Promise<void> =>
    void (await Promise.all([...projects.values()].map(({ session }) => session.close())));

  connection.onInitialize(({ workspaceFolders, rootUri, capabilities: client }) => {
    const cwd = options.cwd ?? ".";
    const folders = (workspaceFolders?.map(({ uri }) => uri) ?? [rootUri ?? []].flat()).flatMap(
      (uri) => pathOfUri(uri) ?? [],
    );
    connection.onInitialized(() => {
      for (const folder of options.projectDir === undefined ? folders : [resolve(cwd, options.projectDir)])
        projectAbove(folder);
      if (client.workspace?.didChangeWatchedFiles?.dynamicRegistration)
        connection.client.register(DidChangeWatchedFilesNotification.type, { watchers }).catch(editor.fail);
    });
    return { capabilities, serverInfo: { name: "ingot" } };
  });
  connection.onShutdown(close);

  const onEdit = ({ document }: { readonly document: TextDocument }): void =>
    onFile(document.uri, ({ session }, path) => session.edit(path));
  documents.onDidChangeContent(onEdit);
  documents.onDidClose(onEdit);
  documents.onDidSave(({ document }) => onFile(document.uri, ({ session }) => session.refresh()));
  connection.onDidChangeWatchedFiles(({ changes }) => {
    const paths = changes.flatMap(({ uri }) => pathOfUri(uri) ?? []);
    for (const [root, project] of projects) {
      const concerns = (path: string): boolean =>
        project.session.has(project.pathOf(path)) || (path.startsWith(root + sep) && !isOutput(project.pathOf(path)));
      if (paths.some(concerns)) project.session.refresh();
    }
  });

  connection.onHover((at) =>
    answer(at, async (view, place) => {
      const mention = await mentionAt(view, place);
      const value = mention && (await hoverOf(view, mention.referent));
      return mention && value
        ? { contents: { kind: MarkupKind.Markdown, value }, range: rangeOf(mention.span) }
        : undefined;
    }),
  );
  connection.onDefinition((at) =>
    answer(at, async (view, place, project) => {
      const mention = await mentionAt(view, place);
      const span = mention && (await definitionOf(view, mention.referent));
      return span && project.locationOf(span);
    }),
  );
  connection.onReferences((at) =>
    answer(at, async (view, place, project) =>
      (await referencesAt(view, place, at.context?.includeDeclaration ?? false)).map((span) =>
        project.locationOf(span),
      ),
    ),
  );
  connection.onCompletion((at) => answer(at, async (view, place) => completionsOf(await suggestionsAt(view, place))));

  documents.listen(connection);
  connection.listen();
  await new Promise((stopped) => options.signal?.addEventListener("abort", stopped));
  await close();
  connection.dispose();
  input.pause();
}
