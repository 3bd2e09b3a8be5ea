// Draws samples over time. Lines are placed by percentages, so that a chart takes any width and its text stays the same size.
import {html, span, svg} from './dom.js';
import {clock, duration, timeUnit} from './format.js';

const shortestSpan = 60; // seconds

// Returns the least round number that is not below value.
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 4, 6, 8, 10].find(step => step * power >= value);
}

// Returns the stretches in which a column is known.
function stretches(samples, column) {
  const all = [[]];
  for (const sample of samples) {
    if (sample[column] == null) all.push([]);
    else all.at(-1).push(sample);
  }
  return all.filter(stretch => stretch.length > 0);
}

// series maps each label to its column in the samples, whose time is `at`.
export function chart(title, samples, now, series, format) {
  const columns = Object.values(series);
  const highest = Math.max(1, ...samples.flatMap(sample => columns.map(column => sample[column] ?? 0)));
  const unit = format === duration ? timeUnit(highest) : 1;
  const top = unit * roundUp(highest / unit);
  const start = Math.min(samples[0]?.at ?? now, now - shortestSpan);
  const x = sample => (100 * (sample.at - start) / (now - start)).toFixed(2);
  const y = value => (100 - 100 * Math.max(0, value) / top).toFixed(2);
  const lines = columns.map((column, i) => stretches(samples, column).map(stretch => {
    const d = `M${stretch.map(sample => `${x(sample)} ${y(sample[column])}`).join('L')}`;
    return svg('g', {class: `series-${i}`}, svg('path', {class: 'area', d: `${d}V100H${x(stretch[0])}Z`}), svg('path', {class: 'curve', d}));
  }));
  const legend = Object.entries(series).map(([label, column], i) =>
    span(`key series-${i}`, `${label} `, html('b', {}, format(samples.at(-1)?.[column]))));
  return html('figure', {class: 'chart'},
    html('figcaption', {}, html('h3', {}, title), legend),
    html('div', {class: 'values', 'aria-hidden': true}, [top, top / 2, 0].map(value => span('', format(value)))),
    svg('svg', {viewBox: '0 0 100 100', preserveAspectRatio: 'none', role: 'img', 'aria-label': `${title} since ${clock(start)}`},
      svg('path', {class: 'grid', d: 'M0 0H100M0 50H100M0 100H100'}), lines),
    html('div', {class: 'times', 'aria-hidden': true}, [start, (start + now) / 2, now].map(at => span('', clock(at)))));
}
