package kafka

import (
	"testing"
	"time"

	"github.com/millrace-sql/millrace/storage/connector"
)

func TestReachingTheGoalOfAFlushIsAsOfItsSurvey(t *testing.T) {
	began := time.Now().Add(-time.Hour)
	r := &reader{request: connector.Request{Live: true}, surveying: true}
	r.Hurry()
	if err := r.adopt(survey{began: began, ends: []int64{}}, 1); err != nil {
		t.Fatal(err)
	}
	if event, err := r.Next(t.Context()); err != nil || event.Kind != connector.CaughtUp || !event.AsOf.Equal(began) {
		t.Errorf("got %+v, %v", event, err)
	}
}
