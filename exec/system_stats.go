package exec

import (
	"context"
	"math"
	"time"

	"github.com/millrace-sql/millrace/storage/kv"
	"github.com/millrace-sql/millrace/udf"
)

func (e *Engine) statsTable() listed {
	return listing(always(e.functions.Stats), revisionColumns(func(s udf.Stats) function { return s.Function },
		bigint("rows", func(s udf.Stats) int64 { return s.Rows }),
		bigint("errors", func(s udf.Stats) int64 { return s.Errors }),
		seconds("seconds", func(s udf.Stats) time.Duration { return s.Busy }),
		bigint("memory_bytes", func(s udf.Stats) int64 { return s.MemoryBytes }),
		bigint("instances", func(s udf.Stats) int64 { return s.Instances }),
		bigint("timeouts", func(s udf.Stats) int64 { return s.Timeouts }),
		bigint("calls", func(s udf.Stats) int64 { return s.Within[len(udf.DurationBounds)] }),
		label("last_error", func(s udf.Stats) string { return s.LastFault.Message }),
		moment("last_error_at", func(s udf.Stats) time.Time { return s.LastFault.At }),
		bigint("redone_rows", func(s udf.Stats) int64 { return s.Redone }),
	)...)
}

func (e *Engine) durationsTable() listed {
	type bucket struct {
		of    function
		bound float64
		calls int64
	}
	list := func() (all []bucket) {
		for _, s := range e.functions.Stats() {
			for i, bound := range udf.DurationBounds {
				all = append(all, bucket{s.Function, bound.Seconds(), s.Within[i]})
			}
			all = append(all, bucket{s.Function, math.Inf(1), s.Within[len(udf.DurationBounds)]})
		}
		return all
	}
	return listing(always(list), revisionColumns(func(b bucket) function { return b.of },
		double("le_seconds", func(b bucket) float64 { return b.bound }),
		bigint("calls", func(b bucket) int64 { return b.calls }),
	)...)
}

// storageStats returns no row if the store has never answered in time.
func (e *Engine) storageStats() []kv.Stats {
	e.mu.Lock()
	if !e.closed {
		// The look counts as a statement, so that the store is not closed under it.
		e.storage.refresh(e.running.Go, func() (kv.Stats, error) { return e.store.Stats(), nil })
	}
	e.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), probePatience)
	defer cancel()
	if stats := e.storage.await(ctx); stats != nil {
		return []kv.Stats{*stats}
	}
	return nil
}

func (e *Engine) storageTable() listed {
	return listing(always(e.storageStats),
		bigint("disk_bytes", func(s kv.Stats) int64 { return s.DiskBytes }),
		when(func(s kv.Stats) bool { return s.FreeBytes >= 0 }, bigint("free_bytes", func(s kv.Stats) int64 { return s.FreeBytes })),
		bigint("wal_bytes", func(s kv.Stats) int64 { return s.LogBytes }),
		bigint("memtable_bytes", func(s kv.Stats) int64 { return s.MemtableBytes }),
		bigint("files", func(s kv.Stats) int64 { return s.Files }),
		bigint("read_amplification", func(s kv.Stats) int64 { return s.ReadAmplification }),
		bigint("flushes", func(s kv.Stats) int64 { return s.Flushes }),
		bigint("compactions", func(s kv.Stats) int64 { return s.Compactions }),
		bigint("compaction_debt_bytes", func(s kv.Stats) int64 { return s.CompactionDebtBytes }),
		bigint("incoming_bytes", func(s kv.Stats) int64 { return s.IncomingBytes }),
		bigint("written_bytes", func(s kv.Stats) int64 { return s.WrittenBytes }),
		bigint("cache_bytes", func(s kv.Stats) int64 { return s.CacheBytes }),
		bigint("cache_hits", func(s kv.Stats) int64 { return s.CacheHits }),
		bigint("cache_misses", func(s kv.Stats) int64 { return s.CacheMisses }),
		bigint("memory_limit_bytes", func(kv.Stats) int64 { return e.config.Memory }),
	)
}
