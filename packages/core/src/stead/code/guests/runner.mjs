// Runs one JavaScript or TypeScript module that arrives on descriptor 0, and passes its tool calls back.

import { spawnSync } from "node:child_process";
import fs from "node:fs";
import modules from "node:module";
import net from "node:net";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";

import { asFunction, keepingLastValue, parses } from "./values.mjs";

const MAX_MESSAGE = 24 << 20;
const MAX_SHOWN = 1_000_000;

const socket = new net.Socket({ fd: 0 });
const waiting = new Map();
let run = null, lastId = 0, queue = Promise.resolve(), finished = false;

class CallFailed extends Error {
  name = "CallFailed";
  status = "failed";
}

function encode(message) {
  const plain = (_, value) =>
    typeof value === "string" ? value.toWellFormed()
    : typeof value === "bigint" ? String(value)
    : value instanceof Set ? [...value]
    : value instanceof Map ? Object.fromEntries(value)
    : value;
  const line = JSON.stringify(message, plain) + "\n";
  if (Buffer.byteLength(line) > MAX_MESSAGE) throw new RangeError("A value is over the limit of 24 MiB.");
  return line;
}

// Stead serves one call at a time, so a Promise.all of a thousand waits here and is no flood.
async function call(tool, positional) {
  const failure = new CallFailed();
  const [only] = positional;
  const named = positional.length === 1 && only?.constructor === Object;
  const params = { tool, positional: named ? [] : positional, named: named ? only : {} };
  const id = ++lastId;
  const line = encode({ id, within: run.id, method: "call", params });
  const reply = await (queue = queue.then(() => new Promise((resolve) => {
    waiting.set(id, resolve);
    socket.ref().write(line);
  })));
  if (!reply.error) return reply.result;
  const { message, status = "failed" } = reply.error;
  const stack = `CallFailed: ${message}${failure.stack.replace(/^.*/, "")}`;
  throw Object.assign(failure, { message, status, stack });
}

function toolsUnder(name) {
  return new Proxy(() => {}, {
    get: (_, key) =>
      typeof key === "symbol" || key === "then" || key === "toJSON"
        ? undefined
        : toolsUnder(name ? `${name}.${key}` : key),
    apply: (_, __, positional) => call(name, positional),
  });
}

function stripper(libraries) {
  try {
    modules.stripTypeScriptTypes("");
    return (source, mode) => modules.stripTypeScriptTypes(source, { mode });
  } catch {
    const folder = path.join(libraries, "node_modules", "amaro");
    if (!libraries || !fs.existsSync(folder)) return null;
    const { transformSync } = modules.createRequire(import.meta.url)(folder);
    return (source, mode) => transformSync(source, { mode: mode === "strip" ? "strip-only" : mode }).code;
  }
}

// Stripping keeps every line in its place, but an enum or a namespace needs more.
function withoutTypes(source, strip) {
  const faults = [];
  for (const text of [source, asFunction(source)]) {
    for (const mode of ["strip", "transform"]) {
      try {
        return strip(text, mode);
      } catch (fault) {
        faults.push(fault);
      }
    }
  }
  if (typeof faults[0] === "string") throw { stack: `SyntaxError: ${faults[0]}` }; // amaro 0.x
  const [{ message, startLine, snippet, stack }] = faults;
  const place = startLine ? `script.ts:${startLine}\n${snippet}` : `${stack}`.split("SyntaxError")[0];
  throw { stack: `${place}SyntaxError: ${message}` };
}

