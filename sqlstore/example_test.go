package sqlstore_test

import (
	"database/sql"
	"log"
	"os"

	"github.com/belay-go/belay/oauth"
	"github.com/belay-go/belay/sqlstore"
)

func Example() {
	db, err := sql.Open("pgx", os.Getenv("DATABASE_URL")) // import _ "github.com/jackc/pgx/v5/stdlib"
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	db.SetMaxOpenConns(16)
	db.SetMaxIdleConns(16)
	store, err := sqlstore.New(sqlstore.Config{DB: db, Dialect: sqlstore.PostgreSQL})
	if err != nil {
		log.Fatal(err)
	}

	// The store goes into agent.Config, and its tokens into each user's oauth.Config.
	if _, err := oauth.New(oauth.Config{User: "user-1", Store: store.Tokens(nil)}); err != nil {
		log.Fatal(err)
	}
}
