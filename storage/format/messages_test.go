package format_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/storage/connector"
	"github.com/millrace-sql/millrace/storage/connector/connectortest"
	"github.com/millrace-sql/millrace/storage/format"
)

func decodeMessages(t *testing.T, columns, option string, messages [][]byte) (connector.Decoded, []int32) {
	t.Helper()
	fields := connectortest.Columns(columns)
	input, _, err := format.NewMessageInput(fields, connectortest.Options(strings.Split(option, " & ")...))
	if err != nil {
		t.Fatal(err)
	}
	decoded, origins, err := input.NewMessageDecoder(connectortest.All(fields), nil).DecodeMessages(t.Context(), messages)
	if err != nil {
		t.Fatal(err)
	}
	return decoded, origins
}

func TestMessagesDoNotAffectEachOther(t *testing.T) {
	const tombstone = "nil"
	for _, c := range []struct {
		columns, option string
		messages        []string
		want            string // each row after the number of its message
	}{
		{"a text", "", []string{"{\n \"a\": [\n  1\n ]\n}\n", tombstone, `{"a":`, "1}", "{\"a\":\"\n\"}", "{}\n{}", "", `{"a":2}`}, "1:[1] 3:! 4:! 5:! 6:! 8:2"},
		{"a int, b text", "format=csv", []string{"1,\"x\ny\"\r\n", `2,"open`, tombstone, `3,z"`, "4,a\nx,b", ",", "5", "\n"}, "1:1|x\ny 2:! 4:3|z\" 5:! 6:NULL|NULL 7:!"},
		{"a text", "format=text & encoding=latin1", []string{"caf\xe9\n", tombstone, ""}, "1:café\n 3:"},
	} {
		messages := make([][]byte, len(c.messages))
		for i, m := range c.messages {
			if m != tombstone {
				messages[i] = []byte(m)
			}
		}
		decoded, origins := decodeMessages(t, c.columns, c.option, messages)
		var got []string
		var readable []int32
		for _, row := range connectortest.Rows(decoded, 0) {
			if strings.HasPrefix(row.Text, "!") {
				row.Text = "!"
			} else {
				readable = append(readable, int32(row.Line-1))
			}
			if got = append(got, fmt.Sprint(row.Line, ":", row.Text)); row.Raw != c.messages[row.Line-1] {
				t.Errorf("message %d is shown as %q", row.Line, row.Raw)
			}
		}
		if strings.Join(got, " ") != c.want || !slices.Equal(origins, readable) || decoded.Lines != len(messages) {
			t.Errorf("%q gave %q from %v in %d lines, want %q", c.messages, got, origins, decoded.Lines, c.want)
		}
	}
}

func TestMessagesAreWrittenAsTheyAreRead(t *testing.T) {
	for _, c := range []struct{ columns, option, message string }{
		{"a bigint, b text", "", `{"a":1795292668348461056,"b":"x\ny"}`},
		{"a bigint, b text", "format=csv & delimiter=;", "1795292668348461056;\"x;\ny\""},
		{"a bigint, b text", "format=tsv", "1795292668348461056\t\"\""},
		{"a text", "format=text", "x\ny"},
	} {
		decoded, _ := decodeMessages(t, c.columns, c.option, [][]byte{[]byte(c.message)})
		output, _, err := format.NewMessageOutput(connectortest.Columns(c.columns), connectortest.Options(strings.Split(c.option, " & ")...))
		if err != nil {
			t.Fatal(err)
		}
		encoder, _ := output.NewMessageEncoder(t.Context(), nil)
		encoder.Reset(decoded.Batch)
		if got, err := encoder.AppendMessage(nil, 0); err != nil || string(got) != c.message {
			t.Errorf("got %q, %v, want %q", got, err, c.message)
		}
	}
}
