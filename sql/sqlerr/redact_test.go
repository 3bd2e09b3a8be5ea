package sqlerr

import "testing"

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		`(user = 'ann', sasl_password = 'it''s')`:     `(user = 'ann', sasl_password = '*****')`,
		`(PASSWORD=hunter2, a = 1)`:                   `(PASSWORD=*******, a = 1)`,
		`('sasl.jaas.config' = E'a\'b')`:              `('sasl.jaas.config' = E'****')`,
		"(tls_key = $$a\nb$$)":                        "(tls_key = $$*\n*$$)",
		`(secret_access_key 'abc')`:                   `(secret_access_key '***')`,
		`(token = SECRET 'abc')`:                      `(token = SECRET '***')`,
		`(password = 'no end`:                         `(password = '******`,
		`FROM 's3://id:a/b@bucket/x'`:                 `FROM 's3://id:***@bucket/x'`,
		`(brokers = 'u:pw@h:1')`:                      `(brokers = 'u:**@h:1')`,
		`(endpoint 'u:/p w@h')`:                       `(endpoint 'u:****@h')`,
		`ALTER SINK s SET token = 'a'`:                `ALTER SINK s SET token = '*'`,
		`CREATE SECRET s WITH (a = 1) AS 'pw'`:        `CREATE SECRET s WITH (a = 1) AS '**'`,
		`CREATE SECRET IF NOT EXISTS s AS 'pw'`:       `CREATE SECRET IF NOT EXISTS s AS '**'`,
		`(api_key = 'a', sasl_pass = 'b')`:            `(api_key = '*', sasl_pass = '*')`,
		`(uri = 'pg://u@h:1', path = 'a:b@c')`:        "",
		`(password = SECRET pw, key = 'id')`:          "",
		`(a = 'b' password = 'c')`:                    `(a = 'b' password = '*')`,
		`(password TEXT, token TEXT)`:                 "",
		`(secrets = 'API_KEY', url = 'http://h:1/x')`: "",
	} {
		if want == "" {
			want = text
		}
		if got := Redact(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestHasPassword(t *testing.T) {
	for _, c := range []struct {
		option, value string
		want          bool
	}{
		{"brokers", "u:pw@h", true}, {"endpoint", "u:pw@h:1", true}, {"schema_registry", "http://a,http://u:pw@b", true}, {"path", "s3://u:pw@b/c", true},
		{"brokers", "a:1,b:2", false}, {"uri", "postgres://u@h:1/d", false}, {"path", "10:30@home.csv", false},
	} {
		if HasPassword(c.option, c.value) != c.want {
			t.Errorf("%s = '%s': want %t", c.option, c.value, c.want)
		}
	}
}

func FuzzRedactKeepsOffsets(f *testing.F) {
	f.Add("(password = 'é\n', url = 'a://b:c@d')")
	f.Fuzz(func(t *testing.T, text string) {
		if got := Redact(text); len(got) != len(text) {
			t.Errorf("%q became %q", text, got)
		}
	})
}
