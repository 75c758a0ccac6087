import { byId, closed, isEmpty, type KindRules, naming, outOfReach, type Rule, unchecked } from './rules.ts';

const ZONE = 'openstack.dns_zone';

/** A zone answers for its names in place of the zone above it, so making one changes that. */
const zoneName: Rule = async (reach, { value, isNew }) => {
  if (!isNew) return undefined;
  const labels = String(value).split('.');
  for (let from = 1; from < labels.length - 1; from++) {
    const name = labels.slice(from).join('.');
    const [above] = await reach.find(ZONE, { name });
    if (above) return (await reach.allows(ZONE, above, 'touch')) ? undefined : outOfReach('touch', name);
  }
  return undefined;
};

export const DNS: Record<string, KindRules> = {
  dns_zone: {
    plain: 'email type ttl disable_status_check',
    rules: {
      name: zoneName,
      value_specs: unchecked,
      masters: closed('has the cloud connect to any address'),
      attributes: closed("picks among the cloud's name servers", isEmpty),
    },
  },
  dns_recordset: {
    plain: 'type records ttl disable_status_check',
    rules: { zone_id: naming(byId(ZONE), 'touch'), value_specs: unchecked },
    partOf: ({ fields }) => [{ kind: ZONE, id: String(fields.zone_id) }],
  },
};
