import { range } from '../workloads.ts';

const volume = { kind: 'openstack.volume', spec: { size: 1 } };

export const plain = (stack: string, count: number) => ({ stack, resources: { data: { ...volume, count } } });

export const spread = (count: number) => range(count / 100).map((index) => plain(`stack-${index}`, 100));

export const fan = (dependents: number) => ({
  stack: 'fan',
  resources: { root: volume, leaf: { ...volume, count: dependents, depends_on: ['root'] } },
});

/** Each waits for the one before it, so every delay adds up. */
export const chain = (length: number) => ({
  stack: 'chain',
  resources: Object.fromEntries(
    range(length).map((n) => [`link${n}`, { ...volume, depends_on: n > 0 ? [`link${n - 1}`] : [] }]),
  ),
});

/** Counts what the functions ask of a store and a queue from now on. A step is a message about one resource. */
export function meter({ store, queue }) {
  const used = { steps: 0, storeItems: 0, storeBytes: 0 };
  const note = (bodies: string[]) => {
    used.storeItems += Math.max(1, bodies.length);
    for (const body of bodies) used.storeBytes += body.length;
  };
  const watch = (target, method: string, after) => {
    const original = target[method].bind(target);
    target[method] = async (...args) => {
      const result = await original(...args);
      after(result, ...args);
      return result;
    };
  };
  watch(store, 'get', (item) => note(item ? [item.body] : []));
  watch(store, 'list', (items) => note(items.map(({ body }) => body)));
  watch(store, 'put', (_version, _key, body) => note([body]));
  watch(store, 'remove', () => note([]));
  watch(queue, 'send', (_, sendings) => {
    used.steps += sendings.filter(({ message }) => 'logicalId' in message).length;
  });
  return used;
}
