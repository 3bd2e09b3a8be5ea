package format

import (
	"time"

	"github.com/millrace-sql/millrace/storage/format/container"
)

// Container returns the named format, if its files describe their own columns.
func Container(name Name) (container.Format, bool) {
	for _, k := range kinds() {
		if k.name == name && k.container.Open != nil {
			return k.container, true
		}
	}
	return container.Format{}, false
}

// Declared returns what f expects of a container. Zone is the time zone of a TIMESTAMPTZ that names none.
func (f *Format) Declared(zone *time.Location) container.Declared {
	optional := f.optional
	if f.inferred != nil {
		optional = len(f.columns) // they are those of several files together
	}
	return container.Declared{Columns: f.columns, Optional: optional, Unmatched: f.refuseColumn, Zone: zone, NewParser: func() container.Parser {
		converter := f.converter(nil, zone)
		return converter.Parse
	}}
}
