// Package mcphub makes many MCP servers one [tool.Set]. It connects to them at
// once, keeps one's failure from the rest, reconnects, filters their tools and
// keeps their credentials out of everything it returns. It needs no agent and
// no model, and it never asks for approval: that is the agent's job.
//
// # Servers that bend the protocol
//
// A hub takes whatever has only one meaning, on every transport:
//
//   - Between messages: heartbeats, log lines, echoes of its own requests, and a
//     reply that is sent twice.
//   - In a message: a batch, a byte order mark, no "jsonrpc", "error": null, and
//     an id in quotes.
//   - In JSON: Python's NaN and Infinity, which become strings, and control
//     characters that are left unescaped.
//   - From a child: no newline after a message, Content-Length headers, and
//     indented JSON. The hub itself always writes lines.
//   - On HTTP: a wrong Content-Type, a refused notification or GET stream, polls
//     that bring nothing, and five failed polls in a row.
//   - Behind a proxy: an SSE endpoint that names 0.0.0.0 or localhost, or lacks
//     the URL's path prefix; http for https in an endpoint or a redirect.
//     Requests stay at the configured origin.
//   - In the handshake: [] or true for an empty object, and the refusal of a newer
//     revision, after which the older ones are tried.
//   - In a list: a bare array, a list wrapped twice, "input_schema", and a schema
//     sent as a string. A malformed tool is left out, with a warning.
//   - In a result: text that is an object, "content" that is no list, an unknown
//     kind of block, and a value in place of the result. All are shown.
//
// A server's error text is kept in any shape, except a web page and the plain
// text of a 401. A JSON-RPC error is a [*tool.RPCError], with its code and data.
//
// # Timing
//
// A child gets 3 seconds to answer "server/discover", and is then sent
// "initialize". So an older one that ignores it takes that much longer to
// connect, and a slow one that speaks both may end up on revision 2025-11-25.
//
// A server that does not connect is retried in the background after 1 second,
// doubling to 1 minute. Connections that break in a row add a wait of up to 3
// seconds. If a server has forgotten the session (a 404, or a 400 that a ping
// gets too), there is one new handshake, and each refused call is sent once more.
//
// The polling of a task is retried five times in about 7 seconds, and the task is
// then cancelled. A cancelled call that is not read-only first gets 1.8 seconds
// to deliver its result.
//
// Some servers, such as those of the official Go SDK, announce a changed list
// only after the result of the call that changed it. So if a server declares
// "listChanged", [Hub.List] waits until 25 ms have passed since a tool's first
// successful call on that list. It waits 5 seconds for a server to list again, and
// then returns the old list meanwhile, unless the server is required. A list with a
// "ttlMs" is fetched again once that has passed; with 0, every time.
//
// [Hub.Close] closes a child's stdin, sends SIGTERM to its process group after 1
// second, and SIGKILL 1.5 seconds later. If this process is killed, a /bin/sh in
// the group, which waits on a pipe from it, kills the group. On Windows the group
// is a job object, and .cmd scripts such as npx run through cmd.exe with their
// arguments quoted.
//
// # Connections
//
// A URL falls back to SSE if the handshake gets 400, 404 or 405. Redirects are
// followed within the origin only. Cookies, such as a load balancer's, are kept for
// one connection, unless the HTTP client has a jar of its own. A message past
// [Limits] ends an SSE connection. A child outlives one, unless the line is no
// reply or goes on for 256 MiB more.
//
// A command is looked up on the child's PATH. Beside [Server.Env], a child gets
// PATH, HOME, USER, LOGNAME, SHELL, TERM, LANG, LC_*, TZ, the temporary and XDG
// folders, the proxy and certificate variables, and Windows' system variables.
//
// A stored tool list serves only the entry, credentials, sign-in and
// [Config.Identity] that it was listed with.
//
// # Results
//
// Images, audio and binary resources become files. Links, embedded text and unknown
// blocks become text; a link is never fetched. Structured values keep the server's
// key order and digits. A tool that runs as a task is polled to its result.
//
// # Skills
//
// A skill cannot be read if its entry is invalid, is "dynamic" and so has no
// digests, or is over the extension's 512 files or 16 MiB. The methods for skills
// fail with [ErrDenied] if the server is denied or its read_resource is withheld.
// Nothing is cached.
//
// The extension requires a program that offers such a skill to a model to name the
// server beside the text, to get a person's approval for each skill before it leads
// to running code, and to ask before it leads to reading another server's
// resources.
package mcphub
