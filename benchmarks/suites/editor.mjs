// The time from a keystroke to its diagnostics, against a warm `explain` of the same 500 models.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { createMessageConnection, StreamMessageReader, StreamMessageWriter } from "vscode-languageserver/node";
import { feedOf } from "../feed.mjs";
import { folderWith, ingot, interleaved, median, printTable, timed } from "../measure.mjs";
import { plainFiles } from "../tools/dbt.mjs";
import { ingotTool } from "../tools/ingot.mjs";
import { manyModels } from "./compile.mjs";

/** It is in the middle of its chain, and its reader needs its `amount`. */
const [EDITED, READER] = ["models/m249.sql", "models/m250.sql"];
const PHRASE = " HAVING count(amount) > 0 AND min(device_id) >= 0";
const BETWEEN_KEYSTROKES = 120;

async function startServer(folder) {
  const child = spawn(ingot[0], [ingot[1], "lsp"], { stdio: ["pipe", "pipe", "inherit"] });
  const connection = createMessageConnection(
    new StreamMessageReader(child.stdout),
    new StreamMessageWriter(child.stdin),
  );
  const uriOf = (path) => pathToFileURL(join(folder, path)).href;
  let [version, listener] = [0, () => {}];
  connection.onNotification("textDocument/publishDiagnostics", (published) => listener(published));
  connection.listen();
  await connection.sendRequest("initialize", { processId: null, capabilities: {}, rootUri: uriOf("") });
  await connection.sendNotification("initialized", {});

  /** Gives the seconds until the diagnostics of this text come, or the first of another file that `accepts` takes. */
  async function type(text, path = EDITED, accepts = (published) => published.version === version) {
    const [started, textDocument] = [performance.now(), { uri: uriOf(EDITED), version: ++version }];
    const answered = new Promise((done) => {
      listener = (published) => published.uri === uriOf(path) && accepts(published) && done();
    });
    if (version > 1)
      connection.sendNotification("textDocument/didChange", { textDocument, contentChanges: [{ text }] });
    else
      connection.sendNotification("textDocument/didOpen", {
        textDocument: { ...textDocument, languageId: "sql", text },
      });
    await answered;
    return (performance.now() - started) / 1000;
  }

  async function stop() {
    await connection.sendRequest("shutdown");
    await Promise.all([once(child, "close"), connection.sendNotification("exit")]);
  }

  return { type, stop };
}

const hasError = ({ diagnostics }) => diagnostics.some(({ severity }) => severity === 1);

async function typing(files) {
  const folder = folderWith("editor", files);
  await feedOf(1000, 10).load(join(folder, "warehouse.duckdb"), "v1.5.0");
  const [cold, explain] = [1, 2].map(() => timed(ingotTool().compile, folder).seconds);
  const [server, text] = [await startServer(folder), files[EDITED].trimEnd()];
  const opening = await server.type(text);
  // Meanwhile the server examines the other models.
  await pause(2000 * cold);

  const [keystrokes, readers] = [[], []];
  for (let length = 1; length <= PHRASE.length; length++) {
    keystrokes.push(await server.type(text + PHRASE.slice(0, length)));
    await pause(BETWEEN_KEYSTROKES);
  }
  for (let round = 0; round < 9; round++) {
    readers.push(await server.type(text.replace("AS amount", `AS amount${round}`), READER, hasError));
    await server.type(text, READER, (published) => !hasError(published));
    await pause(BETWEEN_KEYSTROKES);
  }
  await server.stop();
  return { explain, opening, keystroke: median(keystrokes), slowest: Math.max(...keystrokes), reader: median(readers) };
}

export async function editor({ runs }) {
  const models = manyModels(500);
  const projects = { Native: ingotTool().files(models), dbt: plainFiles(models) };
  const contenders = Object.entries(projects).map(([name, files]) => [name, () => typing(files)]);
  const results = await interleaved(Object.fromEntries(contenders), runs);
  const milliseconds = (seconds) => `${Math.round(seconds * 1000)} ms`;
  printTable(
    ["500 models", "Warm `explain`", "First diagnostics", "A keystroke", "The slowest", "A broken reader"],
    Object.entries(results).map(([name, { explain, opening, keystroke, slowest, reader }]) => [
      ...[name, milliseconds(explain), milliseconds(opening)],
      ...[keystroke, slowest, reader].map((seconds) => `${milliseconds(seconds)}, ${(seconds / explain).toFixed(3)}x`),
    ]),
  );
}
