// Gives every worker the same dates: it is always the run's start, and the time zone is UTC.
(function (now) {
  "use strict";
  const Native = Date;
  const dates = Native.prototype;
  const DAY = /^[+-]?\d+(-\d\d){0,2}$/;
  const ZONED = /\dZ\b|\b(Z|GMT|UTC?|[ECMP][SD]T)\b|:\d\d(\.\d+)?\s*[+-]\d\d/i;

  function parse(value) {
    const text = String(value);
    if (DAY.test(text) || ZONED.test(text)) return Native.parse(text);
    return Native.parse(text + (/\dT\d/.test(text) ? "Z" : " UTC"));
  }

  function instant(parts) {
    if (parts.length !== 1) return parts.length === 0 ? now : Native.UTC(...parts);
    return typeof parts[0] === "string" ? parse(parts[0]) : parts[0];
  }

  const Fixed = function Date(...parts) {
    return new.target ? Reflect.construct(Native, [instant(parts)], new.target) : new Native(now).toString();
  };
  Object.assign(Fixed, { prototype: dates, now: () => now, parse, UTC: Native.UTC });
  globalThis.Date = dates.constructor = Fixed;

  for (const unit of ["FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"]) {
    dates["get" + unit] = dates["getUTC" + unit];
    dates["set" + unit] = dates["setUTC" + unit];
  }
  dates.getDay = dates.getUTCDay;
  dates.getTimezoneOffset = () => 0;
  delete dates.getYear;
  delete dates.setYear;

  // The engine knows no locale, and would ignore one without a word.
  function refuseLocale(locale, options) {
    if ((locale ?? "en-US") !== "en-US" || options !== undefined) {
      throw new RangeError("there is no locale but en-US, and it takes no options");
    }
  }

  function day(date) {
    const [weekday, number, month, year] = date.toUTCString().split(/,? /);
    return `${weekday} ${month} ${number} ${year}`;
  }

  const time = (date) => `${date.toUTCString().slice(-12)}+0000`;
  const localDay = (date) => `${date.getMonth() + 1}/${date.getDate()}/${date.getFullYear()}`;
  const localTime = (date) =>
    `${date.getHours() % 12 || 12}${date.toUTCString().slice(-10, -4)} ${date.getHours() < 12 ? "AM" : "PM"}`;
  const spellings = {
    toString: (date) => `${day(date)} ${time(date)}`,
    toDateString: day,
    toTimeString: time,
    toLocaleString: (date) => `${localDay(date)}, ${localTime(date)}`,
    toLocaleDateString: localDay,
    toLocaleTimeString: localTime,
  };
  for (const [name, spell] of Object.entries(spellings)) {
    dates[name] = function (locale, options) {
      refuseLocale(locale, options);
      return Number.isNaN(this.getTime()) ? "Invalid Date" : spell(this);
    };
  }

  Number.prototype.toLocaleString = function (locale, options) {
    refuseLocale(locale, options);
    return String(Number(this.toFixed(3))).replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
  };
});
