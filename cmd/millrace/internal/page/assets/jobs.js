// The list of jobs, and one of them in full.
import {chart} from './chart.js';
import {empty, html, numberCell, span, table} from './dom.js';
import {backlog, bytes, count, duration, exact, rate} from './format.js';
import {graph} from './graph.js';

const states = ['failed', 'running', 'paused', 'finished'];

export const nameOf = job => job.query_name ?? `query ${job.query_id}`;

// A job is linked by its name, which outlasts a restart. A live query has none of its own.
export const linkTo = job => `#${new URLSearchParams(job.isLive ? {query: job.query_id} : {job: job.query_name})}`;

// A shorter lag comes and goes, and would make rows jump from under the pointer.
const isBehind = job => job.state === 'running' && job.lag_seconds >= 10;

const rank = job => [job.state === 'failed', isBehind(job), !job.isLive, true].indexOf(true);

const names = new Intl.Collator('en', {numeric: true});

export const inOrder = jobs => jobs.toSorted((a, b) => rank(a) - rank(b) || names.compare(nameOf(a), nameOf(b)));

export const operatorsOf = (job, reading) => reading.operators.filter(operator => operator.query_id === job.query_id);

const badge = (state, text = state) => span(`state ${state}`, text);

const failureOf = job => job.error ?? (job.state === 'failed' && 'Only admin is shown the reason.');

function bottleneckOf(job, reading) {
  const operator = operatorsOf(job, reading).find(operator => operator.is_bottleneck);
  return operator && [operator.name, ...(operator.functions ?? [])].join(' ');
}

export function summary(jobs) {
  const tally = (state, counted) => counted.length > 0 && badge(state, `${counted.length} ${state}`);
  return [states.map(state => tally(state, jobs.filter(job => job.state === state))), tally('behind', jobs.filter(isBehind))];
}

export function jobList(reading, shown, filter) {
  if (reading.jobs.length === 0) {
    return empty('There are no jobs. ', html('code', {}, 'CREATE MATERIALIZED VIEW'), ' or ', html('code', {}, 'CREATE SINK'), ' starts one.');
  }
  const jobs = inOrder(reading.jobs).filter(job => `${nameOf(job)} ${job.state}`.toLowerCase().includes(filter.trim().toLowerCase()));
  if (jobs.length === 0) return empty('No job matches the filter.');
  const tabStop = jobs.includes(shown) ? shown : jobs[0]; // arrow keys reach the others
  const row = job => {
    const [failure, bottleneck] = [failureOf(job), bottleneckOf(job, reading)];
    return html('tr', {class: job === shown && 'chosen'},
      html('th', {scope: 'row', class: 'name'},
        html('a', {href: linkTo(job), title: nameOf(job), 'aria-current': job === shown, tabindex: job !== tabStop && -1}, nameOf(job))),
      html('td', {}, badge(job.state)),
      numberCell(rate(job.rates.rows_read)),
      numberCell(rate(job.rates.rows_written)),
      numberCell(duration(job.lag_seconds), isBehind(job)),
      numberCell(backlog(job.source_lag, job.source_lag_unit)),
      html('td', {class: 'rest', title: failure}, failure ? span('alarming', failure) : bottleneck && span('slow', bottleneck)));
  };
  return table(['Job', 'State', '#Rows in', '#Rows out', '#Behind for', '#Unread', 'Error or bottleneck'], jobs.map(row));
}

function figures(job) {
  const figure = (label, value, isAlarming) => html('div', {}, html('dt', {}, label), html('dd', {class: isAlarming && 'alarming'}, value));
  return html('dl', {},
    figure('Rows read', count(job.rows_read)),
    figure('Rows written', count(job.rows_written)),
    figure('End to end', duration(job.end_to_end_latency_seconds)),
    figure('Late rows', exact(job.late_rows), job.late_rows > 0),
    figure('Rejected rows', exact(job.rejected_rows), job.rejected_rows > 0),
    figure('Last checkpoint', job.checkpoint_age == null ? '–' : `${duration(Math.max(0, Math.round(job.checkpoint_age)))} ago`),
    figure('Checkpoint size', bytes(job.last_checkpoint_bytes)),
    figure('Failed checkpoints', exact(job.checkpoint_failures), job.checkpoint_failures > 0),
    figure('Restarts', exact(job.restarts), job.restarts > 0));
}

function charts({history, now}) {
  const hasWatermark = history.some(sample => sample.watermark_lag_seconds != null);
  return html('div', {class: 'charts'},
    chart('Throughput', history, now, {in: 'rows_in_per_second', out: 'rows_out_per_second'}, rate),
    chart('Lag', history, now, {'behind for': 'lag_seconds'}, duration),
    hasWatermark && chart('Watermark', history, now, {'behind the clock': 'watermark_lag_seconds'}, duration));
}

export function jobInFull(job, reading) {
  const [failure, bottleneck] = [failureOf(job), bottleneckOf(job, reading)];
  return [
    html('div', {class: 'title'},
      html('h2', {id: 'job-title'}, nameOf(job)), span('faint', job.kind), badge(job.state),
      span('verdict', bottleneck && ['Bottleneck: ', span('slow', bottleneck)])),
    html('div', {}, failure && html('pre', {class: 'failure'}, failure), !job.isLive && figures(job)),
    html('div', {class: 'halves'},
      html('div', {class: 'graph', tabindex: 0, role: 'group', 'aria-label': 'Operators'}, graph(operatorsOf(job, reading), job.state === 'running')),
      !job.isLive && charts(reading)),
  ];
}
