// Rewrites a module so that it keeps the value of its last statement, and does nothing else anew.

import vm from "node:vm";

const MAX_CUTS = 300;
const KEEP = "globalThis[Symbol.for('value')] =";

export function parses(source) {
  try {
    return Boolean(new vm.SourceTextModule(source));
  } catch {
    return false;
  }
}

// Imports must stay at the top of the module.
const IMPORTS = /^(?:(?:\s|\/\/.*\n|\/\*(?:[^*]|\*(?!\/))*\*\/)*import\s[^('"]*(['"])[^'"\n]*\1;?)*/;

export function asFunction(source) {
  const [head] = source.match(IMPORTS);
  return `${head};${KEEP} await (async () => {${source.slice(head.length)}\n})();`;
}

// The parser decides where the last statement starts: both sides of the cut must stand alone.
export function keepingLastValue(source) {
  if (!parses(source)) return parses(asFunction(source)) ? asFunction(source) : source;
  const cuts = [0, ...[...source.matchAll(/[\n;}]/g)].map((found) => found.index + 1)];
  for (const cut of cuts.reverse().slice(0, MAX_CUTS)) {
    const before = source.slice(0, cut);
    const last = source.slice(cut).replace(/;[;\s]*(\/\/.*\s*)*$/, "");
    const start = last.replace(/^(\s|\/\/.*|\/\*[^]*?\*\/)*/, "");
    if (/^(async\s+function|function|class)\b/.test(start) || !parses(`(${last}\n)`)) continue;
    const inComment = parses(`${before}@`);
    const continues = /^[([`+\-/]/.test(start) && parses(`${before}\n* 1`);
    if (inComment || continues || !parses(before)) continue;
    const kept = `${before};${KEEP} (${last}\n);`;
    if (parses(kept)) return kept;
  }
  return source;
}
