// Numbers and times as text.

export const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
export const weighted = new Intl.NumberFormat("en", { maximumFractionDigits: 2 }).format;
const millions = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const compact = (number) => (number < 1e6 ? whole(number) : millions(number));
export const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const figure = (number) => number?.toFixed(2) ?? "–";
export const spaced = (name) => name.replaceAll("_", " ");
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export function percent(probability) {
  if (probability > 0 && probability < 0.0005) return "<0.1%";
  if (probability < 1 && probability >= 0.9995) return ">99.9%";
  return `${(100 * probability).toFixed(1)}%`;
}

export function span(seconds) {
  const [size, unit] = [
    [86400, "d"],
    [3600, "h"],
    [60, "min"],
  ].find(([size]) => seconds >= size) ?? [1, "s"];
  return seconds < 1 ? "<1 s" : `${Math.floor(seconds / size)} ${unit}`;
}

// The time of day is the reader's own. Days and periods are in UTC, as the commands have them.
export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");
export const day = (time) => new Date(time).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });
export const moment = (time) => `${day(time)}, ${new Date(time).toISOString().slice(11, 16)} UTC`;
