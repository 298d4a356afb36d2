/** Engine events on stderr: a live list of running models on a terminal, and plain lines elsewhere. */
import { formatWindow } from "../../core/time.js";
import type { EngineEvent } from "../../engine/workspace.js";
import { hasColor, type Io, isTerminal } from "../io.js";
import { painter, printable, printableLines, type Style } from "./text.js";

export interface Progress {
  show(event: EngineEvent): void;
  /** Takes the live lines off the screen until the next event, so that stdout can be written. */
  clear(): void;
}

type Event<Kind> = Extract<EngineEvent, { readonly kind: Kind }>;

const tones: Readonly<Record<string, Style>> = {
  ran: "green",
  passed: "green",
  warned: "yellow",
  error: "red",
  failed: "red",
  skipped: "yellow",
};

/** `index` counts from 0. */
const chunkText = ({ index, count, windows }: Event<"chunk">): string =>
  `chunk ${index + 1}/${count} ${windows.slice(0, 3).map(formatWindow).join(" ")}${windows.length > 3 ? " ..." : ""}`;

/** The line that an event leaves on the screen for good. */
function lastingLine(event: EngineEvent, color: boolean): string | undefined {
  const paint = painter(color);
  switch (event.kind) {
    case "waiting":
      return `Waiting for the target, which is held by ${printable(event.holder)}`;
    case "note":
      return printableLines(event.message, "  ");
    case "finished": {
      const status = paint(tones[event.status] ?? "dim", event.status.padEnd(7));
      const parts = [printable(event.model), printable(event.summary), paint("dim", `${event.seconds.toFixed(2)}s`)];
      return `${status} ${parts.filter(Boolean).join("  ")}`;
    }
    default:
      return undefined;
  }
}

function plainProgress(io: Io, verbose: boolean): Progress {
  const lineOf = (event: EngineEvent): string | undefined => {
    if (event.kind === "started" && verbose) return `started ${printable(event.model)}`;
    if (event.kind === "chunk" && event.count > 1) return `        ${printable(event.model)}  ${chunkText(event)}`;
    return lastingLine(event, false);
  };
  return {
    show(event) {
      const line = lineOf(event);
      if (line !== undefined) io.stderr.write(`${line}\n`);
    },
    clear() {},
  };
}

const FRAME_MILLISECONDS = 100;
const spinner = [..."⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"];

async function liveProgress(io: Io): Promise<Progress> {
  const { createLogUpdate } = await import("log-update");
  // Hiding the cursor would install signal handlers that compete with ours.
  const screen = createLogUpdate(io.stderr, { showCursor: true });
  const running = new Map<string, { readonly since: number; readonly detail: string }>();
  let [planned, finished] = [0, 0];
  let timer: NodeJS.Timeout | undefined;

  function draw(): void {
    const now = Date.now();
    const mark = spinner[Math.floor(now / FRAME_MILLISECONDS) % spinner.length];
    const lines = [...running].map(
      ([model, { since, detail }]) =>
        `${mark}       ${printable(model)}  ${detail}${Math.floor((now - since) / 1000)}s`,
    );
    if (lines.length > 0) screen([...lines, ...(planned > 0 ? [`${finished} of ${planned} done`] : [])].join("\n"));
    else screen.clear();
  }

  function clear(): void {
    clearInterval(timer);
    timer = undefined;
    screen.clear();
  }

  function track(event: EngineEvent): void {
    if (event.kind === "planned") [planned, finished] = [event.models.length, 0];
    if (event.kind === "started") running.set(event.model, { since: Date.now(), detail: "" });
    if (event.kind === "chunk") {
      running.set(event.model, {
        since: running.get(event.model)?.since ?? Date.now(),
        detail: `${chunkText(event)}  `,
      });
    }
    if (event.kind === "finished") {
      running.delete(event.model);
      finished++;
    }
  }

  return {
    show(event) {
      track(event);
      const line = lastingLine(event, hasColor(io.stderr, io.env));
      if (line !== undefined) {
        screen.clear();
        io.stderr.write(`${line}\n`);
      }
      timer ??= setInterval(draw, FRAME_MILLISECONDS).unref();
    },
    clear,
  };
}

export async function startProgress(io: Io, flags: { quiet: boolean; verbose: boolean }): Promise<Progress> {
  if (flags.quiet) return { show() {}, clear() {} };
  return isTerminal(io.stderr, io.env) ? liveProgress(io) : plainProgress(io, flags.verbose);
}
