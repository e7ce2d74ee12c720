// Writes out <time> elements in the reader's language and time zone.

const format = (options) => new Intl.DateTimeFormat(undefined, options).format;

const clock = format({ timeStyle: "short" });
const dayAndMonth = format({ day: "numeric", month: "short" });
const monthAndYear = format({ month: "short", year: "numeric" });

const STYLES = {
  date: format({ dateStyle: "long" }),
  minute: format({ dateStyle: "medium", timeStyle: "short" }),
  day(moment) {
    const now = new Date();
    if (moment.toDateString() === now.toDateString()) return clock(moment);
    return moment.getFullYear() === now.getFullYear() ? dayAndMonth(moment) : monthAndYear(moment);
  },
};

export function writeDates(root) {
  for (const time of root.querySelectorAll("time")) {
    time.textContent = STYLES[time.dataset.style](new Date(time.dateTime));
  }
}
