/** Engine events on stderr: progress bars on a terminal, and few plain lines elsewhere. */
import { counted } from "../../core/counted.js";
import { formatWindow } from "../../core/time.js";
import type { EngineEvent } from "../../engine/workspace.js";
import { hasColor, type Io, isTerminal } from "../io.js";
import { painter, printable, printableLines, type Style, sizeText, transferText } from "./text.js";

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
    case "transfer": {
      const line = `${paint("dim", "fetched")} ${printable(event.from)}  ${counted(event.done, event.unit)}, ${sizeText(event.bytes)}`;
      return event.isOver && event.done > 0 ? line : undefined;
    }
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

/** A log gets the line of a chunk or a transfer only after this long without any line. */
const QUIET_MILLISECONDS = 5000;

function plainProgress(io: Io, verbose: boolean): Progress {
  let lastLineAt = performance.now();
  const lineOf = (event: EngineEvent): string | undefined => {
    if (event.kind === "started" && verbose) return `started ${printable(event.model)}`;
    if (event.kind === "chunk" && event.count > 1 && (verbose || performance.now() - lastLineAt >= QUIET_MILLISECONDS))
      return `        ${printable(event.model)}  ${chunkText(event)}`;
    if (event.kind === "transfer" && !event.isOver && performance.now() - lastLineAt >= QUIET_MILLISECONDS)
      return `        ${printable(event.from)}  ${transferText(event)}`;
    return lastingLine(event, false);
  };
  return {
    show(event) {
      const line = lineOf(event);
      if (line === undefined) return;
      io.stderr.write(`${line}\n`);
      lastLineAt = performance.now();
    },
    clear() {},
  };
}

async function liveProgress(io: Io): Promise<Progress> {
  const [{ createLogUpdate }, { FRAME_MILLISECONDS, LiveLines }] = await Promise.all([
    import("log-update"),
    import("./live.js"),
  ]);
  // Hiding the cursor would install signal handlers that compete with ours.
  const screen = createLogUpdate(io.stderr, { showCursor: true });
  const live = new LiveLines();
  let timer: NodeJS.Timeout | undefined;

  function draw(): void {
    const lines = live.lines(performance.now(), { columns: io.stderr.columns || 80, rows: io.stderr.rows || 24 });
    if (lines.length > 0) screen(lines.join("\n"));
    else screen.clear();
  }

  function clear(): void {
    clearInterval(timer);
    timer = undefined;
    screen.clear();
  }

  return {
    show(event) {
      live.track(event, performance.now());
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
