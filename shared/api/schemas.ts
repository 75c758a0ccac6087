// The bodies that the routes answer with, for their description and for the client.
import * as z from 'zod';

const names = z.array(z.string());
const outputs = z.record(z.string(), z.unknown());

export const Problem = z.object({
  code: z.string().describe('One of those in docs/reference/errors.md.'),
  message: z.string(),
  request_id: z.string().optional().describe("The cloud's id for the call that failed."),
  at: z.string().optional().describe('`file:line:column` in the input.'),
  field: z.string().optional(),
});

export const ErrorBody = z.object({ error: Problem, problems: z.array(Problem).min(1).optional() });

export const StackSummary = z.object({
  stack: z.string(),
  phase: z.enum(['working', 'ready', 'failed', 'destroyed']),
  revision: z.int(),
  owner: z.string().optional().describe('Who made it.'),
  created_at: z.string().optional(),
  size: z.int().optional().describe('How many resources it manages.'),
  failure: z.string().optional().describe('Why it has failed.'),
  outputs,
  missing_outputs: names.optional().describe("The manifest's outputs that have no value."),
  output_errors: z.record(z.string(), z.string()).optional().describe('Why, for the first few of those.'),
  errors: z.array(Problem).optional().describe("The stack's own conditions that do not hold."),
  warnings: names.optional().describe('Its checks that do not hold.'),
  deferred: names.optional().describe('The blocks that the last apply left for a later round.'),
  incomplete: names.optional().describe("The manifest's resources that were deleted or forgotten since its apply."),
  drifted: z.object({ found_at: z.string(), total: z.int(), resources: z.record(z.string(), z.string()) }).optional(),
  expires_at: z.string().optional(),
  overdue: z.object({ since: z.string(), reason: z.string() }).optional(),
  snapshots: z
    .object({ schedules: z.int(), overdue: names })
    .optional()
    .describe('How many resources have a schedule of snapshots, and those whose snapshot is overdue.'),
});

export const ResourceStatus = z.object({
  kind: z.string(),
  phase: z.string().describe('One of those in docs/reference/phases.md.'),
  id: z.string().nullable(),
  outputs,
  error: Problem.nullable(),
  warnings: names.optional(),
  snapshots: z
    .object({
      every: z.string().optional(),
      keep: z.int().optional(),
      next_at: z.string().optional(),
      overdue: z.object({ since: z.string(), reason: z.string() }).optional(),
      items: z.array(
        z.object({
          id: z.string().nullable(),
          time: z.string(),
          phase: z.enum(['creating', 'ready', 'failed', 'deleting']),
          note: z.string().optional(),
        }),
      ),
    })
    .optional()
    .describe('Its schedule and its snapshots, newest first, as in docs/snapshots.md.'),
});

export const StackStatus = StackSummary.extend({ resources: z.record(z.string(), ResourceStatus) });

export const RequestResult = z.object({
  result: z.enum(['waiting', 'working', 'done', 'failed', 'superseded', 'rejected']),
  accepted: z.boolean().optional(),
  stack: z.string().optional(),
  revision: z.int().optional(),
  errors: z.array(Problem).optional().describe('Why it was rejected.'),
  approval: z
    .looseObject({ id: z.string(), reasons: names, lapses_at: z.string() })
    .optional()
    .describe('While it is `waiting`, as in docs/approvals.md.'),
  status: StackStatus.optional(),
  report: z.looseObject({ id: z.string() }).optional().describe('Of a sweep, as `pawl sweep --json` prints it.'),
  verdict: z
    .looseObject({ result: z.string(), checks: z.array(z.looseObject({ id: z.string(), result: z.string() })) })
    .optional()
    .describe('Of a check, as in docs/check.md.'),
});

export const CommandReply = z.object({
  id: z.string(),
  text: z.string().optional().describe('In Markdown.'),
  refused: z.boolean(),
  confirm: z.string().optional().describe('The code to send in `confirm CODE`, if the command needs that.'),
  request: RequestResult.optional().describe('What became of the event that the command published.'),
});

export const SignIn = z.object({
  issuer: z.string(),
  client_id: z.string(),
  scope: z.string().optional().describe('What to ask the provider for, if the operator has set it.'),
});

export const Caller = z.object({
  name: z.string().describe("As a stack's history shows it."),
  group: z.string().optional().describe('The group whose rights a person has. The header `Pawl-Group` picks another.'),
  groups: names.optional().describe('All that the person may pick from.'),
});
