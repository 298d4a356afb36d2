/** ingot's places and findings in the protocol's terms. Both count UTF-16 units. */

import type * as lsp from "vscode-languageserver/node";
import { CompletionItemKind, DiagnosticSeverity } from "vscode-languageserver/node";
import { TextDocument } from "vscode-languageserver-textdocument";
import type { SourceFile, Span } from "../core/diagnostic.js";
import type { Suggestions } from "./completion.js";
import type { Finding } from "./findings.js";

const documents = new WeakMap<SourceFile, TextDocument>();

/** ingot reads every line end as LF, which moves offsets but leaves lines and characters as the editor has them. */
export function linesOf(file: SourceFile): TextDocument {
  const document = documents.get(file) ?? TextDocument.create("", "", 0, file.text);
  documents.set(file, document);
  return document;
}

export const rangeOf = ({ file, start, end }: Span): lsp.Range => ({
  start: linesOf(file).positionAt(start),
  end: linesOf(file).positionAt(end),
});

const severities = {
  error: DiagnosticSeverity.Error,
  warning: DiagnosticSeverity.Warning,
  hint: DiagnosticSeverity.Hint,
};

export const diagnosticOf = ({ code, message, help, severity = "error" }: Finding, span: Span): lsp.Diagnostic => ({
  range: rangeOf(span),
  severity: severities[severity],
  source: "ingot",
  code,
  message: help ? `${message}\n${help}` : message,
});

const kinds = {
  column: CompletionItemKind.Field,
  table: CompletionItemKind.Variable,
  node: CompletionItemKind.Class,
  function: CompletionItemKind.Function,
};

export function completionsOf({ word, suggestions }: Suggestions): lsp.CompletionItem[] {
  const quote = word.file.text[word.start] === '"' && word.end > word.start ? '"' : "";
  return suggestions.map(({ label, kind, detail, text = label }, at) => ({
    label,
    kind: kinds[kind],
    ...(detail && { detail }),
    sortText: String(at).padStart(6, "0"),
    filterText: quote + label,
    textEdit: { range: rangeOf(word), newText: text },
  }));
}
