package lake

import "github.com/millrace-sql/millrace/sql/options"

// Places returns, by name, those of a table's options that can be relative paths, spelled so that they mean the same from any directory.
// It leaves out what is not valid, which NewRef reports.
func Places(opts *options.Set) map[string]string {
	file, err := parseSQLiteURI(opts.String("uri", ""))
	if err != nil || opts.Choice("catalog", sqlCatalog, sqlCatalog, restCatalog) != sqlCatalog {
		return nil
	}
	places := map[string]string{"uri": "sqlite:///" + file}
	if warehouse := options.Get(opts, "warehouse", "", parseWarehouse); warehouse != "" {
		places["warehouse"] = warehouse
	}
	return places
}
