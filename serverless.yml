service: pawl
configValidationMode: error

plugins:
  - ./scripts/serverless-alerts.cjs
  - ./scripts/serverless-bundle.cjs

custom:
  name: pawl-${sls:stage}
  # How many copies of each step may run at once, each with up to 10 messages. At least 2.
  concurrency: ${param:concurrency, 5}
  # To take commands, the function that faces the internet needs an operator's rights and every setting.
  http: ${self:custom.httpWithCommands.${param:commands, 'no'}}
  httpWithCommands:
    "no": { settings: http, policies: [] }
    "yes": { settings: all, policies: [!Ref OperatorPolicy, !Ref SettingsPolicy] }

provider:
  name: aws
  stage: ${env:PAWL_AWS_STAGE, 'prod'}
  region: ${env:AWS_REGION, env:AWS_DEFAULT_REGION, 'us-east-1'}
  runtime: nodejs24.x
  architecture: arm64
  memorySize: 512
  # A step may log in, ask for a version, read and then change the cloud, and each call may take 30 s.
  timeout: 120
  versionFunctions: false
  logRetentionInDays: 30
  stackParameters:
    - ParameterKey: AlertEmail
      ParameterValue: ${param:alert_email, ''}
  # Settings and secrets do not go here. The functions read them from Parameter Store, under /pawl-STAGE/.
  environment:
    PAWL_AWS_STAGE: ${sls:stage}
    PAWL_AWS_INTAKE_URL: !Ref IntakeQueue
    # SQS delays by whole seconds.
    PAWL_POLL_SECONDS: "1"

package:
  excludeDevDependencies: false
  patterns: ["!**", build/aws/**]

# Polling is a loop through SQS, which Lambda would cut off after 16 rounds: hence recursiveLoop.
# There is no batching window, as with one Lambda may hold a message for 20 s.
functions:
  intake:
    handler: build/aws/lambda.intake
    role: IntakeRole
    recursiveLoop: Allow
    memorySize: 1024
    events:
      - sqs:
          arn: !GetAtt IntakeQueue.Arn
          functionResponseType: ReportBatchItemFailures
          maximumConcurrency: 5

  create:
    handler: build/aws/lambda.create
    role: CreateRole
    recursiveLoop: Allow
    events:
      - sqs:
          arn: !GetAtt CreateQueue.Arn
          functionResponseType: ReportBatchItemFailures
          maximumConcurrency: ${self:custom.concurrency}

  poll:
    handler: build/aws/lambda.poll
    role: PollRole
    recursiveLoop: Allow
    events:
      - sqs:
          arn: !GetAtt PollQueue.Arn
          functionResponseType: ReportBatchItemFailures
          maximumConcurrency: ${self:custom.concurrency}

  update:
    handler: build/aws/lambda.update
    role: UpdateRole
    recursiveLoop: Allow
    events:
      - sqs:
          arn: !GetAtt UpdateQueue.Arn
          functionResponseType: ReportBatchItemFailures
          maximumConcurrency: ${self:custom.concurrency}

  detach:
    handler: build/aws/lambda.detach
    role: DetachRole
    recursiveLoop: Allow
    events:
      - sqs:
          arn: !GetAtt DetachQueue.Arn
          functionResponseType: ReportBatchItemFailures
          maximumConcurrency: ${self:custom.concurrency}

  delete:
    handler: build/aws/lambda.remove
    role: DeleteRole
    recursiveLoop: Allow
    events:
      - sqs:
          arn: !GetAtt DeleteQueue.Arn
          functionResponseType: ReportBatchItemFailures
          maximumConcurrency: ${self:custom.concurrency}

  sweep:
    handler: build/aws/lambda.sweep
    role: SweepRole
    recursiveLoop: Allow
    # A scheduled run that fails is not repeated, as the next is a minute away.
    maximumRetryAttempts: 0
    maximumEventAge: 60
    events:
      - schedule: rate(1 minute)
      - sqs:
          arn: !GetAtt SweepQueue.Arn
          functionResponseType: ReportBatchItemFailures
          maximumConcurrency: 2

  check:
    handler: build/aws/lambda.check
    role: CheckRole
    recursiveLoop: Allow
    events:
      - sqs:
          arn: !GetAtt CheckQueue.Arn
          functionResponseType: ReportBatchItemFailures
          maximumConcurrency: 2

  chat:
    handler: build/aws/lambda.chat
    role: ChatRole
    recursiveLoop: Allow
    memorySize: 1024
    events:
      - sqs:
          arn: !GetAtt ChatQueue.Arn
          functionResponseType: ReportBatchItemFailures
          maximumConcurrency: 2

  notify:
    handler: build/aws/lambda.notify
    role: NotifyRole
    recursiveLoop: Allow
    environment:
      PAWL_AWS_SETTINGS: notify
    events:
      - sqs:
          arn: !GetAtt NotifyQueue.Arn
          functionResponseType: ReportBatchItemFailures
          maximumConcurrency: 5

  deadLetter:
    name: ${self:custom.name}-dead-letter
    handler: build/aws/lambda.deadLetter
    role: DeadLetterRole
    recursiveLoop: Allow
    environment:
      PAWL_AWS_SETTINGS: none
    events:
      - sqs:
          arn: !GetAtt DeadLetterQueue.Arn
          functionResponseType: ReportBatchItemFailures
          maximumConcurrency: 2

  http:
    handler: build/aws/lambda.http
    role: HttpRole
    memorySize: 1024
    timeout: 28 # API Gateway waits for 30 s.
    environment:
      PAWL_AWS_SETTINGS: ${self:custom.http.settings}
    events:
      - httpApi: "*"

resources:
  - ${file(./infra/aws/resources/queues.yml)}
  - ${file(./infra/aws/resources/table.yml)}
  - ${file(./infra/aws/resources/roles.yml)}
  - ${file(./infra/aws/resources/alarms.yml)}
  - Metadata:
      cfn-lint:
        config:
          ignore_checks: [W3005] # The framework adds DependsOn where it is implied already.
    extensions:
      HttpApiStage:
        Properties:
          DefaultRouteSettings: { ThrottlingRateLimit: 50, ThrottlingBurstLimit: 100 }
