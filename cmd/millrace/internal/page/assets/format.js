// Each format shows a dash for a figure that is unknown or does not apply.
const known = format => (value, ...rest) => (value == null ? '–' : format(value, ...rest));

const compact = new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 3});

export const count = known(n => compact.format(n));

export const exact = known(n => n.toLocaleString('en'));

export const rate = known(n => `${count(n < 10 ? Number(n.toFixed(1)) : Math.round(n))}/s`);

export const percent = known(share => `${Math.round(share * 100)}%`);

const unitOf = (value, units) => units.findLast(([size]) => Math.abs(value) >= size) ?? units[0];

function scaled(value, units) {
  const [size, unit] = unitOf(value, units);
  return `${Number((value / size).toFixed(Math.abs(value / size) < 10 ? 1 : 0))} ${unit}`;
}

export const bytes = known(n => scaled(n, [[1, 'B'], [1e3, 'kB'], [1e6, 'MB'], [1e9, 'GB'], [1e12, 'TB']]));

const timeUnits = [[1e-9, 'ns'], [1e-6, 'µs'], [1e-3, 'ms'], [1, 's'], [60, 'min'], [3600, 'h'], [86400, 'd']];

export const duration = known(seconds => (seconds === 0 ? '0 s' : scaled(seconds, timeUnits)));

// Returns the seconds in the unit that a duration is shown in.
export const timeUnit = seconds => unitOf(seconds, timeUnits)[0];

export const backlog = known((n, unit) => (unit === 'bytes' ? bytes(n) : `${count(n)} ${n === 1 ? unit.replace(/s$/, '') : unit}`));

export const clock = seconds => new Date(seconds * 1000).toLocaleTimeString('en-GB');
