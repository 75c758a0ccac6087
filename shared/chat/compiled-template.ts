// A template that is what `pawl compile` printed. Its expressions and variables were evaluated then.

import { isObject, type Json, type JsonObject, objectsIn, refuse } from '../base/index.ts';

export type Variables = Map<string, string | number | boolean | undefined>;

/** The data of the event, if that is what the template holds. */
export function compiledIn(template: Json): JsonObject | undefined {
  const data = isObject(template) && template.type === 'pawl.stack.apply' ? template.data : undefined;
  return isObject(data) && isObject(data.compiled) ? data : undefined;
}

/** Why it can make no stack but the one that it was compiled for. */
function whyBound({ compiled }: JsonObject): string | undefined {
  // Its expressions have not been checked yet, so they are not walked.
  if (/"sealed":"v\d+\./.test(JSON.stringify(compiled))) return 'its sensitive values are sealed for that name';
  const resources = objectsIn((compiled as JsonObject).resources);
  return resources.some((it) => it.import !== undefined)
    ? 'it imports resources, which only one stack can manage'
    : undefined;
}

/** Chat adds to the stack's name and never replaces it, so it reaches no stack that the operator did not mean. */
export function variablesOfCompiled(data: JsonObject): Variables {
  const variables: Variables = new Map(whyBound(data) ? [] : [['name', undefined]]);
  return data.ttl === undefined ? variables.set('ttl', 'none') : variables;
}

export function checkKeys(name: string, data: JsonObject, keys: string[]): void {
  const why = whyBound(data);
  if (why && keys.some((key) => key.toLowerCase() === 'name'))
    refuse('invalid', `${name} makes only the stack ${data.stack}, as ${why}. Leave out name=`);
  const known = variablesOfCompiled(data);
  const other = keys.find((key) => !known.has(key.toLowerCase()));
  if (other === undefined) return;
  const left = known.size > 0 ? `Chat can set only ${[...known.keys()].join(' and ')}` : 'Chat can set nothing';
  refuse('invalid', `${name} was compiled with its variables filled in, so it takes no ${other}. ${left}`);
}

/** What may be deleted, and whether a stack may be made twice, is not for a file to decide. */
export function filledCompiled(data: JsonObject, vars: ReadonlyMap<string, string>): JsonObject {
  const { stack, cloud, ttl, drift, compiled } = data;
  const suffix = vars.get('name');
  return {
    stack: suffix === undefined ? stack : `${stack}-${suffix}`,
    cloud,
    ttl: ttl ?? vars.get('ttl'),
    drift,
    compiled,
  };
}
