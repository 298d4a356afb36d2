import { main } from "./main.js";

const cancel = new AbortController();
let signalExitCode: number | undefined;

for (const [signal, exitCode] of Object.entries({ SIGINT: 130, SIGTERM: 143 })) {
  process.on(signal, () => {
    signalExitCode = exitCode;
    // process.exit would wait for a statement that is still running on another thread; the signal itself does not.
    if (cancel.signal.aborted) process.removeAllListeners(signal).kill(process.pid, signal);
    process.stderr.write("\nStopping and rolling back. Press Ctrl-C again to quit at once.\n");
    cancel.abort();
  });
}

// With stderr closed there is nowhere left to complain, and the work can still finish.
process.stderr.on("error", () => {});

const io = {
  cwd: process.cwd(),
  env: process.env,
  stdin: () => process.stdin,
  stdout: process.stdout,
  stderr: process.stderr,
  signal: cancel.signal,
};

process.on("uncaughtException", async (error) => {
  const [{ reportError }, { Output }] = await Promise.all([import("./report.js"), import("./output.js")]);
  process.exit(await reportError(error, process.argv, io, new Output(io.stdout)));
});

// Node ends without a word if all work is waiting on other work. That must not pass for success.
process.exitCode = 1;
main(process.argv.slice(2), io).then((exitCode) => {
  process.exitCode = exitCode === 0 ? 0 : (signalExitCode ?? exitCode);
});
