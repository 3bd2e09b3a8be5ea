package source

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-sql/millrace/exec/dataflow"
	"github.com/millrace-sql/millrace/storage/connector"
)

func TestCatchingUpWithAnOldLookIsStillBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, looked := NewGauge(), time.Now().Add(time.Second)
		g.openedSeries(false)
		time.Sleep(time.Minute)
		for _, asOf := range []time.Time{looked, {}} {
			g.finished(&scan{watermark: dataflow.StartOfTime}, &piece{Event: connector.Event{Kind: connector.CaughtUp, AsOf: asOf}, read: time.Now()})
			if since := g.Read().BehindSince; !since.Equal(asOf) {
				t.Errorf("caught up as of %v, it is behind since %v", asOf, since)
			}
		}
	})
}
