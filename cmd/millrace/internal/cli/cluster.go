package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/millrace-sql/millrace/exec"
	"github.com/millrace-sql/millrace/sql/options"
	"github.com/millrace-sql/millrace/storage/cluster"
)

var clusterFlags = []string{"cluster", "brokers", "broker-option", "broker-secret", "peer-listen", "peer-advertise", "cluster-timeout"}

var errNoPair = errors.New("expected a name, = and a value")

func defineCluster(f *pflag.FlagSet, config *exec.ClusterConfig) {
	addOption := func(isSecret bool) func(string) error {
		return func(pair string) error {
			name, value, found := strings.Cut(pair, "=")
			if !found {
				return errNoPair
			}
			config.Brokers = append(config.Brokers, options.Option{Name: name, Value: value, IsSecret: isSecret})
			return nil
		}
	}
	f.StringVar(&config.Name, "cluster", "", "be a server of the cluster `NAME`; needs --brokers and --artifacts")
	f.Func("brokers", "coordinate the cluster through Kafka at `HOST:PORT,...`", func(list string) error { return addOption(false)("brokers=" + list) })
	f.Func("broker-option", "connect to those with a Kafka source's option, as `NAME=VALUE`; may be repeated", addOption(false))
	f.Func("broker-secret", "the same for an option that is a secret, as `NAME=SECRET`", addOption(true))
	f.StringVar(&config.Listen, "peer-listen", "", "serve the other servers on `ADDRESS` (default: a free port, facing the brokers)")
	f.StringVar(&config.Advertise, "peer-advertise", "", "have the other servers connect to `ADDRESS` (default: that one)")
	f.DurationVar(&config.Timeout, "cluster-timeout", cluster.DefaultTimeout, "move the work of a server that has been silent for `DURATION`")
}

// hidePair takes the argument out of the error for a broker's option that has no =, as it may be a password.
func hidePair(err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && errors.Is(err, errNoPair) {
		return fmt.Errorf("invalid argument for --%s: %w", invalid.GetFlag().Name, errNoPair)
	}
	return err
}

func checkCluster(flags *pflag.FlagSet) error {
	if !flags.Changed("cluster") {
		for _, name := range clusterFlags {
			if flags.Changed(name) {
				return fmt.Errorf("--%s needs --cluster", name)
			}
		}
		return nil
	}
	timeout, _ := flags.GetDuration("cluster-timeout")
	switch {
	case flags.Lookup("cluster").Value.String() == "":
		return errors.New("--cluster needs a name")
	case !flags.Changed("brokers") || !flags.Changed("artifacts"):
		return errors.New("--cluster needs --brokers, such as kafka:9092, and --artifacts, such as s3://bucket/prefix")
	case flags.Changed("paused"):
		return errors.New("--paused cannot go with --cluster, whose jobs are paused with ALTER ... PAUSE")
	case timeout < cluster.LeastTimeout:
		return fmt.Errorf("--cluster-timeout must be at least %s", cluster.LeastTimeout)
	}
	return nil
}
