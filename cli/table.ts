import type { Command, Flag } from './command.ts';

export const COMMON_FLAGS: Record<string, Flag> = {
  json: { about: 'Print one JSON document on standard output' },
  yes: { short: 'y', about: 'Answer yes to any question' },
  chdir: { value: 'FOLDER', about: 'Go to this folder first' },
  'no-input': { about: 'Ask no question, and refuse what needs an answer' },
  'no-color': { about: 'Print no colours' },
  help: { short: 'h', about: 'Show help' },
};

const source: Record<string, Flag> = {
  file: { short: 'f', value: 'PATH', about: 'A manifest or a Terraform folder; by default this folder' },
  var: { value: 'NAME=VALUE', repeats: true, about: 'Set a variable' },
  'var-file': { value: 'FILE', repeats: true, about: 'Set variables from a .tfvars, YAML or JSON file' },
  workspace: { value: 'NAME', about: "A folder's workspace; by default Terraform's current one" },
};
const named: Record<string, Flag> = {
  ...source,
  stack: { value: 'NAME', about: "A folder's stack; by default the folder's name" },
};
const skipProvisioners: Record<string, Flag> = {
  'skip-provisioners': { about: "Go on without a folder's provisioners" },
};
const target: Record<string, Flag> = {
  target: { value: 'ADDRESS', repeats: true, about: 'Only this instance, block or module, and what must go with it' },
};
const configuration: Record<string, Flag> = {
  ...named,
  ...skipProvisioners,
  ...target,
  replace: {
    value: 'ADDRESS',
    repeats: true,
    conflicts: ['destroy'],
    about: 'Replace this instance, though nothing has changed',
  },
  'allow-delete': { about: 'Allow deleting or replacing resources, even those that hold data' },
  batch: { value: 'N', about: 'Take down N instances of a block at once, or "all"; by default 1' },
  fresh: { about: 'Make a new stack although Terraform or the cloud seems to have one' },
};
const format: Record<string, Flag> = {
  format: { value: 'NAME', conflicts: ['json'], about: 'text, or markdown for a comment on a pull request' },
};
const noWait: Record<string, Flag> = { 'no-wait': { about: 'Return once the request is accepted' } };
const comment: Record<string, Flag> = { comment: { value: 'TEXT', about: 'Say why' } };
const place: Record<string, Flag> = {
  cloud: { value: 'NAME', about: 'A name in clouds.yaml; by default OS_CLOUD' },
  region: { value: 'NAME', about: "By default OS_REGION_NAME, or the cloud's own" },
};

