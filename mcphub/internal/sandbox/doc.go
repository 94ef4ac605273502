// Package sandbox confines a stdio server. [Derive] works out what the server may
// reach, and [Policy.Apply] has the kernel enforce that: Landlock for files, signals
// and other processes' sockets, and seccomp for what Landlock leaves open.
//
// # How it works
//
// The program starts a copy of itself, which drops its privileges (root's
// capabilities too), applies both, and becomes the server. That takes no root, user
// namespace or helper. The filter governs the kinds of socket, io_uring, keyrings,
// System V IPC, and other processes' limits and priorities. Before version 9 of its
// interface, Landlock cannot tell the user's Unix sockets from the server's, so
// there the server can open none.
//
// A start costs more as root, since /etc must then be granted piece by piece. A
// temporary folder that kill -9 left goes when a later server ends.
//
// # Paths that an entry names
//
// Such a path is writable, unless another program might later run what is written
// there. It is read-only if it is:
//
//   - in a project or a package cache, or holds one, a script or a program;
//   - on the PATH, a system folder, or under a dot folder of the home or an XDG
//     folder, also by way of a link;
//   - given by a flag or variable for a cache, config or plug-ins;
//   - a file other than a database, log or table;
//   - a folder of more than 1,000 names, which is too large to check at each start.
//
// A database that is alone in its folder gets that folder, for its journal files. A
// new file needs such a folder too.
//
// What a server wrote does not widen its next start. A link that leaves one of its
// folders grants nothing, unless it leads to a program of the same name, as a
// virtual environment's python does. A "#!" line there is looked up on the user's
// PATH.
package sandbox
