// Importer is a program of another module that embeds Millrace.
package main

import (
	"database/sql"
	"fmt"
	"log"

	_ "github.com/millrace-sql/millrace"
)

func main() {
	db, err := sql.Open("millrace", "")
	if err != nil {
		log.Fatal(err)
	}
	if _, err := db.Exec(`CREATE FUNCTION bits(n INT) RETURNS TEXT LANGUAGE javascript AS $$ return n.toString(2) $$`); err != nil {
		log.Fatal(err)
	}
	var bits string
	if err := db.QueryRow(`SELECT bits($1)`, 42).Scan(&bits); err != nil {
		log.Fatal(err)
	}
	fmt.Println(bits)
	if err := db.Close(); err != nil {
		log.Fatal(err)
	}
}
