/** An editor: it starts `ingot lsp` as a process, and speaks the protocol with it. */
import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { afterAll, vi } from "vitest";
import { createMessageConnection, StreamMessageReader, StreamMessageWriter } from "vscode-languageserver/node";
import { TextDocument } from "vscode-languageserver-textdocument";
import { ingotBin, writeFiles } from "./cli.js";

const running = new Set<() => void>();
afterAll(() => {
  for (const stop of running) stop();
});

/** Stands for the cursor in a piece of text. */
const CURSOR = "‸";

export async function openEditor(dir: string, { args = [], env = {}, program = "" } = {}) {
  const child = spawn(process.execPath, [program || (await ingotBin()), "lsp", ...args], {
    env: { ...process.env, ...env },
  });
  running.add(() => child.kill("SIGKILL"));
  const exited = new Promise((done) => child.on("close", done));
  const connection = createMessageConnection(
    new StreamMessageReader(child.stdout),
    new StreamMessageWriter(child.stdin),
  );
  const [documents, published, complaints] = [new Map<string, TextDocument>(), new Map(), [] as string[]];
  const uriOf = (path: string) => pathToFileURL(join(dir, path)).href;
  const pathOf = (uri: string) => relative(dir, fileURLToPath(uri));
  const onDisk = (path: string) => (existsSync(join(dir, path)) ? readFileSync(join(dir, path), "utf8") : "");
  const documentOf = (path: string) => documents.get(path) ?? TextDocument.create("", "sql", 0, onDisk(path));

  child.stderr.on("data", (chunk) => complaints.push(String(chunk)));
  connection.onNotification("window/logMessage", ({ message }) => void complaints.push(message));
  connection.onNotification("textDocument/publishDiagnostics", (each) => void published.set(pathOf(each.uri), each));
  connection.listen();
  const { capabilities } = await connection.sendRequest("initialize", {
    processId: null,
    capabilities: {},
    rootUri: pathToFileURL(dir).href,
  });
  await connection.sendNotification("initialized", {});

  /** `path:line text`, with the text that the range covers as the editor has it. */
  const shown = ({ uri, range }) =>
    `${pathOf(uri)}:${range.start.line + 1} ${documentOf(pathOf(uri)).getText(range)}`.trim();

  const diagnostics = (path: string) =>
    (published.get(path)?.diagnostics ?? []).map(({ code, severity, message, range }) => {
      return { code, severity, message, at: documentOf(path).getText(range), line: range.start.line + 1 };
    });

  const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 60_000, interval: 10 });

  /** Sends only the part that changed, as editors do. It does not wait. */
  function send(path: string, text: string): number {
    const before = documents.get(path);
    const version = (before?.version ?? 0) + 1;
    const textDocument = { uri: uriOf(path), version };
    documents.set(path, TextDocument.create(textDocument.uri, "sql", version, text));
    if (!before) {
      connection.sendNotification("textDocument/didOpen", {
        textDocument: { ...textDocument, languageId: "sql", text },
      });
      return version;
    }
    const old = before.getText();
    const differs = [...old].findIndex((character, at) => [...text][at] !== character);
    const start = [...old]
      .slice(0, differs < 0 ? undefined : differs)
      .join("")
      .replace(/\r$/, "").length;
    const range = { start: before.positionAt(start), end: before.positionAt(old.length) };
    connection.sendNotification("textDocument/didChange", {
      textDocument,
      contentChanges: [{ range, text: text.slice(start) }],
    });
    return version;
  }

  /** Gives the file's diagnostics for this very text. */
  async function type(path: string, text = onDisk(path)) {
    published.delete(path);
    const version = send(path, text);
    await eventually(() => {
      if (published.get(path)?.version !== version) throw new Error(`Nothing came for ${path}. ${complaints}`);
    });
    return diagnostics(path);
  }

  /** `around` is some of the file's text, with the cursor in it. */
  function ask(method: string, path: string, around: string, more = {}) {
    const document = documentOf(path);
    const start = document.getText().indexOf(around.replace(CURSOR, ""));
    if (start < 0) throw new Error(`${path} has no ${around}`);
    const position = document.positionAt(start + around.indexOf(CURSOR));
    return connection.sendRequest(`textDocument/${method}`, { textDocument: { uri: uriOf(path) }, position, ...more });
  }

  async function completions(path: string, text: string) {
    send(path, text.replace(CURSOR, ""));
    return (await ask("completion", path, text)) ?? [];
  }

  return {
    ...{ capabilities, complaints, exited, child, diagnostics, eventually, send, type, completions },
    codes: (path: string) => diagnostics(path).map(({ code }) => code),
    hover: async (path: string, around: string) => (await ask("hover", path, around))?.contents.value,
    hovered: async (path: string, around: string) => documentOf(path).getText((await ask("hover", path, around)).range),
    definition: (path: string, around: string) =>
      ask("definition", path, around).then((found) => found && shown(found)),
    references: async (path: string, around: string, includeDeclaration = false) =>
      (await ask("references", path, around, { context: { includeDeclaration } })).map(shown).sort(),
    labels: async (path: string, text: string) => (await completions(path, text)).map(({ label }) => label),
    /** The file's text once the suggestion is taken. */
    async accept(path: string, text: string, label: string) {
      const { textEdit } = (await completions(path, text)).find((each) => each.label === label);
      return TextDocument.applyEdits(documentOf(path), [textEdit]);
    },
    close(path: string) {
      documents.delete(path);
      return connection.sendNotification("textDocument/didClose", { textDocument: { uri: uriOf(path) } });
    },
    save(path: string) {
      writeFiles(dir, { [path]: documentOf(path).getText() });
      return connection.sendNotification("textDocument/didSave", { textDocument: { uri: uriOf(path) } });
    },
    changedOnDisk: (path: string) =>
      connection.sendNotification("workspace/didChangeWatchedFiles", { changes: [{ uri: uriOf(path), type: 2 }] }),
    async quit() {
      await connection.sendRequest("shutdown");
      await connection.sendNotification("exit");
      return exited;
    },
  };
}
