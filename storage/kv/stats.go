package kv

// Stats are Pebble's figures. The counts are since the store was opened.
type Stats struct {
	// DiskBytes is the size of Pebble's own files, and LogBytes that of what its log holds beyond them.
	DiskBytes, LogBytes, MemtableBytes int64
	Files, ReadAmplification           int64
	Flushes, Compactions               int64
	// CompactionDebtBytes estimates what compactions have yet to rewrite.
	CompactionDebtBytes int64
	// IncomingBytes came by the log or by ingestion, and WrittenBytes adds what flushes and compactions wrote.
	IncomingBytes, WrittenBytes        int64
	CacheBytes, CacheHits, CacheMisses int64
	// FreeBytes is what the disk has left, or -1 if there is none or it does not tell.
	FreeBytes int64
}

// Stats may wait for the disk.
func (s *Store) Stats() Stats {
	m := s.db.Metrics()
	total := m.Total()
	stats := Stats{
		DiskBytes: int64(m.DiskSpaceUsage()), LogBytes: int64(m.WAL.Size), MemtableBytes: int64(m.MemTable.Size),
		Files: total.NumFiles, ReadAmplification: int64(m.ReadAmp()),
		Flushes: m.Flush.Count, Compactions: m.Compact.Count, CompactionDebtBytes: int64(m.Compact.EstimatedDebt),
		IncomingBytes: int64(total.BytesIn), WrittenBytes: int64(total.BytesFlushed + total.BytesCompacted),
		CacheBytes: m.BlockCache.Size, CacheHits: m.BlockCache.Hits, CacheMisses: m.BlockCache.Misses, FreeBytes: -1,
	}
	if s.guard == nil {
		return stats
	}
	if usage, err := s.fs.GetDiskUsage(s.dir); err == nil && usage.TotalBytes > 0 {
		stats.FreeBytes = int64(usage.AvailBytes)
	}
	return stats
}
