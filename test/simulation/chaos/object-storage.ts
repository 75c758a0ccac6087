import type { Fragment } from './fragments.ts';

const os = (kind: string, spec: object) => ({ kind: `openstack.${kind}`, spec });

export const OBJECT_STORAGE: Record<string, Fragment> = {
  objects: (pick, stack) => ({
    locker: os('object_container', {
      name: `${stack}-${pick('one', 'one', 'two')}`,
      container_read: pick('.r:*', undefined),
      metadata: pick({ a: '1' }, { b: '2' }),
    }),
    ...pick(
      ...['a', 'a', 'b'].map((content) => ({
        page: os('object', {
          container_name: '${locker.name}',
          name: 'site/index.html',
          content,
          metadata: pick({ a: '1' }, {}),
        }),
      })),
      {},
    ),
  }),
};
