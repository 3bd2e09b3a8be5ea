// Reads the system tables, and turns their counts into rates.

export class Refused extends Error {}

const patience = 15_000; // milliseconds

// $1 is the name of the job that is shown in full, and $2 its id, or that of a live query.
const chosen = '(query_name = $1 OR query_id = $2)';

// In a cluster, the rows of other servers have no query_id.
const queries = {
  clock: 'extract(epoch FROM now())::FLOAT AS now',
  jobs: 'extract(epoch FROM now() - last_checkpoint_at)::FLOAT AS checkpoint_age, * FROM sys.job_stats WHERE query_id IS NOT NULL',
  live: `id AS query_id, q.name AS query_name, kind, state, rows_read, rows_written FROM sys.queries q
    LEFT JOIN (SELECT query_id, sum(messages_sent) FILTER (WHERE cardinality(inputs) = 0) AS rows_read,
      sum(messages_sent) FILTER (WHERE operator_id = 0) AS rows_written FROM sys.operators GROUP BY 1) o
    ON query_id = id WHERE kind = 'live query'`,
  operators: `* FROM sys.operators WHERE query_id IS NOT NULL AND (is_bottleneck OR ${chosen}) ORDER BY operator_id`,
  history: `extract(epoch FROM sampled_at)::FLOAT AS at, rows_in_per_second, rows_out_per_second, lag_seconds, watermark_lag_seconds
    FROM sys.query_history WHERE ${chosen} ORDER BY sampled_at`,
  functions: 'name, arguments, argument_types, "returns", "language", revision, description FROM sys.functions ORDER BY name, arguments',
  revisions: `name, arguments, revision, r.argument_types, r.version, s."rows", s.errors, s.timeouts, s.seconds, s.memory_bytes, s.last_error
    FROM sys.function_revisions r LEFT JOIN sys.function_stats s USING (name, arguments, revision) ORDER BY revision DESC`,
  pins: '* FROM sys.function_pins ORDER BY query_name',
};

// One request runs them all, and each row says which it is from.
const sql = Object.entries(queries).map(([part, query]) => `SELECT '${part}' AS part, ${query}`).join(';\n');

// Returns the rows of each query under its name, with the server's time as `now`.
export async function read(token, {name = null, id = null}) {
  const response = await fetch('v1/sql', {
    method: 'POST',
    headers: token ? {Authorization: `Bearer ${token}`} : {},
    body: JSON.stringify({sql, params: [name, id]}),
    signal: AbortSignal.timeout(patience),
  });
  if (response.status === 401) throw new Refused();
  if (!response.headers.get('Content-Type')?.includes('json')) throw new Error(`status ${response.status}`);
  const reading = Object.fromEntries(Object.keys(queries).map(part => [part, []]));
  for (const line of (await response.text()).split('\n').filter(Boolean)) {
    const row = JSON.parse(line);
    if (!row.part) throw new Error(row.error.message);
    reading[row.part].push(row);
  }
  for (const query of reading.live) query.isLive = true;
  return {...reading, now: reading.clock[0].now, jobs: [...reading.jobs, ...reading.live]};
}

const counted = {
  jobs: {key: job => job.query_id, columns: ['rows_read', 'rows_written']},
  operators: {
    key: operator => `${operator.query_id}/${operator.operator_id}`,
    columns: ['messages_sent', 'blocked_seconds', 'function_seconds'],
  },
};

// Counts move a batch at a time, so a rate over a short time would jump.
const rateSpan = 10; // seconds

// Gives each row `rates`: how much its counts have lately grown in a second. It takes their `past` over from the reading before.
export function addRates(reading, earlier) {
  for (const [part, {key, columns}] of Object.entries(counted)) {
    const before = new Map(earlier?.[part].map(row => [key(row), row]));
    for (const row of reading[part]) {
      const counts = columns.map(column => row[column]);
      // A count that has fallen has started again.
      const past = (before.get(key(row))?.past ?? []).filter(old =>
        old.at < reading.now && old.at >= reading.now - rateSpan && old.counts.every((n, i) => n <= counts[i]));
      const [oldest] = past;
      const perSecond = i => (oldest?.counts[i] == null ? null : (counts[i] - oldest.counts[i]) / (reading.now - oldest.at));
      row.rates = Object.fromEntries(columns.map((column, i) => [column, perSecond(i)]));
      row.past = [...past, {at: reading.now, counts}];
    }
  }
}
