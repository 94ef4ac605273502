// @ts-check
// The suite reads a server's port as soon as listen returns. Given the address
// that loopback.cjs adds, Node binds only after a look-up, a tick later. This
// preload goes after that one, and answers the look-up at once.
"use strict";
const dns = require("node:dns");
const net = require("node:net");

const listen = net.Server.prototype.listen;

/**
 * @this {net.Server}
 * @param {any[]} args
 * @returns {net.Server}
 */
net.Server.prototype.listen = function (...args) {
  const { lookup } = dns;
  Object.assign(dns, {
    lookup: (/** @type {string} */ address, /** @type {object} */ _options, /** @type {Function} */ done) =>
      done(null, [{ address, family: 4 }]),
  });
  try {
    return Reflect.apply(listen, this, args);
  } finally {
    dns.lookup = lookup;
  }
};
