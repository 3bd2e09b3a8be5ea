package exec

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/storage/artifact/mirror"
)

// mirrorTimeout bounds how long an engine's start waits for the bucket of its artifacts.
const mirrorTimeout = 15 * time.Second

// mirrorArtifacts has artifacts kept at Config.Artifacts too, and uploads those that were stored without it.
func (e *Engine) mirrorArtifacts() error {
	if e.config.Artifacts == "" {
		return nil
	}
	url, err := mirror.ParseURL(e.config.Artifacts)
	if err != nil {
		return err
	}
	owner := rand.Text()
	if e.dir != nil {
		if owner, err = e.dir.UniqueIdentity(); err != nil {
			return err
		}
	}
	needed, err := e.catalog.Artifacts()
	if err != nil {
		return err
	}
	store := mirror.New(e.artifacts, url, fmt.Sprintf("%016x", xxh3.HashString(owner)))
	e.artifacts = store
	ctx, cancel := context.WithTimeout(context.Background(), mirrorTimeout)
	defer cancel()
	if err := store.Upload(ctx, needed); err != nil {
		e.config.Logger.Warn("could not make sure that the bucket has every artifact", "url", url.String(), "error", sqlerr.From(err).Message)
	}
	return nil
}

// fetchArtifacts mends the data directory from the bucket, if there is one, so that a backup needs none.
func (s *statement) fetchArtifacts() error {
	engine := s.session.engine
	if engine.config.Artifacts == "" {
		return nil
	}
	needed, err := engine.catalog.Artifacts()
	for digest := range needed {
		if _, err := engine.artifacts.Get(digest); err != nil && sqlerr.From(err).Code != sqlerr.DataCorrupted {
			s.warn(sqlerr.From(err).Message + ", so the backup does not have artifact " + digest)
		}
	}
	return err
}
