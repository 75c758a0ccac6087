import * as z from 'zod';
import { type Json, ProviderError } from '../../../../base/index.ts';
import { asLastSent, type Context, defineKind, type Holder, type Mark, type Observed } from '../../../../sdk/index.ts';
import { type Field, restMembers } from '../rest/index.ts';
import type { Marking } from '../rest/marking.ts';
import { markAsTags, markInTags, ownTags, tokenTag } from '../support/marks.ts';
import { imageNamed, imageReference, readImage, unlessUnknown } from '../support/names.ts';
import { check } from '../support/preflight.ts';
import { nameRule } from '../support/rules.ts';
import { answerText } from '../support/schemas.ts';
import {
  bodyOf,
  byName,
  checkFlavors,
  isHalfThere,
  MAGNUM,
  made,
  magnum,
  RECORD_OUTPUTS,
  record,
  spelt,
  withId,
  withMagnumReads,
} from './magnum.ts';
import { lookupSchema, type TemplateSpec, templateSchema } from './schemas.ts';

const answer = record.transform(withId);
type Template = z.infer<typeof answer>;

const LONGEST_TAGS = 255;
const IN_USE = /is referenced by one or multiple clusters/;

const tagsIn = (value: unknown): string[] => (typeof value === 'string' ? value.split(',').filter(Boolean) : []);

function joinTags(value: unknown, mark: Required<Mark> | undefined): string {
  const own = ownTags(tagsIn(value));
  if (!mark) return own.join();
  const whole = [...own, ...markAsTags(mark)].join();
  return whole.length <= LONGEST_TAGS ? whole : [...own, tokenTag(mark)].join();
}

/** Not in the labels: whoever made a cluster from the template would inherit the mark. */
const inTagText: Marking = {
  field: 'tags',
  split: (value) => ({ mark: markInTags(tagsIn(value)), own: ownTags(tagsIn(value)).join() }),
  join: joinTags,
};

/** While a cluster uses the template, Magnum takes these only one in a call. */
function patched(argument: string, rule: Field<TemplateSpec, Template>): Field<TemplateSpec, Template> {
  return {
    ...rule,
    inPlace: true,
    sendAlone: ({ to }, { context }, url) =>
      magnum(context).change('PATCH', url, [{ op: 'replace', path: `/${argument}`, value: String(to) }]),
  };
}

const FIXED = {
  whyReplaced: 'Magnum edits no template that a cluster uses, and upgrades a cluster only to another template.',
};

/** What Magnum shows for each argument that was not given, where that is the same on every cloud. */
const UNSET: Partial<Record<keyof TemplateSpec, Json>> = {
  flavor: null,
  master_flavor: null,
  keypair_id: null,
  labels: {},
  external_network_id: null,
  fixed_network: null,
  fixed_subnet: null,
  dns_nameserver: null,
  floating_ip_enabled: true,
  master_lb_enabled: false,
  apiserver_port: null,
  tls_disabled: false,
  volume_driver: null,
  docker_volume_size: null,
  registry_enabled: false,
  insecure_registry: null,
  http_proxy: null,
  https_proxy: null,
  no_proxy: null,
  server_type: 'vm',
};

const user = z.object({ uuid: z.string(), name: answerText, status: answerText, cluster_template_id: answerText });

async function holders(context: Context, { id }: Observed<Template>): Promise<Holder[]> {
  const clusters = await magnum(context)
    .list('/clusters', 'clusters', user)
    .catch((error: unknown) => {
      // Magnum guards the delete itself, so the list is needed only for the names.
      if (isHalfThere(error)) return [];
      throw error;
    });
  const fixed = 'Magnum deletes no template that a cluster uses';
  return clusters
    .filter(({ cluster_template_id }) => cluster_template_id === id)
    .map(({ uuid, name, status }) => ({
      name: `cluster ${name} (${uuid})`,
      link: { kind: 'openstack.cluster', id: uuid },
      busy: status === 'DELETE_IN_PROGRESS' || status === 'DELETE_COMPLETE',
      fixed,
      release: () => Promise.reject(new ProviderError('in_use', fixed)),
    }));
}

const members = restMembers<TemplateSpec, Template>({
  name: 'openstack.cluster_template',
  namedBy: ['cluster_template_id'],
  description:
    'A Magnum cluster template. Magnum edits none that is in use, so most changes make a new one, to which the clusters that refer to its id are upgraded.',
  dialect: {
    ...MAGNUM,
    edit: ({ tags }) => ({ method: 'PATCH', body: [{ op: 'replace', path: '/tags', value: tags ?? '' }] }),
  },
  path: '/clustertemplates',
  schema: templateSchema,
  answer,
  mark: inTagText,
  createFirst: true,
  fields: {
    ...Object.fromEntries(
      Object.entries(UNSET).map(([name, cleared]) => [name, { ...FIXED, api: spelt(name), cleared }]),
    ),
    coe: FIXED,
    network_driver: FIXED,
    docker_storage_driver: FIXED,
    cluster_distro: FIXED,
    image: {
      ...FIXED,
      api: spelt('image'),
      // Magnum is given the id in place of a name that it could not look up.
      same: async (change, _, context) =>
        String(change.to).includes(':') &&
        (asLastSent(change) || change.from === (await unlessUnknown(imageReference(context, String(change.to))))),
    },
    name: patched('name', nameRule),
    public: patched('public', { cleared: false }),
    hidden: patched('hidden', { cleared: false }),
  },
  outputs: RECORD_OUTPUTS,
  lookup: { schema: lookupSchema, filters: { name: byName } },
  holders,
  // A name is left out, so that a plan does not look for the template of a cluster before it is there.
  knownOutputs: () => ({}),

  async create(context, spec) {
    const image = await imageReference(context, spec.image);
    const body = { name: context.defaultName, ...bodyOf({ ...spec, image }), tags: joinTags('', context.mark) };
    const { uuid } = await magnum(context).change('POST', '/clustertemplates', body, {
      schema: made,
      conflict: 'final',
    });
    return { id: uuid };
  },

  refused(error, { action, observed }) {
    if (!IN_USE.test(error.reason)) return undefined;
    // A cluster of our own project was missing from the list. Those of other projects always are.
    return error.as('in_use', action === 'delete' && !observed?.raw.public ? 'retry' : 'final');
  },

  async preflight(context, planned) {
    const checks = planned.flatMap(({ resource, spec }) => [
      checkFlavors(context, resource, spec),
      check(resource, 'image', spec.image, async (it) => (await readImage(context, it)) ?? imageNamed(context, it)),
    ]);
    return (await Promise.all(checks)).flat();
  },
});

export const clusterTemplate = defineKind(withMagnumReads(members));
