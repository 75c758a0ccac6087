// What the tests of expressions, sealing and lifecycles share.

import { sealer } from '../../../shared/base/index.ts';
import { resource } from '../../support/compiled.ts';
import { start } from './stacks.ts';

export { compiled, ref, resource } from '../../support/compiled.ts';

export const KEY = 'the key of these tests';
export const seal = sealer(KEY, 'shop');
export const sealed = (value, by = seal) => ({ $expr: [{ sealed: by(value) }] });

/** `$0` in the text is the first input, which is written as `NAME.OUTPUT` or `secret.NAME`. */
export function computed(text: string, ...inputs: string[]) {
  const parts = inputs.map((input) => {
    const [name = '', ...path] = input.split('.');
    return name === 'secret' ? { secret: path.join() } : { resource: name, path };
  });
  return { $expr: [{ compute: text.replace(/\$(\d)/g, 'input[$1]'), inputs: parts }] };
}

export function sealedText({ $expr: [part] }) {
  return { $expr: [{ ...part, compute: { sealed: seal(part.compute) } }] };
}

export const disk = (name: string, spec = {}, more = {}) =>
  resource(name, 'openstack.volume', { size: 1, ...spec }, more);
export const box = (spec = {}, more = {}) =>
  resource(
    'box',
    'openstack.server',
    { image_name: 'tiny', flavor_name: 'tiny', network: [{ name: 'private' }], ...spec },
    more,
  );
export const allowing = (data: object) => ({ ...data, allow_delete: true });
export const actionsOf = ({ changes }) => changes.map(({ resource, action }) => `${action} ${resource}`);

/** With the key, and with a record of all that is ever stored or queued. */
export function startKeyed(env = {}) {
  const world = start({ env: { PAWL_KEY: KEY, ...env } });
  const { store, queue, logs, events } = world.pawl;
  const written: string[] = [];
  const [put, sendText] = [store.put.bind(store), queue.sendText.bind(queue)];
  store.put = (key, body, ...rest) => {
    written.push(key.id, body);
    return put(key, body, ...rest);
  };
  queue.sendText = (name, body, delayMs) => {
    written.push(body);
    sendText(name, body, delayMs);
  };
  return { ...world, everything: () => JSON.stringify([written, logs, events]) };
}

/**
 * From now on each message comes twice, and the worker dies at the `nth` write, just before or just after it. Gives
 * whether that has happened.
 */
export function killAt(pawl, nth: number, isStored: boolean) {
  const { store, deliver, queue } = pawl;
  const put = store.put.bind(store);
  const killed = new Error('killed');
  let writes = 0;
  store.put = async (...args) => {
    if (++writes !== nth) return put(...args);
    if (isStored) await put(...args);
    throw killed;
  };
  const once = (message) =>
    deliver(message).catch((error) => (error === killed ? queue.messages.push(message) : Promise.reject(error)));
  pawl.deliver = (message) => Promise.all([once(message), once(message)]);
  return () => writes >= nth;
}
