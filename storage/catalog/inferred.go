package catalog

import "github.com/millrace-sql/millrace/sql/types"

// Inferred is what a sample of a source's input told when the source was created.
type Inferred struct {
	// Columns come before those that the definition lists.
	Columns []types.Field `json:"columns"`
	// Stated names the columns whose types the definition gives.
	Stated []string `json:"stated,omitempty"`
	// Options are those that the sample settled.
	Options map[string]string `json:"options,omitempty"`
}
