import * as z from 'zod';
import { flag, text, textList } from '../../../../sdk/fields.ts';
import { inDescription, item, markableText, tagsInBody } from '../rest/index.ts';
import { keptBy } from '../support/owning.ts';
import { byNameRegex, nameRegex } from '../support/pattern.ts';
import { descriptionRule, nameRule } from '../support/rules.ts';
import { basicFilters, id, idFilter, region, tags } from '../support/schemas.ts';
import { contentsOf, defaultGroupOf } from './contents.ts';
import { directoryKind, domainFilter, domainId, enabledField } from './directory.ts';
import { KEYSTONE, LOGGED_IN } from './keystone.ts';

const schema = z.strictObject({
  region,
  name: text(z.string().trim().min(1).max(64))
    .optional()
    .describe('The name. By default, one made from the stack and the resource.'),
  description: markableText().optional().describe('A description.'),
  domain_id: domainId,
  parent_id: id().optional().describe('The project above it.'),
  enabled: flag().optional().describe('Whether anybody can log in to it. They can, by default.'),
  tags: tags(z.string().regex(/^[^/,]{1,255}$/, 'A tag takes 1 to 255 characters, and no slash or comma'), 80)
    .optional()
    .describe('Tags. Those that others add are left alone.'),
});

export const project = directoryKind<z.infer<typeof schema>>({
  name: 'openstack.project',
  description: 'A project in Keystone, for an administrator. Pawl does not delete one that still has resources.',
  dialect: KEYSTONE,
  mark: inDescription,
  path: '/projects',
  one: 'project',
  answer: item,
  schema,
  fields: {
    name: nameRule,
    description: descriptionRule,
    enabled: enabledField(async ({ place }) => place.project),
    tags: tagsInBody,
  },
  holders: async (context, observed) =>
    observed.id === context.place.project ? [keptBy(LOGGED_IN)] : contentsOf(context, observed.id),
  takesWith: (context, observed) => defaultGroupOf(context, observed.id),
  lookup: {
    schema: z.strictObject({
      region,
      project_id: idFilter,
      name: basicFilters.name,
      name_regex: nameRegex,
      tags: textList().optional().describe('Tags that it must all have.'),
      domain_id: domainFilter,
      parent_id: id().optional().describe('The project above it.'),
      enabled: flag().optional().describe('Whether anybody can log in to it.'),
    }),
    filters: { project_id: 'id', name_regex: byNameRegex },
  },
});