/** Every command, in the order of `pawl help`. */
export const COMMANDS: Record<string, Command> = {
  plan: {
    about: 'Show what apply would do, and change nothing',
    details: ['Exits with 1 if it expects a failure, or if apply would be refused even with --allow-delete.'],
    flags: {
      ...configuration,
      destroy: { about: 'Show what destroy would do' },
      ...format,
      out: { value: 'FILE', about: 'Save the plan, for "pawl apply FILE"' },
      'detailed-exitcode': { about: 'Exit with 0 for no change, 2 for changes, and 1 for any error' },
    },
    load: () => import('./commands/plan.ts'),
  },
  apply: {
    about: 'Bring a stack to its manifest or Terraform folder, and wait',
    details: [
      'After a crash, a failure or Ctrl-C, run it again and it carries on.',
      'PLAN is a file from "pawl plan --out". It is applied exactly or not at all, with no question.',
    ],
    operands: ['[PLAN]'],
    flags: {
      ...configuration,
      ...noWait,
      plan: { value: 'FILE', about: 'Apply this saved plan; the same as PLAN' },
      destroy: { about: 'The same as "pawl destroy"' },
    },
    load: () => import('./commands/apply.ts'),
  },
  destroy: {
    about: 'Remove a stack, in order',
    details: ['Without STACK, it is that of the manifest or the folder.'],
    operands: ['[STACK]'],
    flags: { ...named, ...skipProvisioners, ...target, ...noWait },
    load: () => import('./commands/destroy.ts'),
  },
  show: {
    about: 'Print a saved plan',
    operands: ['[PLAN]'],
    flags: format,
    load: () => import('./commands/show.ts'),
  },
  validate: {
    about: 'Check a manifest or a Terraform folder, with no cloud',
    flags: { ...named, ...skipProvisioners },
    load: () => import('./commands/validate.ts'),
  },
  init: {
    about: 'Fetch the remote modules of a configuration',
    details: ['Nothing else needs it: local modules are read in place, and there are no plugins.'],
    flags: { ...source, upgrade: { about: 'Fetch them again, in the newest version that each call allows' } },
    load: () => import('./commands/init.ts'),
  },
  output: {
    about: "Show a stack's outputs, or one of them",
    details: ['Without STACK, it is that of the manifest or the folder. A sensitive output is shown only when named.'],
    operands: ['[STACK]', '[NAME]'],
    flags: { ...named, raw: { conflicts: ['json'], about: 'Print one text as it is, with no quotes' } },
    load: () => import('./commands/output.ts'),
  },
  compile: {
    about: 'Print the event that applies a manifest or a Terraform folder',
    details: ['"pawl publish" or a pipeline can send it. It holds every file and variable that it needs.'],
    flags: configuration,
    load: () => import('./commands/compile.ts'),
  },
  status: {
    about: 'Show where every stack stands, or the resources of one',
    operands: ['[STACK]'],
    load: () => import('./commands/status.ts'),
  },
  history: {
    about: "Show a stack's requests, and where the time went",
    details: ['Without STACK, it is that of the manifest or the folder.'],
    operands: ['[STACK]'],
    flags: { ...named, steps: { about: 'List every step, with its time' } },
    load: () => import('./commands/history.ts'),
  },
  audit: {
    about: 'Show who asked for what, and what came of it, newest first',
    details: ['TIME is how long ago, such as 2h, or a day, or a time such as 2030-01-31T12:00:00Z.'],
    operands: ['[STACK]'],
    flags: {
      actor: { value: 'NAME', about: "Only this token's, person's or actor's entries" },
      type: { value: 'TYPE', about: 'Only those of this type, such as stack.destroy' },
      since: { value: 'TIME', about: 'Only from this time on' },
      until: { value: 'TIME', about: 'Only up to this time' },
      limit: { value: 'N', about: 'At most N entries, or "all"; by default 20' },
      after: { value: 'ID', about: 'Go on after this entry' },
      changes: { about: 'List every change, with its fields' },
    },
    load: () => import('./commands/audit.ts'),
  },
  delete: {
    about: 'Detach and delete one cloud resource, managed or not',
    operands: ['KIND', 'ID'],
    flags: { ...place, ...noWait },
    load: async () => (await import('./commands/by-id.ts')).remove,
  },
  detach: {
    about: 'Release one cloud resource from whatever holds it',
    operands: ['KIND', 'ID'],
    flags: { ...place, ...noWait },
    load: async () => (await import('./commands/by-id.ts')).detach,
  },
  import: {
    about: 'Adopt a resource that exists, and print the manifest',
    details: [
      '"pawl import [STACK] --terraform-state FILE -f FOLDER" adopts a whole Terraform or OpenTofu project.',
      'Without -f it needs STACK, and prints a manifest to use in place of the folder.',
    ],
    operands: ['STACK', 'NAME', 'KIND', 'ID'],
    flags: {
      'terraform-state': {
        value: 'FILE',
        operands: ['[STACK]'],
        about: 'Adopt what this state holds; - is standard input',
      },
      ...named,
      file: { short: 'f', value: 'FOLDER', about: "The state's Terraform folder, which Pawl then runs as it is" },
      ...skipProvisioners,
      ...place,
    },
    load: () => import('./commands/import.ts'),
  },
  forget: {
    about: 'Stop managing a resource, and leave it running',
    details: ['"pawl forget KIND ID" names it by its cloud id, and so calls off a delete by id that is stuck.'],
    operands: ['STACK', 'NAME'],
    flags: { ...place, ...noWait },
    load: () => import('./commands/forget.ts'),
  },
  extend: {
    about: "Put off a stack's expiry",
    details: ['DURATION, such as 2h or 1d, is added to what is left. Nothing is applied.'],
    operands: ['STACK', 'DURATION'],
    load: () => import('./commands/extend.ts'),
  },
  approvals: {
    about: 'List the requests that wait for approval, or show one',
    operands: ['[REQUEST]'],
    load: async () => (await import('./commands/approvals.ts')).show,
  },
  approve: {
    about: 'Let a waiting request run, as its plan shows',
    details: ['Exits with 1 if the plan has changed by then, as the request is then asked again.'],
    operands: ['REQUEST'],
    flags: { ...comment, 'no-wait': { about: 'Return once the approval is stored' } },
    load: async () => (await import('./commands/approvals.ts')).approve,
  },
  reject: {
    about: 'Turn a waiting request down',
    operands: ['REQUEST'],
    flags: comment,
    load: async () => (await import('./commands/approvals.ts')).reject,
  },
  withdraw: {
    about: 'Take back a waiting request of your own',
    operands: ['REQUEST'],
    flags: comment,
    load: async () => (await import('./commands/approvals.ts')).withdraw,
  },
  sweep: {
    about: 'Report what cleanup would do; act with --yes',
    details: ['Exits with 1 if a read failed, or if with --yes something that was to be deleted is kept.'],
    flags: {
      file: { short: 'f', value: 'FILE', about: "The policies; by default the operator's" },
      report: { value: 'ID', about: 'Show an earlier report, or "latest", and run no sweep' },
      approve: { value: 'ID', about: 'Delete what that report would, without the grace period' },
      spare: { value: 'ID', repeats: true, about: 'Keep this resource of the report from every sweep' },
      unspare: { value: 'ID', repeats: true, about: 'Let sweeps take a spared resource again' },
      pause: { about: 'Put cleanup on hold, as after restoring the store' },
      resume: { about: 'Lift the hold. Warnings and grace periods start anew' },
      adopt: { about: 'Take orphans back into their stacks, after losing the store' },
      installation: { value: 'ID', about: 'With --adopt: the lost installation, as the report names it' },
      stack: { value: 'NAME', about: 'With --adopt: only what was made for this stack' },
    },
    load: () => import('./commands/sweep.ts'),
  },
  check: {
    about: 'Check that a Kubernetes cluster is fit for use',
    details: [
      "Without STACK it reads a kubeconfig, as kubectl does. NAME picks one of a stack's clusters.",
      'Exits with 1 if a check fails or cannot be judged, or if the cluster cannot be read.',
    ],
    operands: ['[STACK]', '[NAME]'],
    flags: {
      kubeconfig: { value: 'FILE', about: 'By default KUBECONFIG, or ~/.kube/config; - is standard input' },
      context: { value: 'NAME', about: "By default the kubeconfig's current one" },
      at: { value: 'DATE', about: 'Judge the version as on this day, such as 2024-05-16' },
      releases: { value: 'FILE', repeats: true, about: 'Release dates: a file, an address, or "upstream"' },
      'sonobuoy-result': { value: 'FILE', about: 'Judge conformance by this archive, folder or report' },
      sonobuoy: { value: 'MODE', conflicts: ['sonobuoyResult'], about: 'Run Sonobuoy, in a mode such as quick' },
    },
    load: () => import('./commands/check.ts'),
  },
  publish: {
    about: 'Send one event',
    details: ['FILE holds a CloudEvent or a bare { type, data }, in JSON or YAML; - is standard input.'],
    operands: ['FILE'],
    flags: noWait,
    load: () => import('./commands/publish.ts'),
  },
  'dead-letters': {
    about: 'List the messages that could not be handled, or show one',
    details: ['Without ID, --redrive and --discard act on all of them. The start of an id is enough.'],
    operands: ['[ID]'],
    flags: {
      redrive: { conflicts: ['discard'], about: 'Send them to their queues again' },
      discard: { about: 'Remove them for good' },
    },
    load: () => import('./commands/dead-letters.ts'),
  },
  login: {
    about: 'Log in to the server in PAWL_URL, by a browser on any device',
    details: ['The login is kept for that server alone, and refreshes itself. PAWL_TOKEN wins over it.'],
    load: async () => (await import('./commands/login.ts')).login,
  },
  logout: {
    about: 'End the login to the server in PAWL_URL',
    load: async () => (await import('./commands/login.ts')).logout,
  },
  backup: {
    about: 'Copy the store to a file, even while Pawl is running',
    details: ['It needs the store itself, and not PAWL_URL. The key for sensitive values is never in the file.'],
    operands: ['FILE'],
    load: async () => (await import('./commands/backup.ts')).backup,
  },
  restore: {
    about: 'Fill an empty store from a backup of any platform',
    details: ['It puts cleanup on hold. If it is cut short, run it again.'],
    operands: ['FILE'],
    flags: {
      verify: { about: 'Only check that the file is whole' },
      'without-key': { about: 'Go on although the key for its sensitive values is lost' },
    },
    load: async () => (await import('./commands/backup.ts')).restore,
  },
  serve: {
    about: 'Run the functions, the schedule and HTTP',
    details: ['HTTP clients send the value of PAWL_TOKEN as a bearer token.'],
    flags: {
      port: { value: 'N', about: 'By default 8080; 0 picks a free one' },
      host: { value: 'ADDRESS', about: 'By default 127.0.0.1' },
    },
    load: () => import('./commands/serve.ts'),
  },
  simulate: {
    about: 'Run the simulated clouds, and print the settings for them',
    flags: { port: { value: 'N', about: 'By default, any free one' } },
    load: () => import('./commands/simulate.ts'),
  },
  demo: {
    about: 'Watch Pawl survive kill -9, with no cloud and no credentials',
    load: () => import('./commands/demo.ts'),
  },
};

/** The words that follow a command's name. */
export function usageOf({ operands = [], flags }: Command): string[] {
  return flags?.file === source.file ? [...operands, '[-f PATH]'] : operands;
}

/** What `pawl help --json` prints, for one command or for all. */
export function describeCommands(only: string | undefined): object[] {
  return Object.entries(COMMANDS)
    .filter(([name]) => only === undefined || name === only)
    .map(([name, command]) => ({
      name,
      usage: ['pawl', name, ...usageOf(command)].join(' '),
      about: command.about,
      flags: { ...command.flags, ...COMMON_FLAGS },
    }));
}
