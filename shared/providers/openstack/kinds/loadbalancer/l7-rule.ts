import * as z from 'zod';
import { flag, text } from '../../../../sdk/fields.ts';
import { nullable, restKind } from '../rest/index.ts';
import { inPlace } from '../support/rules.ts';
import { addIssue, id } from '../support/schemas.ts';
import { child, knownAncestor } from './family.ts';
import * as common from './octavia.ts';
import { word } from './octavia.ts';
import { withVersions } from './versions.ts';

const type = word(
  'COOKIE',
  'FILE_TYPE',
  'HEADER',
  'HOST_NAME',
  'PATH',
  'SSL_CONN_HAS_CERT',
  'SSL_VERIFY_RESULT',
  'SSL_DN_FIELD',
);
const KEYED = ['COOKIE', 'HEADER', 'SSL_DN_FIELD'];
const COMPARISONS: Record<string, string[]> = {
  FILE_TYPE: ['EQUAL_TO', 'REGEX'],
  SSL_CONN_HAS_CERT: ['EQUAL_TO'],
  SSL_VERIFY_RESULT: ['EQUAL_TO'],
};
const VALUES: Record<string, [RegExp, string]> = {
  SSL_CONN_HAS_CERT: [/^true$/i, 'Must be True. Use "invert" for the opposite'],
  SSL_VERIFY_RESULT: [/^\d+$/, "Must be OpenSSL's result code, such as 0"],
};

const schema = z
  .strictObject({
    ...common.args,
    l7policy_id: id().describe('The policy.'),
    type: type.describe('The part of the request to look at.'),
    compare_type: word('CONTAINS', 'STARTS_WITH', 'ENDS_WITH', 'EQUAL_TO', 'REGEX').describe('How to compare it.'),
    key: text(z.string().max(255)).optional().describe('The name of the cookie, header or certificate field.'),
    value: text(z.string().min(1).max(255)).describe('What to compare it with.'),
    invert: flag().optional().describe('Whether the rule matches when the comparison fails.'),
  })
  .superRefine((spec, context) => {
    const isKeyed = KEYED.includes(spec.type);
    if (isKeyed && !spec.key) addIssue(context, 'type', `${spec.type} needs a key`);
    if (!isKeyed && spec.key) addIssue(context, 'key', `${spec.type} takes no key`);
    const allowed = COMPARISONS[spec.type];
    if (allowed && !allowed.includes(spec.compare_type)) {
      addIssue(context, 'compare_type', `${spec.type} takes only ${allowed.join(' or ')}`);
    }
    const [pattern, advice = ''] = VALUES[spec.type] ?? [];
    if (pattern && !pattern.test(spec.value)) addIssue(context, 'value', advice);
  });

const kind = restKind({
  name: 'openstack.lb_l7_rule',
  description: 'One test that a request must pass for an L7 policy to act on it.',
  ...child,
  path: '/lbaas/l7policies/:l7policy_id/rules',
  one: 'rule',
  schema,
  async complete(context, raw) {
    const policy = await knownAncestor(context, 'l7policy', String(raw.l7policy_id));
    return { ...(await child.complete(context, raw)), listener_id: policy?.listener_id };
  },
  fields: {
    ...common.rules,
    type: {
      whyReplaced:
        'Octavia checks an update against the old `key` even when it is told to drop it, which some types refuse.',
      inPlaceIf: ({ to }, { raw }) => !raw.key || !COMPARISONS[String(to)] || to === 'FILE_TYPE',
    },
    compare_type: inPlace(),
    key: nullable,
    value: inPlace(),
    invert: inPlace(false),
  },
  outputs: { ...common.outputs, listener_id: "Its policy's listener." },
  lookup: {
    schema: z.strictObject({
      region: common.filters.region,
      tags: common.filters.tags,
      l7policy_id: id().describe('Its policy.'),
      type: type.optional().describe('The part of the request that it looks at.'),
      key: text().optional().describe('Its key.'),
      value: text().optional().describe('Its value.'),
    }),
  },
});

export const l7Rule = withVersions(kind, {
  type: { SSL_CONN_HAS_CERT: '2.8', SSL_VERIFY_RESULT: '2.8', SSL_DN_FIELD: '2.8' },
});
