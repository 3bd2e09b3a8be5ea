package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/sql/sqlerr"
)

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// isTransient reports whether the same request may succeed in a moment.
func isTransient(err error) bool {
	if refusal, ok := errors.AsType[*kerr.Error](err); ok {
		return refusal.Retriable || refusal == kerr.ConcurrentTransactions
	}
	_, isWorded := errors.AsType[*sqlerr.Error](err)
	return !isWorded && !isTLSRefusal(err)
}

func isTLSRefusal(err error) bool {
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, isPlain := errors.AsType[tls.RecordHeaderError](err)
	// This is how crypto/tls reports the other side's alert.
	alert, ok := errors.AsType[*net.OpError](err)
	return isUntrusted || isPlain || ok && alert.Op == "remote error"
}

// isMisaddressed reports whether err is what a mistake in the options would give.
func isMisaddressed(err error) bool {
	_, isRefusal := errors.AsType[*kerr.Error](err)
	return !isRefusal || errors.Is(err, kerr.UnknownTopicOrPartition)
}

// worded gives err an SQLSTATE that tells a job whether to try again, and has word add the text. It leaves an error that has both.
func worded(ctx context.Context, err error, word func(code sqlerr.Code, hint string) error) error {
	if _, isWorded := errors.AsType[*sqlerr.Error](err); err == nil || isWorded {
		return err
	} else if ctx.Err() != nil {
		return ctx.Err()
	}
	return word(classify(err))
}

// failure words err as "could not <verb> topic ...".
func (c cluster) failure(ctx context.Context, verb string, err error) error {
	return worded(ctx, err, func(code sqlerr.Code, hint string) error {
		if code == sqlerr.UndefinedFile {
			return sqlerr.New(code, "%s does not exist", c).WithHint("%s", hint)
		}
		return sqlerr.New(code, "could not %s %s: %v", verb, c, err).WithHint("%s", hint)
	})
}

func classify(err error) (_ sqlerr.Code, hint string) {
	_, wasCutOff := errors.AsType[*kgo.ErrFirstReadEOF](err)
	switch {
	case isAny(err, kerr.UnknownTopicOrPartition, kerr.UnknownTopicID):
		return sqlerr.UndefinedFile, "Check the name, or create the topic."
	case isAny(err, kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState):
		return sqlerr.InvalidAuthorization, "Check sasl_mechanism, sasl_username and sasl_password."
	case isTLSRefusal(err):
		return sqlerr.InvalidAuthorization, "Check that the port takes TLS, that tls_ca has the brokers' authority, and whether they want tls_cert and tls_key."
	case isAny(err, kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed, kerr.ClusterAuthorizationFailed):
		return sqlerr.InsufficientPrivilege, "A source needs Read on its topic. A sink needs Read and Write on its topic, " +
			"and Write on the transactional IDs and Read on the groups that start with its id_prefix."
	case isAny(err, kerr.MessageTooLarge, kerr.RecordListTooLarge):
		return sqlerr.ProgramLimitExceeded, tooLargeHint
	case errors.Is(err, kerr.InvalidTransactionTimeout):
		return sqlerr.InvalidParameterValue, "Set transaction_timeout within the brokers' transaction.max.timeout.ms."
	case isAny(err, kerr.InvalidRecord, kerr.PolicyViolation, kerr.InvalidPartitions, kerr.InvalidReplicationFactor):
		return sqlerr.InvalidParameterValue, ""
	case errors.Is(err, kerr.CoordinatorNotAvailable):
		return sqlerr.UnableToConnect, "A cluster needs as many brokers as its transaction.state.log.replication.factor and offsets.topic.replication.factor."
	case wasCutOff:
		return sqlerr.UnableToConnect, "If the broker wants TLS or SASL, set tls = true or the sasl_ options."
	case isTransient(err):
		return sqlerr.UnableToConnect, "Check the address, the option tls, and that the addresses which the brokers advertise can be reached."
	}
	// A producer that was fenced, or whose transaction timed out, goes on as a new one.
	return sqlerr.IOError, ""
}
