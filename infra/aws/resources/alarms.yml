Parameters:
  AlertEmail:
    Type: String
    Description: The address that gets the alarms, or none
    AllowedPattern: none|\S+@\S+
    ConstraintDescription: must be an email address, or none

Conditions:
  HasAlertEmail: !Not [!Equals [!Ref AlertEmail, none]]

Resources:
  AlarmTopic:
    Type: AWS::SNS::Topic
    Properties:
      TopicName: ${self:custom.name}-alarms

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlertEmail
    Properties:
      TopicArn: !Ref AlarmTopic
      Protocol: email
      Endpoint: !Ref AlertEmail

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties: &alarm
      AlarmName: ${self:custom.name}-dead-letters
      AlarmDescription: Pawl gave up on a message. Run "pawl dead-letters".
      Namespace: Pawl
      MetricName: DeadLetters
      Dimensions:
        - Name: Deployment
          Value: ${self:custom.name}
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  StuckAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: ${self:custom.name}-stuck
      AlarmDescription: A resource went past its time-out. Run "pawl status".
      MetricName: StuckResources

  # The metric comes with each heartbeat, so a period of three keeps the alarm up until the hold is lifted.
  HoldAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: ${self:custom.name}-cleanup-on-hold
      AlarmDescription: Cleanup is on hold, so expired stacks may be kept. Run "pawl sweep".
      MetricName: CleanupOnHold
      Period: 900

  # Its metric too comes every five minutes, for as long as the stack lives.
  OverdueExpiryAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: ${self:custom.name}-overdue-expiry
      AlarmDescription: A stack has expired and is still there. The log names it under overdue_expiry. Run "pawl status".
      MetricName: OverdueExpiries
      Period: 900

  OverdueSnapshotAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: ${self:custom.name}-overdue-snapshot
      AlarmDescription: A scheduled snapshot has failed or is late. The log names it under overdue_snapshot. Run "pawl status".
      MetricName: OverdueSnapshots
      Period: 900

  # The first alarm needs the dead-letter function to work. This one does not. It counts messages, since the age of the
  # oldest leaves out any that was received three times.
  UnreadDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: ${self:custom.name}-dead-letters-unread
      AlarmDescription: Dead letters are not reaching the store. Read the log of the dead-letter function.
      Metrics:
        - { Id: unread, Expression: waiting + tried }
        - Id: waiting
          ReturnData: false
          MetricStat: &count
            Metric: &queue
              Namespace: AWS/SQS
              MetricName: ApproximateNumberOfMessagesVisible
              Dimensions:
                - Name: QueueName
                  Value: !GetAtt DeadLetterQueue.QueueName
            Stat: Maximum
            Period: 300
        - Id: tried
          ReturnData: false
          MetricStat:
            <<: *count
            Metric:
              <<: *queue
              MetricName: ApproximateNumberOfMessagesNotVisible
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  SweepAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: ${self:custom.name}-sweep-failing
      AlarmDescription: The sweep fails or does not run, so lost messages are not made up for. Read its log.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions:
        - Name: FunctionName
          Value: !Ref SweepLambdaFunction
      EvaluationPeriods: 3
      TreatMissingData: breaching

Outputs:
  AlarmTopicArn:
    Description: Subscribe to it to hear of alarms
    Value: !Ref AlarmTopic
