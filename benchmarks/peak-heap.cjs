// Loaded before a command, to note the most JavaScript heap that it uses.
let peak = 0;
setInterval(() => {
  peak = Math.max(peak, process.memoryUsage().heapUsed);
}, 10).unref();
process.on("exit", () => require("node:fs").writeFileSync("peak-heap", String(peak)));
