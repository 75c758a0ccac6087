// What all of Google's resource types share.

import type { Json } from '../../../../base/index.ts';
import { applying } from '../../../../language/evaluate/residual.ts';
import { convert } from '../../../../language/values/convert.ts';
import { typeOf } from '../../../../language/values/inspect.ts';
import { fromJson, toJson } from '../../../../language/values/json.ts';
import { object } from '../../../../language/values/make.ts';
import { markedLike, unmarked } from '../../../../language/values/marks.ts';
import type { ObjectValue, Value } from '../../../../language/values/value.ts';
import { argument, blocksIn, isSet } from '../arguments.ts';
import { type Declaration, namesIn, type Refuse } from '../declaration.ts';
import type { Path } from '../type.ts';
import { type Attributes, each, merged, NOT_YET, TEXT_MAP } from './common.ts';

export interface Resource extends Declaration {
  /** The argument that holds its labels, which the provider block's `default_labels` add to. */
  labels?: string;
  /** Arguments of which Pawl can honour one value, the usual one. */
  fixed?: Record<string, Json>;
  /** Blocks that Pawl cannot honour, and arguments that the provider no longer has. */
  lacks?: string;
}

const DELETION_POLICY =
  'Pawl takes only DELETE. For PREVENT set prevent_destroy in a lifecycle block, and for ABANDON write a removed block';

function refuseOthers(config: Value, [name = '', ...rest]: string[], usual: Json, refuse: Refuse, at: Path = []): void {
  const given = argument(config, name);
  if (rest.length > 0) {
    for (const [index, block] of blocksIn(given).entries())
      refuseOthers(block, rest, usual, refuse, [...at, name, index]);
    return;
  }
  // Without a residual it is unknown because of a mistake, which has been told.
  const isUsual = given.kind === 'unknown' ? !given.residual : !isSet(given) || toJson(unmarked(given)) === usual;
  if (isUsual) return;
  const other = `Pawl supports only ${name} = ${JSON.stringify(usual)} so far`;
  refuse([...at, name], name === 'deletion_policy' ? DELETION_POLICY : other);
}

/** The provider block's defaults arrive in `terraform_labels`. */
const labelsIn = (config: ObjectValue, name: string): Value =>
  merged(argument(config, 'terraform_labels'), argument(config, name));

function labelAttributes(name: string): Attributes {
  return {
    terraform_labels: { type: TEXT_MAP, value: (config) => orEmpty(labelsIn(config, name)) },
    effective_labels: { type: TEXT_MAP, output: name },
  };
}

const orEmpty = (v: Value): Value => (v.kind === 'unknown' ? convert(applying('merge({}, v)', { v }), TEXT_MAP) : v);

function setLabels(spec: Map<string, Value>, config: ObjectValue, name: string): void {
  if (!isSet(argument(config, 'terraform_labels'))) return;
  const all = labelsIn(config, name);
  spec.set(name, all.kind === 'map' ? markedLike(object(all.entries), all) : all);
}

export function resource({ labels, fixed = {}, lacks = '', ...declared }: Resource): Declaration {
  const settings = Object.entries(fixed).map(([name, usual]) => [
    name,
    { type: typeOf(fromJson(usual)), optional: true, field: false, output: false },
  ]);
  return {
    ...declared,
    attributes: { ...Object.fromEntries(settings), ...(labels && labelAttributes(labels)), ...declared.attributes },
    defaults: { ...fixed, ...declared.defaults },
    advice: { ...each(lacks, NOT_YET), ...declared.advice },
    adjust(spec, config, refuse) {
      for (const [name, usual] of Object.entries(fixed)) refuseOthers(config, name.split('.'), usual, refuse);
      if (labels) setLabels(spec, config, labels);
      declared.adjust?.(spec, config, refuse);
    },
  };
}

/**
 * The data source that shows what a resource type does. `fields` are those of the kind's that it gives, besides what
 * the resource type `gives`.
 */
export function dataSource(of: Resource, fields: string, own: Partial<Declaration>): Declaration {
  const shown = new Set([...namesIn(of.gives), ...namesIn(fields)]);
  const given = Object.entries({ ...(of.labels && labelAttributes(of.labels)), ...of.attributes });
  const attributes = given.flatMap(([name, { type, read, output, refused }]) => {
    const [block = '', inner] = name.split('.');
    if (inner === undefined ? !type && !shown.has(name) : refused || !shown.has(block)) return [];
    const settings = { type, read, output: name === 'terraform_labels' ? of.labels : output };
    return [[name, Object.fromEntries(Object.entries(settings).filter(([, it]) => it !== undefined))]];
  });
  const isShown = (name: string): boolean => shown.has(name.replace(/\..*/, ''));
  return {
    kind: of.kind,
    lookup: 'one',
    gives: [...shown].join(' '),
    plain: of.plain,
    sets: namesIn(of.sets).filter(isShown).join(' '),
    ...own,
    attributes: { ...Object.fromEntries(attributes), ...own.attributes },
  };
}
