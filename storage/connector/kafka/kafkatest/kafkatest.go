// Package kafkatest runs kfake, a Kafka cluster in the process, on loopback and over a network that can fail.
package kafkatest

import (
	"net"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Cluster is a running cluster. The caller closes it.
type Cluster struct {
	*kfake.Cluster
	// Brokers is the value of the option of that name.
	Brokers string

	mu          sync.Mutex
	connections []net.Conn
	isAway      bool
}

// Start starts three brokers on free ports, unless the options say otherwise.
func Start(options ...kfake.Opt) (_ *Cluster, err error) {
	c := &Cluster{}
	listen := kfake.ListenFn(func(network, address string) (net.Listener, error) {
		inner, err := net.Listen(network, address)
		return listener{inner, c}, err
	})
	if c.Cluster, err = kfake.NewCluster(append(options, listen)...); err != nil {
		return nil, err
	}
	c.Brokers = strings.Join(c.ListenAddrs(), ",")
	return c, nil
}

// DropConnections closes every connection that clients have.
func (c *Cluster) DropConnections() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, connection := range c.connections {
		connection.Close()
	}
	c.connections = nil
}

// SetAway begins or ends an outage, in which connections are closed as they are made.
func (c *Cluster) SetAway(away bool) {
	c.mu.Lock()
	c.isAway = away
	c.mu.Unlock()
	c.DropConnections()
}

type listener struct {
	net.Listener
	cluster *Cluster
}

func (l listener) Accept() (net.Conn, error) {
	connection, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.cluster.mu.Lock()
	defer l.cluster.mu.Unlock()
	if l.cluster.isAway {
		connection.Close()
	} else {
		l.cluster.connections = append(l.cluster.connections, connection)
	}
	return connection, nil
}
