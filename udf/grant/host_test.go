package grant

import (
	"net/netip"
	"strings"
	"testing"
)

func TestCovers(t *testing.T) {
	for allowed, asked := range map[string][2]string{ // what is covered, and what is not
		"Example.com":     {"example.com EXAMPLE.com.:8080", "a.example.com badexample.com example.com.evil.test *.example.com"},
		"example.com:443": {"example.com:443", "example.com example.com:80 example.com:4430"},
		"*.example.com":   {"a.example.com a.b.example.com:1 *.example.com *.a.example.com", "example.com badexample.com *.com 10.0.0.1"},
		"127.0.0.1:80":    {"127.0.0.1:80 [::ffff:127.0.0.1]:80", "127.0.0.2:80 127.0.0.1 localhost:80 127.0.0.0/8:80 127.1:80"},
		"10.0.0.0/8":      {"10.1.2.3:5 10.1.0.0/16", "11.0.0.1 10.0.0.0/7 ten.test"},
		"::1":             {"[::1] [0:0:0:0:0:0:0:1]:80", "127.0.0.1 ::2"},
	} {
		for i, list := range asked {
			for text := range strings.FieldsSeq(list) {
				if got := must(parseHost(allowed)).covers(must(parseHost(text))); got != (i == 0) {
					t.Errorf("%s covers %s: %t", allowed, text, got)
				}
			}
		}
	}
}

func TestInvalidHosts(t *testing.T) {
	for _, text := range []string{"", "*", "*.", "a.*.test", "*a.test", "a..test", "a.test:", "a.test:0", "a.test:65536", "a.test:http",
		"http://a.test", "a.test/path", "me@a.test", "a b", "\u212a.test", "aéa.test", "*.10.0.0.1", "fe80::1%eth0", "10.0.0.0/33"} {
		if h, err := parseHost(text); err == nil {
			t.Errorf("%q was read as %+v", text, h)
		}
	}
}

func TestIsPublic(t *testing.T) {
	for want, list := range map[bool]string{
		true: "198.51.100.1 ::ffff:198.51.100.1 2001:db8::1 64:ff9b::198.51.100.1",
		false: "127.0.0.2 0.0.0.0 0.1.1.1 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 224.0.0.1 255.255.255.255 " +
			":: ::1 ::ffff:10.0.0.1 ::10.0.0.1 fe80::1%eth0 fd00::1 64:ff9b::10.0.0.1 2002:a00:1::",
	} {
		for text := range strings.FieldsSeq(list) {
			if isPublic(netip.MustParseAddr(text)) != want {
				t.Errorf("%s is public: %t", text, !want)
			}
		}
	}
}

func FuzzHostCoversItself(f *testing.F) {
	for _, text := range []string{"*.a.test:1", "[::1]:2", "10.0.0.0/8:3"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if cleaned, err := CleanHost(text); err == nil && !must(parseHost(cleaned)).covers(must(parseHost(text))) {
			t.Errorf("%q does not cover itself", text)
		}
	})
}