function shown(value) {
  if (value === undefined) return undefined;
  const options = { depth: 8, maxArrayLength: 1000, maxStringLength: MAX_SHOWN };
  const text = typeof value === "string" && value ? value : inspect(value, options);
  return text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN)}\n[The rest was not kept.]` : text;
}

function finish(result) {
  if (finished) return;
  const line = encode({ id: run.id, result });
  finished = true;
  socket.ref().write(line);
}

function explained(error, language) {
  const told = typeof error?.stack === "string" ? error.stack : `Uncaught ${inspect(error)}`;
  const lines = told.split("\n");
  const own = lines.filter((line) => !/^\s+at .*(node:|runner\.mjs)|^Node\.js v\S+$/.test(line));
  const name = language === "typescript" ? "script.ts" : "script.js";
  const text = own.join("\n").replaceAll(/(file:\/\/)?\/[^\s(]*\/\.script\.mjs/g, name);
  const kind = error?.message === "fetch failed" ? "fetch" : String(error?.code ?? "");
  return { error: text.trim().slice(0, 20_000) || `Uncaught ${error}`, kind };
}

const fail = (error) => finish(explained(error, run.params.language));

// Write the code as a module, or throw why it is not one.
function written({ source, language, libraries }) {
  if (language === "typescript") {
    const strip = stripper(libraries);
    if (!strip) throw { stack: `Node.js ${process.version} cannot read TypeScript by itself.`, code: "no_stripper" };
    source = withoutTypes(source, strip);
  }
  const file = path.resolve(".script.mjs");
  fs.writeFileSync(file, keepingLastValue(source.replace(/^#!/, "//")));
  if (!parses(fs.readFileSync(file, "utf8"))) {
    // Only the command line says where a module's syntax is wrong.
    const { stderr } = spawnSync(process.execPath, ["--check", file], { encoding: "utf8" });
    if (stderr) throw { stack: stderr };
  }
  return file;
}

function checked(params) {
  try {
    written(params);
    return {};
  } catch (error) {
    return explained(error, params.language);
  }
}

// Code often imports `tools`, and must not be told to install a stranger's package of that name.
function offerTools(source) {
  const folder = path.join(process.env.TMPDIR, "node_modules", "tools");
  const lists = [...source.matchAll(/\{([^{}]*)\}\s*from\s*['"]tools['"]/g)];
  const names = new Set(lists.flatMap(([, list]) => list.split(",").map((each) => each.match(/\w+/)?.[0])));
  const [, whole] = source.match(/\*\s*as\s+(\w+)\s+from\s*['"]tools['"]/) ?? [];
  for (const [, name] of whole ? source.matchAll(RegExp(`\\b${whole}\\.(\\w+)`, "g")) : []) names.add(name);
  const each = [...names].filter((name) => name && name !== "tools" && name !== "default");
  const files = {
    "package.json": '{"exports": {"import": "./index.mjs", "require": "./index.cjs"}}',
    "index.cjs": "module.exports = tools",
    "index.mjs": `const all = tools; export {all as default, all as tools}; export const {${each}} = all`,
  };
  fs.mkdirSync(folder, { recursive: true });
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), text);
}

async function start({ source, libraries, args, json }) {
  const file = written(run.params), require = modules.createRequire(file);
  if (libraries) fs.symlinkSync(path.join(libraries, "node_modules"), "node_modules");
  if (/['"]tools['"]/.test(source)) offerTools(source);
  const module = (require.main = { exports: {} });
  Object.assign(globalThis, { tools: toolsUnder(""), CallFailed, args, require, module });
  Object.assign(globalThis, { exports: module.exports, __filename: file, __dirname: process.cwd() });
  const done = (value) => finish({ value: json ? value : shown(value) });
  let ended = () => finish({ error: "The script waits for a promise that can never settle." });
  // As in Node itself, the script lasts until it has nothing left to wait for.
  process.once("beforeExit", () => ended());
  process.exit = (code = process.exitCode) => {
    code ? finish({ error: `The script exited with code ${code}.` }) : done(undefined);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  };
  const exported = await import(pathToFileURL(file));
  const value = (await globalThis[Symbol.for("value")]) ?? (await exported.default);
  ended = () => (process.exitCode ? process.exit() : done(value));
}

function take(message) {
  if (message.cancel !== undefined) process.kill(process.pid, "SIGKILL");
  if (message.method === "folder") {
    fs.mkdirSync((process.env.HOME = path.join(process.env.TMPDIR, "scratch")));
    process.chdir(process.env.HOME);
    return socket.write(encode({ id: message.id, result: process.cwd() }));
  }
  if (message.method === "check") return socket.write(encode({ id: message.id, result: checked(message.params) }));
  socket.unref();
  if (!message.method) return waiting.get(message.id)?.(message);
  run = message;
  start(message.params).catch(fail);
}

for (const stream of [process.stdout, process.stderr]) stream._handle?.setBlocking?.(true);
process.on("uncaughtException", fail).on("unhandledRejection", fail);
let pieces = [];
socket.setEncoding("utf8").on("data", (chunk) => {
  const lines = chunk.split("\n");
  const rest = lines.pop();
  for (const line of lines) take(JSON.parse(pieces.splice(0).join("") + line));
  pieces.push(rest);
});
