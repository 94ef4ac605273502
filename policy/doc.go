// Package policy decides whether a call of a tool runs, waits for a person, or
// is refused. It judges by rules on the call's arguments, by the tool's mode
// and, under [tool.Guard], by what the session has read.
//
// A decision depends on its inputs alone: the package does no I/O, and reads no
// clock. Whatever it cannot judge goes to the stricter side.
//
// # Matching a value
//
// A rule may have 4,096 bytes, and a pattern's braces may give 64 alternatives
// of 16 KiB in all. A quoted literal is a JSON string. A bare value, such as 42
// or null, matches that JSON value or the same text. A URL's scheme, host, port,
// path and query are compared apart. "~" is the home folder, and a file: URL is
// a path.
//
// An allow rule matches only if it would however the server reads the value:
//
//   - "*" stays within a path segment, a line or one mail address, and "docs/**" is
//     what is in docs.
//   - Case and Unicode's equivalent forms count, except in a host.
//   - A repeated key, or one in another case, must match in every value, and the
//     exact key must be there.
//   - A value with percent-encoding, backslashes, or quotes and spaces around a
//     path must match both decoded and as written.
//   - A URL needs the rule's scheme and port, and no "user@". A rule with no path
//     is the site's root.
//
// A deny or ask rule matches if it might:
//
//   - "docs/**" is docs itself too, and a URL with no path is the whole site.
//   - One spelling of the value is enough, and so is one value of a repeated key.
//   - A URL may have any scheme or none, any user, and any port unless the rule
//     names one.
//   - Each mailbox of an address counts, with or without its name, comment, +tag or
//     Punycode.
//   - A type that the pattern cannot judge matches, except under the argument "*",
//     which covers nested keys too.
//
// # Relative paths
//
// A relative pattern starts at [Config.Dir]. A relative value starts at its
// server's folder, which is its cwd. A server with a tool list_allowed_directories,
// such as the filesystem server, starts one at the first folder in its roots or
// args, so that is its folder. Servers differ, so each kind of rule tries more:
//
//   - Deny and ask also try the working folder, its real path if it is behind a
//     link, and each folder in the server's roots and args. One match is enough.
//   - Unless the server is a filesystem server or names only its cwd, they also try
//     each folder above what the pattern names, so "keys/a" matches "/srv/keys/**".
//     That takes a value with a slash, or an argument named like a path. An
//     absolute path avoids the doubt.
//   - Allow also tries each folder in roots and args, if the value leaves the
//     server's folder by "..". All must match.
//
// An allow rule compares plain text when nothing marks a path, so "repo:acme/*"
// works wherever the server runs. A path is marked by an argument named like path,
// file, dir, folder, source or destination; by a value that starts with "/", "~" or
// "./", or has a ".." segment; or by a pattern with a slash that has "**" or starts
// with "/", "~" or ".".
//
// # Narrow grants
//
// A grant for a path covers its folder. It covers the file alone if that is
// directly in the working, home or server's folder, in a hidden folder, or in one
// as high as /etc. A grant also holds an argument named command, args, script, code
// or sql to its value. Its relative patterns start where it was given.
//
// # What vouches for a value
//
// A value must stand whole. Case does not count in a mail address or a host.
// "www.example.com" vouches for "https://www.example.com/", but
// "https://go.dev/doc" not for its http form or for "https://go.dev", and
// "src/setup.py" not for "setup.py".
//
// A trusted result does not vouch for what its own call held, even with other case,
// accents, escapes or digits, or as Base64. Nor does an error, the last word before
// the cut in a long result, or a default or choice in a server's form. A summary, a
// note, and the answer of a sub-agent or a script neither vouch nor taint; what
// they were made of does. An agent inside a tool inherits its caller's taint, and
// counts its caller's private results as read.
//
// A link is a URL, a bare host, a mail or IP address, mailto: or tel:, or the
// target of Markdown or HTML, also behind entities, inline tags and invisible
// characters. "notes.md" and "setup.py" count, since .md and .py are top-level
// domains.
package policy
