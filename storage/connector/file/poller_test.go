package file

import (
	"testing"
	"time"

	"github.com/millrace-sql/millrace/storage/connector"
)

func TestAPollerThatIsLateToListSaysSo(t *testing.T) {
	due := time.Now().Add(-time.Hour)
	event, err := (&poller{nextListing: due}).Next(t.Context())
	if err != nil || event.Kind != connector.CaughtUp || !event.AsOf.Equal(due) {
		t.Errorf("got %+v, %v", event, err)
	}
}
