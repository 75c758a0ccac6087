import type { Fragment } from './fragments.ts';

const os = (kind: string, spec: object) => ({ kind: `openstack.${kind}`, spec });

export const DNS: Record<string, Fragment> = {
  dns: (pick, stack) => {
    const name = `${pick('one', 'one', 'two')}.${stack}.example.org.`;
    const target = pick(
      { type: 'A', records: ['192.0.2.1'] },
      { type: 'A', records: ['192.0.2.1', '192.0.2.2'] },
      { type: 'CNAME', records: ['example.org.'] },
    );
    return {
      domain: os('dns_zone', { name, email: 'ops@example.org', ttl: pick(60, 600) }),
      www: os('dns_recordset', {
        zone_id: '${domain.id}',
        name: 'www.${domain.name}',
        ...target,
        ttl: pick(60, undefined),
      }),
    };
  },
};
