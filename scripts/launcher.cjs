#!/usr/bin/env node
// Starts the bundled command from V8's code cache, which Node 20 has no switch for. Another V8 ignores the cache.
const { readFileSync } = require("node:fs");
const { Script } = require("node:vm");

const filename = `${__dirname}/command.js`;
const script = new Script(readFileSync(filename, "utf8"), { filename, cachedData: readFileSync(`${filename}.v8`) });
script.runInThisContext()(require, require("node:url").pathToFileURL(filename).href);
module.exports = script;
