/** The value under `key`, which is made and stored the first time that it is asked for. */
export function getOrAdd<K, V>(
  map: { get(key: K): V | undefined; set(key: K, value: V): unknown },
  key: K,
  make: () => V,
): V {
  const value = map.get(key) ?? make();
  map.set(key, value);
  return value;
}

/** State that lives as long as its owner, such as a host's logins. Two owners in one process share nothing. */
export function cachePer<Owner extends object, V>(make: (owner: Owner) => V): (owner: Owner) => V {
  const values = new WeakMap<Owner, V>();
  return (owner) => getOrAdd(values, owner, () => make(owner));
}

/** A value that is made when it is first asked for, so that a command that never needs it starts no slower. */
export function lazily<V>(make: () => V): () => V {
  let made: { value: V } | undefined;
  return () => {
    made ??= { value: make() };
    return made.value;
  };
}
