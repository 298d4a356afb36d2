/** Starts `ingot lsp` for the window. The server finds the project of each file by itself. */
import { delimiter, join } from "node:path";
import { workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

let client: LanguageClient | undefined;

export function activate(): Promise<void> {
  const [command = "ingot", ...args] = workspace.getConfiguration("ingot").get<string[]>("command", []);
  const folders = workspace.workspaceFolders?.map(({ uri }) => uri.fsPath) ?? [];
  const PATH = [...folders.map((folder) => join(folder, "node_modules", ".bin")), process.env.PATH].join(delimiter);
  // On Windows, npm installs a command as a script for the shell.
  const options = { env: { ...process.env, PATH }, shell: process.platform === "win32" };
  const documentSelector = [{ scheme: "file", pattern: "**/*.{sql,yml,yaml}" }];
  client = new LanguageClient("ingot", "ingot", { command, args, options }, { documentSelector });
  return client.start();
}

export const deactivate = (): Promise<void> | undefined => client?.stop();
