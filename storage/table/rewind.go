package table

// rewindBytesPerRow, times the rows of a run, is how much memory a reader takes
// to see past later changes. With more of them, it goes through the log again.
const rewindBytesPerRow = 4 << 10

// rewound returns what lies over the origin's snapshot to give the rows as they
// were before the entries that it is ahead by, for the keys from start up to reach.
func (o Origin) rewound(start, end string, counted bool, limit int) (_ Overlay, reach string, _ error) {
	if o.From == o.To {
		return o.Overlay, end, nil
	}
	overlay, bytes := newOverlay(), 0
	note := func(key string, row []byte, weight int64) {
		if key < start || key >= end {
			return
		}
		if counted {
			bytes += addCount(overlay, key, -weight)
		} else if _, known := overlay.Get(key); !known {
			// A key's first change tells what it had.
			before := write{stillHas: weight < 0}
			if before.stillHas {
				before.after = string(row)
			}
			overlay.Set(key, before)
			bytes += len(key) + len(before.after) + recentEntryBytes
		}
		// The reach stays past start, or the reader would never move on.
		for bytes > limit && overlay.Len() > 1 {
			var last write
			end, last, _ = overlay.PopMax()
			bytes -= len(end) + len(last.after) + recentEntryBytes
		}
	}
	o.Overlay.Scan(func(key string, recent write) bool {
		note(key, nil, -recent.count)
		return true
	})
	for number := o.From; number < o.To; number++ {
		entry, _, err := o.Log.Entry(number)
		if err == nil {
			err = o.Log.Read(entry, func(rows *Rows) error {
				for i := range rows.rows.Len() {
					note(start[:prefixBytes]+string(rows.keys.At(i)), rows.rows.At(i), rows.weights.At(i))
				}
				return nil
			})
		}
		if err != nil {
			return nil, "", err
		}
	}
	return overlay, end, nil
}
