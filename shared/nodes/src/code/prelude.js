// Sets up all that code can see, and gives the engine its handles on it. `host` is the only way out.
(function (host, isEachItem) {
  "use strict";
  const { ownKeys, deleteProperty, defineProperty, getOwnPropertyDescriptor, getPrototypeOf, isExtensible } = Reflect;
  const global = globalThis;

  // They tell the time, or when memory is collected.
  for (const name of ["performance", "WeakRef", "FinalizationRegistry"]) delete global[name];
  Math.random = host.random;

  // What is built in moves behind the global object, whose own properties are then those that a row has made.
  const builtIn = {};
  for (const key of ownKeys(global)) {
    const property = getOwnPropertyDescriptor(global, key);
    if (deleteProperty(global, key)) defineProperty(builtIn, key, property);
  }
  builtIn.Object.setPrototypeOf(global, builtIn);
  const lasting = ownKeys(global).length;

  function own(name, value) {
    defineProperty(global, name, { value, writable: true, configurable: true });
    return value;
  }

  // Each row gets a value of its own, when it first asks.
  function offer(name, make) {
    defineProperty(builtIn, name, { get: () => own(name, make()), set: (value) => own(name, value) });
  }

  function shown(value) {
    if (typeof value !== "object" || value === null || value instanceof Error) return String(value);
    const visible = (_, inner) =>
      typeof inner === "bigint" ? `${inner}n` : inner instanceof Map || inner instanceof Set ? [...inner] : inner;
    try {
      return JSON.stringify(value, visible);
    } catch {
      return "[an object that holds itself]";
    }
  }

  builtIn.console = {};
  for (const method of ["log", "info", "debug", "warn", "error"]) {
    builtIn.console[method] = (...values) => {
      if (host.mayLog()) host.log(method, values.map(shown).join(" "));
    };
  }

  for (const name of ["$params", "$vars", "$item", "$loops", "$bindings"]) offer(name, () => host.values(name));

  // In `each_item` the row's item, and otherwise all of them.
  let given;

  function itemAt(index) {
    const json = host.row(index);
    handles.bind(json);
    return { json, pairedItem: index };
  }

  function once(make) {
    let made;
    return () => (made ??= make());
  }

  offer("$itemIndex", () => (isEachItem ? host.index() : 0));
  offer("$input", () => {
    const all = isEachItem ? once(() => Array.from({ length: host.count() }, (_, at) => itemAt(at))) : () => given;
    const end = (at) => (isEachItem ? itemAt(at ? host.count() - 1 : 0) : given.at(at));
    return { item: isEachItem ? given : given[0], all, first: () => end(0), last: () => end(-1) };
  });

  offer("$", () => {
    const nodes = new Map();
    // Its columns can also be read without `json`, as in an expression.
    const itemOf = (json) => ({ __proto__: json, json });
    const node = (name) => {
      const item = once(() => itemOf(host.linked(name, null)));
      const count = () => host.upstreamCount(name);
      const at = (row) => itemOf(host.upstreamRow(name, row));
      return {
        get item() {
          return item();
        },
        itemMatching: (index) => itemOf(host.linked(name, Number(index))),
        first: () => (count() > 0 ? at(0) : undefined),
        last: () => (count() > 0 ? at(count() - 1) : undefined),
        all: once(() => Array.from({ length: count() }, (_, row) => at(row))),
      };
    };
    return (name) => nodes.get(name) ?? nodes.set(name, node(String(name))).get(name);
  });

  const handles = {
    start(code, value) {
      given = value;
      return code(isEachItem ? value.json : value[0]?.json, value);
    },

    // A Node Call's bindings are read like columns, but become none unless they are assigned to.
    bind(row) {
      for (const [name, value] of Object.entries(host.values("$bindings"))) {
        const set = (value) => defineProperty(row, name, { value, writable: true, enumerable: true });
        if (Object.hasOwn(row, name)) set(value);
        else defineProperty(row, name, { get: () => value, set, configurable: true });
      }
    },

    forget() {
      given = undefined;
      const keys = ownKeys(global);
      if (keys.length > lasting) for (let at = 0; at < keys.length; at++) deleteProperty(global, keys[at]);
    },

    // The data that an object stands for, or the name of its kind if it has none.
    toData(object) {
      const kind = Object.prototype.toString.call(object).slice(8, -1);
      if (kind === "Date" && Number.isNaN(object.getTime())) return { kind: "invalid Date" };
      const data = typeof object.toJSON === "function" ? object.toJSON() : object;
      if (typeof data !== "object" || data === null) return { data };
      if (Array.isArray(data)) return { data: [...data] };
      return data !== object || kind === "Object" ? { data: { ...data } } : { kind };
    },

    // All that can be reached from the global object, in one list that changes when any of it does.
    fingerprint() {
      const objects = new Set([global]);
      const all = [];
      for (const object of objects) {
        const from = all.length;
        all.push(getPrototypeOf(object), isExtensible(object));
        for (const key of ownKeys(object)) {
          const { value, get, set, writable } = getOwnPropertyDescriptor(object, key);
          all.push(key, value, get, set, writable);
        }
        for (let at = from; at < all.length; at++) if (Object(all[at]) === all[at]) objects.add(all[at]);
      }
      return all;
    },
  };
  return handles;
});
