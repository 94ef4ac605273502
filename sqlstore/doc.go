// Package sqlstore keeps sessions and OAuth credentials in SQLite or PostgreSQL,
// where any number of processes can share them.
//
// The caller links the driver: modernc.org/sqlite or github.com/jackc/pgx/v5/stdlib.
// The tables are created on first use, and their names start with "belay_".
//
// # Leases
//
// Opening a session takes a lease for 9 seconds, on the database's clock. Each
// write checks and renews it in one transaction, and a background task renews it
// after 1.8 seconds without one, in one statement with the store's other leases.
// A commit whose answer was lost counts once.
//
// On SQLite with a write-ahead log, taking and giving up a lease do not wait for
// the disk. The store reads PRAGMA synchronous once, lowers it on one connection for
// such a commit, and sets it back; give every connection the same level.
//
// If the clock is set back, a lease may end more than 9 seconds ahead. It is then
// watched for 2.7 seconds, and taken unless its holder renews it. If a process is
// suspended in the middle of a write, PostgreSQL ends its transaction after 5
// seconds; SQLite stays locked for all writers, who say so after 9.
//
// # Tables
//
// This is schema version 3. Each table's key comes first:
//
//	belay_schema    one row: version
//	belay_sessions  id: owner, status, title, model, cost, cost_known, cost_estimated, entries, created, updated
//	belay_entries   session, position (from 0): checksum, data
//	belay_blobs     session, name: checksum, data
//	belay_posts     session, name: position, checksum, data (a message or a stop that no run has taken)
//	belay_accounts  name: spent
//	belay_holds     account, name: usd (set aside for a request in flight)
//	belay_leases    name ("session/ID" or "token/KEY"): holder, expires
//	belay_tokens    name: encrypted, data
//
// Times are Unix milliseconds, money is US dollars, and checksums are CRC-32 (IEEE)
// of data. A session's entries is its journal's length; while it is being removed
// that is 0, and its status is "deleting". In text columns, %, NUL and bytes that
// are not UTF-8 are written as %XX, so that both databases take any text. Ids,
// owners and blob keys may have 400 bytes.
package sqlstore
