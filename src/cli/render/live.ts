/** The lines that a terminal shows while a command works: one for each running model, and a bar for the whole. */
import stringWidth from "string-width";
import { formatWindow } from "../../core/time.js";
import type { EngineEvent } from "../../engine/workspace.js";
import { printable, transferText } from "./text.js";

type Chunk = Extract<EngineEvent, { readonly kind: "chunk" }>;

type Transfer = Extract<EngineEvent, { readonly kind: "transfer" }>;

interface Running {
  readonly since: number;
  readonly chunk?: Chunk;
}

export const FRAME_MILLISECONDS = 100;
const spinner = [..."⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"];
const BAR_WIDTH = { least: 5, most: 30 };

const share = (chunk: Chunk | undefined): number => (chunk ? chunk.index / Math.max(chunk.count, chunk.index + 1) : 0);

function clip(text: string, columns: number): string {
  if (stringWidth(text) <= columns) return text;
  const kept = [...text].slice(0, columns);
  while (kept.length > 0 && stringWidth(kept.join("")) >= columns) kept.pop();
  return `${kept.join("")}…`;
}

/** The bar takes the room that the text leaves, and is left out where that is too little. */
function withBar(before: string, done: number, after: string, columns: number): string {
  const width = Math.min(BAR_WIDTH.most, columns - stringWidth(`${before}  ${after}`));
  if (width < BAR_WIDTH.least) return clip(`${before} ${after}`, columns);
  const filled = Math.floor(done * width);
  return `${before} ${"█".repeat(filled)}${"░".repeat(width - filled)} ${after}`;
}

function modelLine(model: string, { since, chunk }: Running, now: number, columns: number): string {
  const name = `${spinner[Math.floor(now / FRAME_MILLISECONDS) % spinner.length]}       ${printable(model)} `;
  const elapsed = `${Math.floor((now - since) / 1000)}s`;
  if (!chunk || chunk.count <= 1) return clip(`${name} ${elapsed}`, columns);
  const line = withBar(name, share(chunk), ` ${chunk.index + 1}/${chunk.count}  ${elapsed}`, columns);
  const withWindow = [line, ...chunk.windows.slice(0, 1).map(formatWindow)].join("  ");
  return stringWidth(withWindow) <= columns ? withWindow : line;
}

const transferLine = (transfer: Transfer, columns: number): string =>
  withBar(
    `        ${printable(transfer.from)} `,
    Math.min(1, transfer.done / transfer.total),
    ` ${transferText(transfer)}`,
    columns,
  );

export class LiveLines {
  private readonly transfers = new Map<string, Transfer>();
  private readonly running = new Map<string, Running>();
  private planned = 0;
  private finished = 0;

  track(event: EngineEvent, now: number): void {
    if (event.kind === "planned") [this.planned, this.finished] = [event.models.length, 0];
    if (event.kind === "started") this.running.set(event.model, { since: now });
    if (event.kind === "chunk")
      this.running.set(event.model, { since: this.running.get(event.model)?.since ?? now, chunk: event });
    if (event.kind === "transfer" && event.isOver) this.transfers.delete(event.from);
    else if (event.kind === "transfer") this.transfers.set(event.from, event);
    if (event.kind === "finished") {
      this.running.delete(event.model);
      this.finished++;
    }
  }

  /** None while nothing runs. A line that wrapped or scrolled away could not be drawn over. */
  lines(now: number, { columns, rows }: { readonly columns: number; readonly rows: number }): string[] {
    const shown = [
      ...[...this.transfers.values()].map((transfer) => transferLine(transfer, columns)),
      ...[...this.running].map(([model, running]) => modelLine(model, running, now, columns)),
    ].slice(0, Math.max(1, rows - 2));
    return shown.length > 0 && this.planned > 1 ? [...shown, this.overall(columns)] : shown;
  }

  private overall(columns: number): string {
    const begun = [...this.running.values()].reduce((sum, { chunk }) => sum + share(chunk), 0);
    // A build's checks finish without having been planned.
    const total = Math.max(this.planned, this.finished + this.running.size);
    const done = (this.finished + begun) / total;
    return withBar(`${Math.floor(done * 100)}%`.padEnd(7), done, ` ${this.finished} of ${total} done`, columns);
  }
}
