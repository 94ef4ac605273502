// @ts-check
// A preload (node -r) that makes every TCP server bind 127.0.0.1, since some
// servers under test take a port but no address. It prints the address bound,
// so that a test can ask for port 0.
"use strict";
const net = require("node:net");

const host = "127.0.0.1";
const listen = net.Server.prototype.listen;

/**
 * @this {net.Server}
 * @param {any[]} args
 * @returns {net.Server}
 */
net.Server.prototype.listen = function (...args) {
  const [first] = args;
  const options = typeof first === "object" && first !== null ? first : { port: typeof first === "function" ? 0 : (first ?? 0) };
  const port = Number(options.port);
  if (Number.isNaN(port)) {
    return Reflect.apply(listen, this, args); // a path or a handle
  }
  this.once("listening", () => {
    const address = /** @type {net.AddressInfo} */ (this.address());
    console.error(`loopback: listening on ${address.address}:${address.port}`);
  });
  return Reflect.apply(listen, this, [{ ...options, port, host }, ...args.filter((arg) => typeof arg === "function")]);
};
