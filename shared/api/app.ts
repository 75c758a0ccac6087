import { methodNotAllowed } from 'hono/method-not-allowed';
import { Hono } from 'hono/tiny';
import { type Log, ValidationError } from '../base/index.ts';
import { EVENT_BYTES } from '../service/events/envelope.ts';
import { METHOD_NAMES, METHODS } from '../service/http/methods.ts';
import { SERVICE_PATH } from '../service/http/protocol.ts';
import { postCall, stamp } from './calls.ts';
import type { ApiBackend, ApiEnv } from './context.ts';
import { CHAT_BYTES, readBody, requireToken } from './middleware.ts';
import { json, problem, refused, unavailable } from './responses.ts';
import { getHealth, getMetrics, getReady, getRequest, getStack, getStacks, postEvent } from './routes.ts';
import { getCaller, getSignIn, requireBot } from './sign-in.ts';

// Chat's routes build schemas as they load, which a cold start's first event or status need not wait for.
const slash = () => import('./slash.ts');
const bot = () => import('./bot.ts');

/**
 * The routes of every platform. `load` is called for each request, as a deployment's settings may change, and `log` is
 * told if it fails. A route with no `requireToken` gives nothing away, or checks a signature itself.
 */
export function createApp(load: () => Promise<ApiBackend>, log: Log): Hono<ApiEnv> {
  const app = new Hono<ApiEnv>({ strict: false });
  app.use(`${SERVICE_PATH}/*`, stamp);
  app.use(methodNotAllowed({ app, onMethodNotAllowed: (_, methods) => wrongMethod(methods.join(', ')) }));
  app.use(async (c, next) => {
    try {
      c.set('backend', await load());
    } catch (error) {
      // Even a `ValidationError` is about a setting here, and not about the request.
      return unavailable(log, `${c.req.method} ${c.req.path}`, error as Error);
    }
    return next();
  });

  app.post('/events', requireToken, readBody(EVENT_BYTES), postEvent);
  app.on('GET', ['/requests', '/requests/:id'], requireToken, getRequest);
  app.get('/stacks', requireToken, getStacks);
  app.get('/stacks/:name', requireToken, getStack);
  app.get('/metrics', requireToken, getMetrics);
  app.get('/health', getHealth);
  app.get('/ready', getReady);
  app.get('/sign-in', getSignIn);
  app.get('/whoami', requireToken, getCaller);
  app.get('/openapi.json', async () => json(200, (await import('./openapi.ts')).openApi()));
  app.post('/chat/slack', readBody(CHAT_BYTES), async (c) => (await slash()).postSlack(c));
  app.post('/chat/mattermost', readBody(CHAT_BYTES), async (c) => (await slash()).postMattermost(c));
  app.post('/chat/commands', requireToken, requireBot, readBody(CHAT_BYTES), async (c) => (await bot()).postCommand(c));
  app.on('GET', ['/chat/commands', '/chat/commands/:id'], requireToken, requireBot, async (c) =>
    (await bot()).getCommand(c),
  );
  for (const name of METHOD_NAMES)
    app.post(`${SERVICE_PATH}/${name}`, requireToken, readBody(METHODS[name].bytes), (c) => postCall(name, c));

  app.notFound(() => problem(404, 'not_found', 'There is nothing at this path'));
  app.onError((error, { req, var: { backend } }) =>
    error instanceof ValidationError
      ? refused(error)
      : unavailable(backend.runtime.log, `${req.method} ${req.path}`, error),
  );
  return app;
}

function wrongMethod(allow: string): Response {
  return problem(405, 'invalid', `This path takes ${allow}`, { allow });
}
