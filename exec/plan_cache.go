package exec

import (
	"hash/maphash"
	"slices"
	"sync"
	"time"

	"github.com/millrace-sql/millrace/sql/builtin"
	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/sql/vector"
	"github.com/millrace-sql/millrace/storage/catalog"
)

const (
	maxCachedPlans = 128
	// maxCachedText bounds the text that a plan keeps alive, to place its errors in.
	maxCachedText = 8 << 10
)

// planCache has the direct plans of the statements that a session has run more than once.
type planCache struct {
	// mu is held while a plan runs.
	mu sync.Mutex
	// byText is by the hash of a statement's text. One that has been seen only once has nil.
	byText map[uint64]*cachedPlan
}

// cachedPlan is a plan, or nil for a statement that has none, with all that it depends on.
type cachedPlan struct {
	plan *directPlan
	planContext
	given []types.Type
}

type planContext struct {
	source  sqlerr.Source
	offset  int
	catalog *catalog.Snapshot
	zone    *time.Location
}

var textSeed = maphash.MakeSeed()

// takeDirect returns the statement's direct plan, ready to run, or nil. The caller gives it back with returnDirect.
func (s *statement) takeDirect() (d *directPlan) {
	cache := &s.session.plans
	if !mayBeDirect(s.node) || !s.node.Position().IsValid() || !cache.mu.TryLock() {
		return nil
	}
	defer func() {
		if d == nil {
			cache.mu.Unlock()
		}
	}()
	if found := cache.planFor(s); found != nil && found.prepare(s) == nil {
		return found
	}
	return nil
}

func (s *statement) returnDirect(d *directPlan) {
	// An idle plan keeps nothing of its last run alive.
	clear(d.values)
	*d.eval.Env, d.seeded, d.out = builtin.Env{}, vector.Batch{}, nil
	s.session.plans.mu.Unlock()
}

func (c *planCache) planFor(s *statement) *directPlan {
	at, hash := s.node.Position(), maphash.String(textSeed, s.node.Info().Text)
	now := planContext{source: *at.Source, offset: at.Offset, catalog: s.session.engine.catalog.Snapshot(), zone: s.session.Zone()}
	cached, seen := c.byText[hash]
	if cached != nil && cached.planContext == now && slices.EqualFunc(cached.given, s.params, func(t types.Type, p Param) bool { return t == p.Type }) {
		return cached.plan
	}
	made := &cachedPlan{planContext: now}
	for _, p := range s.params {
		made.given = append(made.given, p.Type)
	}
	made.plan = s.planDirect(made.given)
	switch {
	case !seen:
		c.makeRoom()
		c.byText[hash] = nil
	case len(now.source.Text) <= maxCachedText && s.ctx.Err() == nil:
		c.byText[hash] = made
	}
	return made.plan
}

// makeRoom forgets some statement if the cache is full.
func (c *planCache) makeRoom() {
	if c.byText == nil {
		c.byText = map[uint64]*cachedPlan{}
	}
	for hash := range c.byText {
		if len(c.byText) < maxCachedPlans {
			return
		}
		delete(c.byText, hash)
	}
}
