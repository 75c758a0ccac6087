# A role for each function. A function may send to its own queue, as that is how a long delay is chained.
Resources:
  IntakeRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: &lambda
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: lambda.amazonaws.com }
            Action: sts:AssumeRole
      Policies:
        - PolicyName: intake
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt IntakeLogGroup.Arn
              - Effect: Allow
                Action: &consume
                  - sqs:ReceiveMessage
                  - sqs:DeleteMessage
                  - sqs:ChangeMessageVisibility
                  - sqs:GetQueueAttributes
                  - sqs:SendMessage
                Resource: !GetAtt IntakeQueue.Arn
              - &settings
                Effect: Allow
                Action: ssm:GetParametersByPath
                Resource:
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/*
              - &records
                Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:DeleteItem]
                Resource: !GetAtt Table.Arn
              # A record's next step may be any of them, and any step may have an event to publish.
              - &steps
                Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt CreateQueue.Arn
                  - !GetAtt PollQueue.Arn
                  - !GetAtt UpdateQueue.Arn
                  - !GetAtt DetachQueue.Arn
                  - !GetAtt DeleteQueue.Arn
                  - !GetAtt NotifyQueue.Arn
              - &cleanup
                Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt SweepQueue.Arn
              - &check
                Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt CheckQueue.Arn
              # It passes on the commands that format 1 left in its queue.
              - &chat
                Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt ChatQueue.Arn

  CreateRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: create
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt CreateLogGroup.Arn
              - Effect: Allow
                Action: *consume
                Resource: !GetAtt CreateQueue.Arn
              - *settings
              - *records
              - *steps

  PollRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: poll
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt PollLogGroup.Arn
              - Effect: Allow
                Action: *consume
                Resource: !GetAtt PollQueue.Arn
              - *settings
              - *records
              - *steps

  UpdateRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: update
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt UpdateLogGroup.Arn
              - Effect: Allow
                Action: *consume
                Resource: !GetAtt UpdateQueue.Arn
              - *settings
              - *records
              - *steps

  DetachRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: detach
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt DetachLogGroup.Arn
              - Effect: Allow
                Action: *consume
                Resource: !GetAtt DetachQueue.Arn
              - *settings
              - *records
              - *steps

  DeleteRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: delete
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt DeleteLogGroup.Arn
              - Effect: Allow
                Action: *consume
                Resource: !GetAtt DeleteQueue.Arn
              - *settings
              - *records
              - *steps

  SweepRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: sweep
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt SweepLogGroup.Arn
              - Effect: Allow
                Action: *consume
                Resource: !GetAtt SweepQueue.Arn
              - *settings
              - *records
              - *steps
              - *check
              - &publish
                Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt IntakeQueue.Arn
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !Sub ${Table.Arn}/index/overdue

  # It reads stacks, and changes none.
  CheckRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: check
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt CheckLogGroup.Arn
              - Effect: Allow
                Action: *consume
                Resource: !GetAtt CheckQueue.Arn
              - *settings
              - &notify
                Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt NotifyQueue.Arn
              - &read
                Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query]
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: [checks, check-notes, alarms, settings, dead-letters, parked/*]
              - Effect: Allow
                Action: dynamodb:DeleteItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: [alarms]

  # It plans, and can change a stack only by publishing an event.
  ChatRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: chat
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt ChatLogGroup.Arn
              - Effect: Allow
                Action: *consume
                Resource: !GetAtt ChatQueue.Arn
              - *settings
              - *publish
              - *notify
              - *read
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: [chat/*, watches, unspared, audit*, dead-letters, parked/*]
              - Effect: Allow
                Action: dynamodb:DeleteItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: [watches]

  NotifyRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: notify
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt NotifyLogGroup.Arn
              - Effect: Allow
                Action: *consume
                Resource: !GetAtt NotifyQueue.Arn
              # It calls no cloud, so it reads only the settings in infra/setting-groups.ts, each by its name.
              - &callers
                Effect: Allow
                Action: ssm:GetParameters
                Resource:
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/PAWL_TOKEN
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/PAWL_TOKENS
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/PAWL_OIDC_ISSUER
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/PAWL_OIDC_CLIENT_ID
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/PAWL_OIDC_GROUPS
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/PAWL_OIDC_GROUPS_CLAIM
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/PAWL_OIDC_SCOPE
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/PAWL_CHAT_OPERATORS
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/PAWL_CHAT_READERS
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/PAWL_CHAT_REPLY_HOSTS
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/PAWL_SLACK_SIGNING_SECRET
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/PAWL_MATTERMOST_TOKEN
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/PAWL_MATTERMOST_URL
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/PAWL_LOG
              - Effect: Allow
                Action: ssm:GetParameters
                Resource:
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/PAWL_SINKS
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/PAWL_SLACK_API_URL
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/PAWL_SLACK_BOT_TOKEN
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/PAWL_MATTERMOST_BOT_TOKEN
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/PAWL_CHECK_ON_READY
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/HTTPS_PROXY
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/https_proxy
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/HTTP_PROXY
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/http_proxy
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/ALL_PROXY
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/all_proxy
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/NO_PROXY
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${self:custom.name}/no_proxy
              # A cluster that has become ready is checked.
              - *check
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem]
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: [dead-letters, parked/*]
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:DeleteItem]
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: [chat/*]
              # Subscribers' queues. One in another account must also allow it in its own policy.
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !Sub arn:${AWS::Partition}:sqs:*:*:${self:custom.name}-out-*

  # It never calls a cloud, so it gets no settings.
  DeadLetterRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: dead-letter
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt DeadLetterLogGroup.Arn
              - Effect: Allow
                Action: *consume
                Resource: !GetAtt DeadLetterQueue.Arn
              - *records
              - *steps

  # It faces the internet, so it has no cloud's credentials, and can change a stack only by publishing an event.
  HttpRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      ManagedPolicyArns: ${self:custom.http.policies}
      Policies:
        - PolicyName: http
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt HttpLogGroup.Arn
              - *callers
              - *publish
              - *chat
              - *read
              - &park
                Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem]
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: [parked/*]

  PublisherPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      ManagedPolicyName: !Sub ${self:custom.name}-publisher-${AWS::Region}
      Description: Publishes events to Pawl, and reads their results
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - &find
            Effect: Allow
            Action: sqs:GetQueueUrl
            Resource: !GetAtt IntakeQueue.Arn
          - *publish
          - *park
          - *read

  OperatorPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      ManagedPolicyName: !Sub ${self:custom.name}-operator-${AWS::Region}
      Description: Runs every command of the command line against Pawl
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - *find
          - *publish
          - *records
          - *steps
          - *cleanup
          - *check
          - *chat

  SettingsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      ManagedPolicyName: !Sub ${self:custom.name}-settings-${AWS::Region}
      Description: Reads every setting of Pawl, with the clouds' credentials and the key
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - *settings
