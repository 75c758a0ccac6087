// What any client of an OpenID Connect provider needs: discovery, and the device flow. The caller makes the calls.

import { createHash, randomBytes } from 'node:crypto';
import * as z from 'zod';
import { ProviderError } from '../errors.ts';
import type { Clock, HttpAnswer, Prompter } from '../host.ts';
import { jsonIn } from '../json.ts';
import { cleanText, withoutSecrets } from '../text.ts';
import { SECOND } from '../timing.ts';

export type Form = Record<string, string>;

export const DEVICE_GRANT = 'urn:ietf:params:oauth:grant-type:device_code';
/** RFC 8628's default between polls, and what each `slow_down` adds. */
const POLL_SECONDS = 5;
/** All that a form holds besides these is secret. */
const PUBLIC_FIELDS = ['grant_type', 'scope', 'client_id', 'username', 'code_challenge_method', 'token_type_hint'];

const discoverySchema = z.object({
  issuer: z.string().nullish(),
  jwks_uri: z.string().nullish(),
  token_endpoint: z.string().optional(),
  device_authorization_endpoint: z.string().optional(),
  revocation_endpoint: z.string().nullish(),
  grant_types_supported: z.array(z.string()).nullish(),
  scopes_supported: z.array(z.string()).nullish(),
  code_challenge_methods_supported: z.array(z.string()).nullish(),
});
const faultSchema = z.object({ error: z.string(), error_description: z.string().nullish() });
const deviceSchema = z.object({
  device_code: z.string(),
  user_code: z.string(),
  verification_uri: z.string(),
  verification_uri_complete: z.string().nullish(),
  expires_in: z.coerce.number(),
  interval: z.coerce.number().catch(POLL_SECONDS),
});

export type Discovery = z.output<typeof discoverySchema>;
type Device = z.output<typeof deviceSchema>;

export const discoveryIn = (text: string): Discovery | undefined =>
  discoverySchema.safeParse(jsonIn(cleanText(text))).data;

export const faultIn = ({ body }: HttpAnswer): z.output<typeof faultSchema> | undefined =>
  faultSchema.safeParse(jsonIn(cleanText(body))).data;

export const deviceIn = ({ status, body }: HttpAnswer): Device | undefined =>
  status < 300 ? deviceSchema.safeParse(jsonIn(cleanText(body))).data : undefined;

export const isPassing = ({ status }: HttpAnswer): boolean => status >= 500 || status === 429;

/** RFC 7636: the fields for the first request, and those for the polls. */
export function pkce(method: 'S256' | 'plain'): { challenge: Form; verifier: Form } {
  const secret = randomBytes(42).toString('base64url');
  const code = method === 'plain' ? secret : createHash('sha256').update(secret).digest('base64url');
  return { challenge: { code_challenge_method: method, code_challenge: code }, verifier: { code_verifier: secret } };
}

/** RFC 8628: polls while the user confirms the code. Gives the provider's last word, or nothing if the code expired. */
export async function awaitConfirmation(
  device: Device,
  poll: () => Promise<HttpAnswer>,
  clock: Pick<Clock, 'now'>,
  prompter: Pick<Prompter, 'sleep'>,
): Promise<HttpAnswer | undefined> {
  const end = clock.now() + device.expires_in * SECOND;
  for (let seconds = Math.max(1, device.interval); clock.now() < end; ) {
    await prompter.sleep(Math.min(seconds * SECOND, end - clock.now()));
    // An outage must not waste a code that the user may be confirming.
    const answer = await poll().catch((error: unknown) => {
      if (!(error instanceof ProviderError) || error.handling !== 'retry') throw error;
    });
    const fault = answer && faultIn(answer)?.error;
    if (fault === 'expired_token') break;
    if (!answer || isPassing(answer) || fault === 'slow_down') seconds += POLL_SECONDS;
    else if (fault !== 'authorization_pending') return answer;
  }
  return undefined;
}

/** Only the provider's own words for the fault are quoted, as another page might hold a token. */
export function whatWasSaid(url: URL, form: Form, answer: HttpAnswer, secrets: string[] = []): string {
  const fault = faultIn(answer);
  const sent = Object.entries(form).flatMap(([field, value]) => (PUBLIC_FIELDS.includes(field) ? [] : value));
  const encoded = sent.map((value) => new URLSearchParams({ '': value }).toString().slice(1));
  const words = [fault?.error, fault?.error_description].filter(Boolean).join(': ');
  const reason = withoutSecrets(words, [...sent, ...encoded, ...secrets]);
  return `${url.origin} answered ${answer.status}${reason && `: ${reason}`}`;
}
