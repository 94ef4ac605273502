package sqlstore

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/belay-go/belay/agent"
)

// A fault is a kind of database error. Its text follows the database's name.
type fault string

const (
	otherFault  fault = ""
	locked      fault = "is locked by another process; let that one go on, or end it"
	unreachable fault = "cannot be reached"
	full        fault = "cannot grow, because the disk is full; free some space and try again"
	diskFault   fault = "cannot be read or written; check that its disk is sound and not full"
	readOnly    fault = "is read-only; check the permissions on it and on its folder"
	forbidden   fault = "refuses writes; check the role's privileges, and that it is not a standby"
	damaged     fault = "is damaged; restore it from a backup, or move it aside to start afresh"
)

// errDamaged marks damage that the database itself has not noticed.
var errDamaged = errors.New("stored data fails its check")

// transient reports whether the fault may go away by itself.
func (f fault) transient() bool { return f == locked || f == unreachable }

// explain names the database in an error that comes from it.
func (s *Store) explain(f fault, err error) error {
	if errors.Is(err, errDamaged) {
		f = damaged
	}
	if f != otherFault {
		return fmt.Errorf("%s %s: %w", s.name, f, err)
	}
	for _, own := range []error{agent.ErrBusy, agent.ErrNotFound, agent.ErrLeaseLost, agent.ErrQueueFull, context.Canceled} {
		if errors.Is(err, own) {
			return err
		}
	}
	return fmt.Errorf("%s: %w", s.name, err)
}

// classifySQLite reads the codes of https://sqlite.org/rescode.html.
func classifySQLite(err error) fault {
	var coded interface{ Code() int }
	if !errors.As(err, &coded) {
		return otherFault
	}
	switch coded.Code() & 0xff {
	case 5, 15: // BUSY, PROTOCOL
		return locked
	case 3, 8, 14: // PERM, READONLY, CANTOPEN
		return readOnly
	case 10: // IOERR
		return diskFault
	case 11, 26: // CORRUPT, NOTADB
		return damaged
	case 13: // FULL
		return full
	}
	return otherFault
}

// classifyPostgres reads the codes of https://www.postgresql.org/docs/current/errcodes-appendix.html.
func classifyPostgres(err error) fault {
	var coded interface{ SQLState() string }
	if !errors.As(err, &coded) {
		if lostConnection(err) {
			return unreachable
		}
		return otherFault
	}
	switch code := coded.SQLState(); code {
	case "40001", "40P01", "55P03": // serialization failure, deadlock, lock timeout
		return locked
	case "25P03", "53300", "57P01", "57P02", "57P03": // idle too long, no free connection, restarting
		return unreachable
	case "53100":
		return full
	case "25006", "42501":
		return forbidden
	case "XX001", "XX002":
		return damaged
	default:
		if strings.HasPrefix(code, "08") {
			return unreachable
		}
		return otherFault
	}
}

func lostConnection(err error) bool {
	var network *net.OpError
	var pgconn interface{ SafeToRetry() bool } // how pgx marks the faults of a connection
	return errors.As(err, &network) || errors.As(err, &pgconn) ||
		errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
