// Gives a script its tools and console, and takes away all that could differ in a replay.
(function (names, seed, now, tag) {
  "use strict";
  const { host } = globalThis;
  const { parse, stringify } = JSON;
  for (const name of ["host", "performance", "WeakRef", "FinalizationRegistry", "Atomics", "SharedArrayBuffer"]) {
    delete globalThis[name];
  }

  // The clock stands still between results.
  const RealDate = Date;
  RealDate.now = () => now;
  globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    apply: () => new RealDate(now).toString(),
    construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [now], newTarget),
  });

  // Marsaglia's xorshift128.
  let [x, y, z, w] = seed;
  Math.random = () => {
    const t = x ^ (x << 11);
    [x, y, z] = [y, z, w];
    w = w ^ (w >>> 19) ^ t ^ (t >>> 8);
    return (w >>> 0) / 2 ** 32;
  };

  // Large integers are BigInts inside a script, and keep their digits on the way out.
  const bigMark = "\0" + tag;
  const markedBigInt = new RegExp(`"\\\\u0000${tag}(-?\\d+)"`, "g");
  BigInt.prototype.toJSON = function () {
    return this.toString();
  };
  const reviveBigInt = (key, value) =>
    typeof value === "string" && value.startsWith(bigMark) ? BigInt(value.slice(bigMark.length)) : value;

  function toJSON(value) {
    let hasBigInts = false;
    const text = stringify(value, function (key, converted) {
      const original = this[key];
      if (typeof original === "bigint") {
        hasBigInts = true;
        return bigMark + original;
      }
      if (original instanceof Map) return Object.fromEntries(original);
      if (original instanceof Set) return [...original];
      return original instanceof Error ? String(original) : converted;
    });
    return hasBigInts ? text.replace(markedBigInt, "$1") : text;
  }

  const show = (value) =>
    typeof value === "object" && !(value instanceof Error) ? toJSON(value) : String(value);
  const log = (...values) => void host("log", values.map(show).join(" ") + "\n", "");
  globalThis.console = { log, info: log, debug: log, warn: log, error: log };

  const waiting = new Map();
  let calls = 0;
  const caller = (name) => (args = {}) =>
    new Promise((resolve, reject) => {
      const text = toJSON(args) ?? "null";
      // The error is made here so that it has the line of the call.
      waiting.set(++calls, { resolve, reject, error: new Error() });
      host("call", name, text);
    });

  // A name that is not listed is a call too, so that it is recorded and gets the names that are near.
  const notTools = new Set(["then", "toJSON"]);
  globalThis.tools = new Proxy(Object.fromEntries(names.map((name) => [name, caller(name)])), {
    get: (listed, name) => (typeof name === "symbol" || notTools.has(name) ? listed[name] : caller(name)),
  });

  return {
    async run(body) {
      try {
        const value = await body();
        host("return", value === undefined ? "" : show(value), "");
      } catch (thrown) {
        try {
          // QuickJS throws null when it has no memory left for an error.
          host("throw", thrown === null ? "out of memory" : show(thrown), String(thrown?.stack ?? ""));
        } catch (unshown) {
          host("throw", "it threw a value that cannot be shown: " + unshown, "");
        }
      }
    },

    deliver(seq, time, value, hasBigInts, failure) {
      now = time;
      const { resolve, reject, error } = waiting.get(seq);
      waiting.delete(seq);
      if (failure !== "") {
        error.message = failure;
        reject(error);
      } else {
        resolve(hasBigInts ? parse(value, reviveBigInt) : parse(value));
      }
    },
  };
})
