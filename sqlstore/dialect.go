package sqlstore

import (
	"database/sql"
	"strings"
)

// A Dialect is a kind of database.
type Dialect string

// The dialects.
const (
	SQLite     Dialect = "sqlite"
	PostgreSQL Dialect = "postgresql"
)

// dialect holds all that differs between the databases.
type dialect struct {
	local     bool // the database runs inside this process
	isolation sql.IsolationLevel
	types     *strings.Replacer // turns the schema's column types into the database's
	classify  func(error) fault

	now        string // an expression: the database's clock, in Unix milliseconds
	limitIdle  string // an expression: ends this transaction if its client falls silent
	hasSchema  string // a query: whether belay_schema exists
	lockSchema string // a statement: waits for other transactions that ran it
	lockInbox  string // the same, for those that gave it the same number

	listed     string // a query: the texts in $1, which is a JSON array
	skipLocked string // ends a query: it locks its rows, and leaves out those that are locked
}

func sqlite() dialect {
	return dialect{
		local:      true,
		types:      strings.NewReplacer(),
		classify:   classifySQLite,
		now:        `CAST(unixepoch('subsec') * 1000 AS INTEGER)`,
		limitIdle:  `''`,
		hasSchema:  `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'belay_schema')`,
		lockSchema: `SELECT 1`, // of two that change the schema, one is told that the database is locked
		lockInbox:  `SELECT $1`,
		listed:     `SELECT value FROM json_each($1)`,
	}
}

func postgres() dialect {
	// A process that froze in a transaction would otherwise keep its row locks,
	// and with them its lease, for ever.
	const limitIdle = `set_config('idle_in_transaction_session_timeout', '5s', true)`
	return dialect{
		isolation:  sql.LevelReadCommitted,
		types:      strings.NewReplacer("BLOB", "BYTEA", "TEXT", `TEXT COLLATE "C"`),
		classify:   classifyPostgres,
		now:        `CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)`,
		limitIdle:  limitIdle,
		hasSchema:  `SELECT EXISTS (SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'belay_schema')`,
		lockSchema: `SELECT pg_advisory_xact_lock(x'62656c6179'::bigint), ` + limitIdle, // "belay"
		lockInbox:  `SELECT pg_advisory_xact_lock(x'62656c61'::int, $1), ` + limitIdle,
		listed:     `SELECT json_array_elements_text($1::json)`,
		skipLocked: `FOR UPDATE SKIP LOCKED`,
	}
}
