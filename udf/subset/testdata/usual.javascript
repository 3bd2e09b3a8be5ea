-- euclid(a, b) bigint
while (b) [a, b] = [b, a % b];
return a;

-- campaign(s) text
return /[?&]utm=([^&]+)/.exec(s)?.[1] ?? null;

-- haversine(x, y) double
const EARTH_KM = 6371, HOME = { lat: 48.85, lon: 2.35 };
const radians = degrees => degrees * Math.PI / 180;

export default function (lat, lon) {
  const h = Math.sin(radians(lat - HOME.lat) / 2) ** 2 +
    Math.cos(radians(lat)) * Math.cos(radians(HOME.lat)) * Math.sin(radians(lon - HOME.lon) / 2) ** 2;
  return Math.round(2 * EARTH_KM * Math.asin(Math.sqrt(h)) * 1000) / 1000;
}

-- luhn(s) boolean
const digits = s.replace(/\D/g, "").split("").reverse().map(Number);
return digits.length > 1 && digits.reduce((sum, d, i) => sum + (i % 2 ? d * 2 - (d > 4 ? 9 : 0) : d), 0) % 10 === 0;

-- slug(s) text
s => s.trim().toLowerCase().replace(/[^a-z0-9]+/g, "-").replace(/^-|-$/g, "")

-- domain(s) text
if (!s || !s.includes("@")) return null;
const [user, host] = s.split("@");
return `${user[0]}***@${host.toLowerCase()}`;

-- tier(a) text
const TIERS = Object.freeze([{ least: 10_000, name: "gold" }, { least: 1_000, name: "silver" }, { least: 0, name: "bronze" }]);

function main(points) {
  const tier = TIERS.find(({ least }) => points >= least);
  if (!tier) throw new RangeError(`${points} is negative`);
  return tier.name;
}

-- browser(s) text
"use strict";
const RULES = [[/edg/i, "Edge"], [/chrom(e|ium)/i, "Chrome"], [/\bhello/i, "Greeter"]];

export function main(agent) {
  for (const [rule, name] of RULES) if (rule.test(agent)) return name;
  return "other";
}

-- fnv(s) bigint
let h = 0x811c9dc5;
for (let i = 0; i < s.length; i++) h = Math.imul(h ^ s.charCodeAt(i), 16777619);
return h >>> 0;

-- levenshtein(s, t) bigint
let previous = Array.from({ length: t.length + 1 }, (_, j) => j);
for (let i = 1; i <= s.length; i++) {
  const current = [i];
  for (let j = 1; j <= t.length; j++) {
    current[j] = Math.min(previous[j] + 1, current[j - 1] + 1, previous[j - 1] + (s[i - 1] === t[j - 1] ? 0 : 1));
  }
  previous = current;
}
return previous[t.length];

-- is_prime(b) boolean
for (var d = 2; d * d <= b; d++) {
  if (b % d == 0) return false;
}
return b > 1;

-- price(x, s) text
const RATES = { a: 1.08, b: 0.79, ab: 151.2 };
return (x * (RATES[s] || 1)).toFixed(2) + " " + s.toUpperCase();

-- count(s, t) bigint
if (s === null || !t) return 0;
let count = 0;
for (let i = s.indexOf(t[0]); i >= 0; i = s.indexOf(t[0], i + 1)) count++;
return count;

-- title(s) text
return s.replace(/\b[a-z]/g, letter => letter.toUpperCase());

-- grade(b) text
switch (Math.floor(b / 10)) {
  case 10:
  case 9: return "A";
  case 8: return "B";
  default: return b < 0 ? null : "F";
}

-- longest(s) text
return s.split(" ").reduce((best, word) => word.length > best.length ? word : best);
