package kafka

import (
	"cmp"
	"context"
	"fmt"

	"github.com/millrace-sql/millrace/sql/sqlerr"
	"github.com/millrace-sql/millrace/sql/types"
	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/format"
	"github.com/millrace-sql/millrace/storage/format/message"
)

type source struct {
	cluster
	columns []types.Field
	input   message.Input
	format  format.Name
	// keys is empty unless tombstones delete rows.
	keys []*keyInput

	startsAtEnd, skipsLoss bool
	group                  string
	// Unless shares is zero, it reads the partitions whose numbers leave share when divided by that.
	share, shares int
}

// NewSource returns the source that d defines.
func NewSource(d connector.Definition) (_ connector.Source, err error) {
	opts := d.Options
	s := &source{
		columns:     d.Columns,
		startsAtEnd: opts.Choice("start", "earliest", "earliest", "latest") == "latest",
		skipsLoss:   opts.Choice("on_data_loss", "fail", "fail", "skip") == "skip",
		group:       opts.String("group_id", ""),
	}
	if s.cluster, err = newCluster(opts, "source", d.Log); err != nil {
		return nil, err
	}
	if s.input, s.format, err = format.NewMessageInput(d.Columns, opts); err != nil {
		return nil, err
	}
	if keyFormat := keyFormatOption(opts); d.Keyed {
		s.keys, err = newKeyInputs(d, keyFormat, s.format)
	}
	return s, err
}

func (s *source) Describe() string { return fmt.Sprintf("kafka %s, format %s", s.cluster, s.format) }

// Metadata implements connector.Annotated.
func (*source) Metadata() []connector.MetadataKind {
	return []connector.MetadataKind{connector.Key, connector.Partition, connector.Offset, connector.Timestamp, connector.Headers, connector.Header}
}

// Backlog implements that interface.
func (*source) Backlog() {}

// Ends implements connector.Ending.
func (*source) Ends() bool { return false }

// SetOptional implements connector.Growing.
func (s *source) SetOptional(n int) {
	if growing, ok := s.input.(connector.Growing); ok {
		growing.SetOptional(n)
	}
}

func (s *source) Open(ctx context.Context, request connector.Request) (connector.Reader, error) {
	return s.open(ctx, request, s.startsAtEnd)
}

func (s *source) open(ctx context.Context, request connector.Request, atEnd bool) (*reader, error) {
	c, err := s.connect()
	if err != nil {
		return nil, err
	}
	r := newReader(ctx, s, c, request)
	if err := r.begin(atEnd); err != nil {
		return nil, cmp.Or(err, r.Close())
	}
	return r, nil
}

func (s *source) surveyOnce(ctx context.Context) (survey, error) {
	c, err := s.connect()
	if err != nil {
		return survey{}, err
	}
	defer c.Close()
	return c.survey(ctx, true)
}

// Survey implements connector.Divisible.
func (s *source) Survey(ctx context.Context) (partitions int, origin []byte, _ error) {
	now, err := s.surveyOnce(ctx)
	return len(now.leaders), encodePositions(now.origin(s.startsAtEnd)...), err
}

// Share implements connector.Divisible.
func (s *source) Share(index, of int) connector.Source {
	part := *s
	part.share, part.shares = index, of
	return &part
}

func (s *source) reads(partition int) bool { return s.shares == 0 || partition%s.shares == s.share }

// Offset implements connector.Divisible.
func (*source) Offset(position []byte) int64 { return decodePositions(position)[0].Next }

// CheckReplay implements connector.Replayer.
func (s *source) CheckReplay(ctx context.Context, positions map[string][]byte) error {
	now, err := s.surveyOnce(ctx)
	if err != nil {
		return err
	}
	for i, start := range now.starts {
		for _, at := range decodePositions(positions[s.partitionName(i)]) {
			switch loss := s.loss(now, i, at); {
			case loss != nil:
				return loss
			case at.First == inFormerTopic:
				return s.replacement()
			case at.First < start:
				return sqlerr.New(sqlerr.ObjectNotInRequiredState, "offsets %d to %d of %s have been removed", at.First, start-1, s.partitionName(i))
			}
		}
	}
	return nil
}
