package httpapi

var operatorMetrics = []metric{
	{"messages_received", "operator_messages_received_total", "Rows that an operator has received."},
	{"messages_sent", "operator_messages_sent_total", "Rows that an operator has sent."},
	{"bytes_received", "operator_bytes_received_total", "Bytes that an operator has received."},
	{"bytes_sent", "operator_bytes_sent_total", "Bytes that an operator has sent."},
	{"batches_received", "operator_batches_received_total", "Batches that an operator has received."},
	{"batches_sent", "operator_batches_sent_total", "Batches that an operator has sent."},
	{"deserialization_errors", "operator_deserialization_errors_total", "Rows of input that an operator could not read."},
	{"busy_seconds", "operator_busy_seconds_total", "Time that an operator's tasks have worked, without what it pushes to."},
	{"blocked_seconds", "operator_blocked_seconds_total", "Time that an operator's tasks have waited on backpressure."},
	{"function_seconds", "operator_function_seconds_total", "Time that an operator has spent in user functions."},
	{"tasks", "operator_tasks", "Tasks that run an operator."},
	{"queue_fill", "operator_queue_fill_ratio", "How full an operator's queues are."},
	{"watermark", "operator_watermark_timestamp_seconds", "The watermark that an operator has reached."},
	{"watermark_lag_seconds", "operator_watermark_lag_seconds", "How far an operator's watermark is behind the clock."},
	{"state_bytes", "operator_state_bytes", "Memory of an operator's state."},
	{"stored_state_bytes", "operator_stored_state_bytes", "Size of an operator's state on disk."},
	{"is_bottleneck", "operator_bottleneck", "1 for the operator that holds its job back, and 0 for the others."},
}

// addOperators is given the name of each job by its query_id. The operators of all other queries are summed by their kind.
func (s *scrape) addOperators(jobs map[string]string) {
	for _, row := range s.read("sys.operators") {
		if name, isJob := jobs[row.text("query_id")]; isJob {
			s.addColumns(operatorMetrics, row, labels{"query": name, "operator_id": row.text("operator_id"), "operator": row.text("name")})
		}
	}
	for _, row := range s.read("sys.operator_totals") {
		s.addColumns(operatorMetrics, row, labels{"query": "", "operator_id": "", "operator": row.text("name")})
	}
}
