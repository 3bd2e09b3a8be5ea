//go:build unix

// Command kfake serves a Kafka cluster on loopback, from memory, for tests and trials.
//
// It prints the brokers' addresses, and runs until SIGINT or SIGTERM. SIGUSR1 drops every connection.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/millrace-sql/millrace/storage/connector/kafka/kafkatest"
)

func main() {
	port := flag.Int("port", 0, "serve one broker on this port, instead of three on free ones")
	partitions := flag.Int("partitions", 3, "how many partitions a topic has that a producer creates")
	flag.Parse()
	options := []kfake.Opt{kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(*partitions), kfake.GroupMinSessionTimeout(time.Second)}
	if *port != 0 {
		options = append(options, kfake.Ports(*port))
	}
	cluster, err := kafkatest.Start(options...)
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1)
	fmt.Println(cluster.Brokers)
	for <-signals == syscall.SIGUSR1 {
		cluster.DropConnections()
	}
}
