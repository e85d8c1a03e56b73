AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Driftless keeps Route 53, network ACLs, security groups and RDS to one policy.

# Every function has the same parts: rules feed a queue, the queue feeds the function, and a
# message that fails five times moves to a dead-letter queue.
#
# - Rules on "AWS API Call via CloudTrail" fire only while a trail is logging. They list calls
#   by name, which leaves reads out, and skip failed calls, which carry an errorCode.
# - The rules are on the default bus, where deploy/spoke.yaml also sends the events of other
#   accounts and regions. Those keep their `account` and `region`, so one rule serves them all.
#   A change to a pattern, or to a role's EC2, RDS or Route 53 actions, belongs there too.
# - EventBridge does not retry a denial, so a rule waits for its queues' policies, which therefore
#   cannot name it.
# - There is no batch window, which Lambda may stretch to 20 seconds on a quiet queue. A function
#   that is given a full batch takes more from its queue.
# - MaximumConcurrency spares the account's API rate limits. Reserved concurrency would too, but
#   it fails to deploy in a new account, whose whole quota is 10.
# - A function's Metadata selects the makefile for its architecture: see functions/build.
# - The service principals named here are spelt the same in every partition, China included.

Parameters:
  Architecture:
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
    Description: >-
      Must be what `sam build` compiled for. Set it in samconfig.toml, which both commands read.
  NotificationEmail:
    Type: String
    Default: ""
    AllowedPattern: ([^@\s]+@[^@\s]+)?
    ConstraintDescription: must be empty or one e-mail address
    Description: Gets the notifications, once it has confirmed the subscription.
  RdsMonitoringRoleArn:
    Type: String
    Default: ""
    AllowedPattern: (arn:[a-z-]+:iam::\d{12}:role/[\w+=,.@/-]+)?
    ConstraintDescription: must be empty or the ARN of one role
    Description: The Enhanced Monitoring role, if the policy sets a nonzero monitoring_interval.
  SweepSchedule:
    Type: String
    Default: rate(15 minutes)
    AllowedPattern: (rate|cron)\(.+\)
    ConstraintDescription: must be an EventBridge schedule, such as rate(1 hour)
    Description: How often everything is checked, to catch drift that no event announced.
  SweepAlarmHours:
    Type: Number
    Default: 1
    MinValue: 1
    MaxValue: 168
    Description: Whole hours without a sweep that raise an alarm. Longer than SweepSchedule.
  Monitoring:
    Type: String
    Default: full
    AllowedValues: [full, essential]
    Description: >-
      `essential` keeps only the alarms on failures, dead letters and a missing sweep. It has no
      dashboard and one metric, which saves about $11 a month.
  FunctionMemoryMb:
    Type: Number
    Default: 256
    MinValue: 128
    MaxValue: 10240
    Description: Each function's memory, in whole MB. Lambda gives CPU in proportion to it.
  LogRetentionDays:
    Type: Number
    Default: 90
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 3653]
    Description: How long the functions' logs and the trail's files are kept.
  CreateTrail:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Creates a trail of write calls in every region, for an account that has none.

  # What the functions may write
  DnsZoneIds:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: "[A-Z0-9]{0,32}"
    ConstraintDescription: must be empty or hosted zone ids, without /hostedzone/
    Description: The only hosted zones that may be written, reverse zones included. Empty means all.
  ReadOnly:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Grants no write on any governed resource. For a policy in report mode.

  # Other accounts, each with deploy/spoke.yaml
  OrganizationId:
    Type: String
    Default: ""
    AllowedPattern: (o-[a-z0-9]{10,32})?
    ConstraintDescription: must be empty or an organisation id, such as o-a1b2c3d4e5
    Description: Accepts events from the spokes in every account of this organisation.
  SpokeAccounts:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (\d{12})?
    ConstraintDescription: must be empty or account ids of 12 digits
    Description: Accepts events from the spokes in these accounts.
  SpokeRoleName:
    Type: String
    Default: driftless-spoke
    AllowedPattern: "[\\w+=.@-]{1,40}"
    ConstraintDescription: must be a role name of at most 40 characters
    Description: The role that the hub assumes in other accounts. The same in hub and spokes.

  # Sites: BIG-IP devices and OpenStack clouds
  CreateSitesFunction:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Adds the function that holds the policy's sites to it on every sweep.
  SiteSecretArns:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (arn:[a-z-]+:secretsmanager:[a-z0-9-]+:\d{12}:secret:[\w/+=.@-]*(-[\w?]{6}|\*))?
    ConstraintDescription: must be empty or ARNs of secrets, each with its random suffix or a *
    Description: The only secrets that the sites function may read.
  SiteKeyArns:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key/[\w-]+)?
    ConstraintDescription: must be empty or ARNs of KMS keys, not of aliases
    Description: The keys of those secrets, unless they use the AWS-managed one.
  SiteSubnetIds:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (subnet-[0-9a-f]+)?
    ConstraintDescription: must be empty or subnet ids
    Description: Puts the sites function in these subnets. They must reach the sites and AWS.
  SiteSecurityGroupIds:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (sg-[0-9a-f]+)?
    ConstraintDescription: must be empty or security group ids
    Description: The security groups of the sites function in those subnets.

Rules:
  # The conditions judge a list by its first item, so ",Z1" would otherwise mean every zone.
  NoEmptyItems:
    Assertions:
      - AssertDescription: DnsZoneIds has an empty item. Remove the stray comma.
        Assert: !Or
          - Fn::EachMemberEquals: [!Ref DnsZoneIds, ""]
          - !Not [{"Fn::Contains": [!Ref DnsZoneIds, ""]}]
      - AssertDescription: SpokeAccounts has an empty item. Remove the stray comma.
        Assert: !Or
          - Fn::EachMemberEquals: [!Ref SpokeAccounts, ""]
          - !Not [{"Fn::Contains": [!Ref SpokeAccounts, ""]}]
  SiteParameters:
    RuleCondition: !Equals [!Ref CreateSitesFunction, "true"]
    Assertions:
      - AssertDescription: IAM cannot keep a function from writing to a site. Turn off ReadOnly
          or CreateSitesFunction.
        Assert: !Equals [!Ref ReadOnly, "false"]
      - AssertDescription: Give both SiteSubnetIds and SiteSecurityGroupIds, or neither.
        Assert: !Or
          - !And
            - Fn::EachMemberEquals: [!Ref SiteSubnetIds, ""]
            - Fn::EachMemberEquals: [!Ref SiteSecurityGroupIds, ""]
          - !And
            - !Not [{"Fn::Contains": [!Ref SiteSubnetIds, ""]}]
            - !Not [{"Fn::Contains": [!Ref SiteSecurityGroupIds, ""]}]
      - AssertDescription: SiteSecretArns has an empty item. Remove the stray comma.
        Assert: !Or
          - Fn::EachMemberEquals: [!Ref SiteSecretArns, ""]
          - !Not [{"Fn::Contains": [!Ref SiteSecretArns, ""]}]
      - AssertDescription: SiteKeyArns has an empty item. Remove the stray comma.
        Assert: !Or
          - Fn::EachMemberEquals: [!Ref SiteKeyArns, ""]
          - !Not [{"Fn::Contains": [!Ref SiteKeyArns, ""]}]

Conditions:
  HasNotificationEmail: !Not [!Equals [!Ref NotificationEmail, ""]]
  HasMonitoringRole: !Not [!Equals [!Ref RdsMonitoringRoleArn, ""]]
  HasTrail: !Equals [!Ref CreateTrail, "true"]
  HasZoneIds: !Not [!Equals [!Select [0, !Ref DnsZoneIds], ""]]
  MayWrite: !Equals [!Ref ReadOnly, "false"]
  HasOrganization: !Not [!Equals [!Ref OrganizationId, ""]]
  HasSpokeAccounts: !Not [!Equals [!Select [0, !Ref SpokeAccounts], ""]]
  HasSpokes: !Or [!Condition HasOrganization, !Condition HasSpokeAccounts]
  HasSites: !Equals [!Ref CreateSitesFunction, "true"]
  HasFullMonitoring: !Equals [!Ref Monitoring, full]
  HasSitesAndFullMonitoring: !And [!Condition HasSites, !Condition HasFullMonitoring]
  HasSiteSecrets: !Not [!Equals [!Select [0, !Ref SiteSecretArns], ""]]
  HasSiteKeys: !Not [!Equals [!Select [0, !Ref SiteKeyArns], ""]]
  HasSiteSubnets: !Not [!Equals [!Select [0, !Ref SiteSubnetIds], ""]]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: !Ref FunctionMemoryMb
    Timeout: 120 # Each queue's VisibilityTimeout is six times this, as Lambda advises.

Resources:
  # Lambda accepts code that it cannot run. `sam build` fixes this URL for the architecture that it
  # packs, and that template accepts no other.
  BuiltArchitecture:
    Type: AWS::CloudFormation::Stack
    Properties:
      TemplateURL: !Sub functions/build/${Architecture}/built.yaml
      Parameters: {Architecture: !Ref Architecture}

  # ---- Ledger and notifications ----------------------------------------------------------------

  Ledger:
    Type: AWS::DynamoDB::Table
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      SSESpecification: {SSEEnabled: true}
      TimeToLiveSpecification: {AttributeName: expires, Enabled: true}

  Topic:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: Driftless

  EmailSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasNotificationEmail
    Properties:
      TopicArn: !Ref Topic
      Protocol: email
      Endpoint: !Ref NotificationEmail

  # ---- DNS -------------------------------------------------------------------------------------

  DnsFunction:
    Type: AWS::Serverless::Function
    DependsOn: BuiltArchitecture
    Metadata:
      BuildMethod: makefile
      ContextPath: !Sub functions/build/${Architecture}
      WorkingDirectory: .
    Properties:
      FunctionName: !Sub ${AWS::StackName}-dns
      Description: Keeps Route 53 records in step with EC2 instances.
      CodeUri: functions/build
      Role: !GetAtt DnsRole.Arn
      LoggingConfig: {LogGroup: !Ref DnsLogGroup}
      Environment:
        Variables:
          DRIFTLESS_QUEUE_URL: !Ref DnsQueue
          DRIFTLESS_LEDGER_TABLE: !Ref Ledger
          DRIFTLESS_TOPIC_ARN: !Ref Topic
          DRIFTLESS_STACK: !Ref AWS::StackName
          DRIFTLESS_MONITORING: !Ref Monitoring
          DRIFTLESS_SPOKE_ROLE: !Ref SpokeRoleName
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt DnsQueue.Arn
            BatchSize: 10
            MaximumBatchingWindowInSeconds: 0
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  DnsRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: dns
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - autoscaling:DescribeAutoScalingInstances
                  - ec2:DescribeInstances
                  - ec2:DescribeVpcs
                  - route53:ListHostedZones
                  - route53:ListHostedZonesByVPC
                Resource: "*"
              - Effect: Allow
                Action: [route53:GetHostedZone, route53:ListResourceRecordSets]
                Resource: !Sub arn:${AWS::Partition}:route53:::hostedzone/*
              - Effect: Allow
                Action:
                  - sqs:ChangeMessageVisibility*
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ReceiveMessage
                  - sqs:SendMessage*
                Resource: !GetAtt DnsQueue.Arn
              - Effect: Allow
                Action:
                  - dynamodb:DeleteItem
                  - dynamodb:GetItem
                  - dynamodb:PutItem
                  - dynamodb:Query
                Resource: !GetAtt Ledger.Arn
              - Effect: Allow
                Action: sns:Publish
                Resource: !Ref Topic
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource: !GetAtt DnsLogGroup.Arn
        - !If
          - MayWrite
          - PolicyName: dns-writes
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: route53:ChangeResourceRecordSets
                  # A delimiter must be a literal, so these ARNs leave the partition open.
                  Resource: !If
                    - HasZoneIds
                    - !Split
                      - ","
                      - !Sub
                        - arn:*:route53:::hostedzone/${Ids}
                        - Ids: !Join [",arn:*:route53:::hostedzone/", !Ref DnsZoneIds]
                    - !Sub arn:${AWS::Partition}:route53:::hostedzone/*
          - !Ref AWS::NoValue

  DnsLogGroup:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-dns
      RetentionInDays: !Ref LogRetentionDays

  DnsQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 720
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DnsDeadLetterQueue.Arn
        maxReceiveCount: 5

  DnsDeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days, the most that SQS allows

  DnsQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref DnsQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt DnsQueue.Arn
            Condition:
              ArnLike:
                aws:SourceArn: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/*

  InstanceStateRule:
    Type: AWS::Events::Rule
    DependsOn: [DnsQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: An instance started, stopped or ended.
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [running, stopping, stopped, shutting-down, terminated]
      Targets:
        - Id: queue
          Arn: !GetAtt DnsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  SpotWarningRule:
    Type: AWS::Events::Rule
    DependsOn: [DnsQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: Spot is about to interrupt an instance.
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Spot Instance Interruption Warning]
      Targets:
        - Id: queue
          Arn: !GetAtt DnsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  MemberLifecycleRule:
    Type: AWS::Events::Rule
    DependsOn: [DnsQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: An instance entered or left the service of an Auto Scaling group.
      EventPattern:
        source: [aws.autoscaling]
        detail-type:
          - EC2 Instance Launch Successful
          - EC2 Instance Terminate Successful
          - EC2 Instance-launch Lifecycle Action
          - EC2 Instance-terminate Lifecycle Action
      Targets:
        - Id: queue
          Arn: !GetAtt DnsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  MemberCallRule:
    Type: AWS::Events::Rule
    DependsOn: [DnsQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: A call put an instance into or out of the service of an Auto Scaling group.
      EventPattern:
        source: [aws.autoscaling]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName:
            - AttachInstances
            - DetachInstances
            - EnterStandby
            - ExitStandby
            - TerminateInstanceInAutoScalingGroup
          errorCode: [{exists: false}]
      Targets:
        - Id: queue
          Arn: !GetAtt DnsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  InstanceTagChangeRule:
    Type: AWS::Events::Rule
    DependsOn: [DnsQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: The tags of an instance changed.
      EventPattern:
        source: [aws.tag]
        detail-type: [Tag Change on Resource]
        detail:
          service: [ec2]
          resource-type: [instance]
      Targets:
        - Id: queue
          Arn: !GetAtt DnsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  InstanceTagCallRule:
    Type: AWS::Events::Rule
    DependsOn: [DnsQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: A call tagged or untagged an instance.
      EventPattern:
        source: [aws.ec2]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName: [CreateTags, DeleteTags]
          errorCode: [{exists: false}]
          requestParameters:
            resourcesSet:
              items:
                resourceId: [{prefix: i-}]
      Targets:
        - Id: queue
          Arn: !GetAtt DnsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  InstanceAddressCallRule:
    Type: AWS::Events::Rule
    DependsOn: [DnsQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: A call changed the addresses or the host name of an instance.
      EventPattern:
        source: [aws.ec2]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName:
            - AssignIpv6Addresses
            - AssociateAddress
            - DisassociateAddress
            - ModifyPrivateDnsNameOptions
            - UnassignIpv6Addresses
          errorCode: [{exists: false}]
      Targets:
        - Id: queue
          Arn: !GetAtt DnsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  # Route 53 reports its calls in us-east-1 only. Elsewhere the sweep finds these changes.
  ZoneCallRule:
    Type: AWS::Events::Rule
    DependsOn: [DnsQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: A call changed a hosted zone or its records.
      EventPattern:
        source: [aws.route53]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName: [AssociateVPCWithHostedZone, ChangeResourceRecordSets, CreateHostedZone]
          errorCode: [{exists: false}]
      Targets:
        - Id: queue
          Arn: !GetAtt DnsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  # ---- Network ACLs and security groups --------------------------------------------------------

  NetworkFunction:
    Type: AWS::Serverless::Function
    DependsOn: BuiltArchitecture
    Metadata:
      BuildMethod: makefile
      ContextPath: !Sub functions/build/${Architecture}
      WorkingDirectory: .
    Properties:
      FunctionName: !Sub ${AWS::StackName}-network
      Description: Holds network ACLs and security groups to the policy.
      CodeUri: functions/build
      Role: !GetAtt NetworkRole.Arn
      LoggingConfig: {LogGroup: !Ref NetworkLogGroup}
      Environment:
        Variables:
          DRIFTLESS_QUEUE_URL: !Ref NetworkQueue
          DRIFTLESS_LEDGER_TABLE: !Ref Ledger
          DRIFTLESS_TOPIC_ARN: !Ref Topic
          DRIFTLESS_STACK: !Ref AWS::StackName
          DRIFTLESS_MONITORING: !Ref Monitoring
          DRIFTLESS_SPOKE_ROLE: !Ref SpokeRoleName
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt NetworkQueue.Arn
            BatchSize: 10
            MaximumBatchingWindowInSeconds: 0
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  NetworkRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: network
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - ec2:DescribeManagedPrefixLists
                  - ec2:DescribeNetworkAcls
                  - ec2:DescribeNetworkInterfaces
                  - ec2:DescribeSecurityGroupRules
                  - ec2:DescribeSecurityGroups
                  - ec2:DescribeSubnets
                  - ec2:DescribeVpcs
                  - ec2:GetManagedPrefixListEntries
                Resource: "*"
              - Effect: Allow
                Action:
                  - sqs:ChangeMessageVisibility*
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ReceiveMessage
                  - sqs:SendMessage*
                Resource: !GetAtt NetworkQueue.Arn
              - Effect: Allow
                Action:
                  - dynamodb:DeleteItem
                  - dynamodb:GetItem
                  - dynamodb:PutItem
                  - dynamodb:Query
                Resource: !GetAtt Ledger.Arn
              - Effect: Allow
                Action: sns:Publish
                Resource: !Ref Topic
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource: !GetAtt NetworkLogGroup.Arn
        - !If
          - MayWrite
          - PolicyName: network-writes
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action:
                    - ec2:CreateNetworkAclEntry
                    - ec2:CreateTags
                    - ec2:DeleteNetworkAcl
                    - ec2:DeleteNetworkAclEntry
                    - ec2:ReplaceNetworkAclEntry
                  Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:network-acl/*
                - Effect: Allow
                  Action: ec2:CreateNetworkAcl
                  Resource:
                    - !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:network-acl/*
                    - !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:vpc/*
                - Effect: Allow
                  Action: ec2:ReplaceNetworkAclAssociation
                  Resource:
                    - !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:network-acl/*
                    - !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:subnet/*
                - Effect: Allow
                  Action:
                    - ec2:AuthorizeSecurityGroupEgress
                    - ec2:AuthorizeSecurityGroupIngress
                    - ec2:ModifySecurityGroupRules
                  Resource:
                    - !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:security-group/*
                    - !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:security-group-rule/*
                - Effect: Allow
                  Action:
                    - ec2:CreateSecurityGroup
                    - ec2:CreateTags
                    - ec2:DeleteSecurityGroup
                    - ec2:RevokeSecurityGroupEgress
                    - ec2:RevokeSecurityGroupIngress
                  Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:security-group/*
                # A shared VPC or prefix list belongs to another account.
                - Effect: Allow
                  Action: ec2:CreateSecurityGroup
                  Resource: !Sub arn:${AWS::Partition}:ec2:*:*:vpc/*
                - Effect: Allow
                  Action: ec2:ModifySecurityGroupRules
                  Resource: !Sub arn:${AWS::Partition}:ec2:*:*:prefix-list/*
          - !Ref AWS::NoValue

  NetworkLogGroup:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-network
      RetentionInDays: !Ref LogRetentionDays

  NetworkQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 720
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt NetworkDeadLetterQueue.Arn
        maxReceiveCount: 5

  NetworkDeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days, the most that SQS allows

  NetworkQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref NetworkQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt NetworkQueue.Arn
            Condition:
              ArnLike:
                aws:SourceArn: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/*

  AclCallRule:
    Type: AWS::Events::Rule
    DependsOn: [NetworkQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: A call changed a network ACL.
      EventPattern:
        source: [aws.ec2]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName:
            - CreateNetworkAcl
            - CreateNetworkAclEntry
            - DeleteNetworkAcl
            - DeleteNetworkAclEntry
            - ReplaceNetworkAclAssociation
            - ReplaceNetworkAclEntry
          errorCode: [{exists: false}]
      Targets:
        - Id: queue
          Arn: !GetAtt NetworkQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  AclTagChangeRule:
    Type: AWS::Events::Rule
    DependsOn: [NetworkQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: The tags of a network ACL changed.
      EventPattern:
        source: [aws.tag]
        detail-type: [Tag Change on Resource]
        detail:
          service: [ec2]
          resource-type: [network-acl]
      Targets:
        - Id: queue
          Arn: !GetAtt NetworkQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  AclTagCallRule:
    Type: AWS::Events::Rule
    DependsOn: [NetworkQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: A call tagged or untagged a network ACL.
      EventPattern:
        source: [aws.ec2]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName: [CreateTags, DeleteTags]
          errorCode: [{exists: false}]
          requestParameters:
            resourcesSet:
              items:
                resourceId: [{prefix: acl-}]
      Targets:
        - Id: queue
          Arn: !GetAtt NetworkQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  # A subnet's events name no ACL, so these two rules ask for all the ACLs of its region.
  SubnetCallRule:
    Type: AWS::Events::Rule
    DependsOn: [NetworkQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: A call created a subnet, which starts on the default network ACL.
      EventPattern:
        source: [aws.ec2]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName: [CreateDefaultSubnet, CreateSubnet]
          errorCode: [{exists: false}]
      Targets:
        - Id: queue
          Arn: !GetAtt NetworkQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}
          InputTransformer:
            InputPathsMap: {account: $.account, region: $.region}
            InputTemplate: >-
              {"driftless": 1, "kind": "network_acl", "account": "<account>", "region": "<region>"}

  SubnetNameRule:
    Type: AWS::Events::Rule
    DependsOn: [NetworkQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: The Name tag of a subnet changed.
      EventPattern:
        source: [aws.tag]
        detail-type: [Tag Change on Resource]
        detail:
          service: [ec2]
          resource-type: [subnet]
          changed-tag-keys: [Name]
      Targets:
        - Id: queue
          Arn: !GetAtt NetworkQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}
          InputTransformer:
            InputPathsMap: {account: $.account, region: $.region}
            InputTemplate: >-
              {"driftless": 1, "kind": "network_acl", "account": "<account>", "region": "<region>"}

  VpcCallRule:
    Type: AWS::Events::Rule
    DependsOn: [NetworkQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: A call created a VPC, which has a default network ACL and security group.
      EventPattern:
        source: [aws.ec2]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName: [CreateDefaultVpc, CreateVpc]
          errorCode: [{exists: false}]
      Targets:
        - Id: queue
          Arn: !GetAtt NetworkQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  GroupCallRule:
    Type: AWS::Events::Rule
    DependsOn: [NetworkQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: A call changed a security group.
      EventPattern:
        source: [aws.ec2]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName:
            - AuthorizeSecurityGroupEgress
            - AuthorizeSecurityGroupIngress
            - CreateSecurityGroup
            - DeleteSecurityGroup
            - ModifyManagedPrefixList
            - ModifySecurityGroupRules
            - RestoreManagedPrefixListVersion
            - RevokeSecurityGroupEgress
            - RevokeSecurityGroupIngress
            - UpdateSecurityGroupRuleDescriptionsEgress
            - UpdateSecurityGroupRuleDescriptionsIngress
          errorCode: [{exists: false}]
      Targets:
        - Id: queue
          Arn: !GetAtt NetworkQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  GroupTagChangeRule:
    Type: AWS::Events::Rule
    DependsOn: [NetworkQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: The tags of a security group changed.
      EventPattern:
        source: [aws.tag]
        detail-type: [Tag Change on Resource]
        detail:
          service: [ec2]
          resource-type: [security-group]
      Targets:
        - Id: queue
          Arn: !GetAtt NetworkQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  GroupTagCallRule:
    Type: AWS::Events::Rule
    DependsOn: [NetworkQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: A call tagged or untagged a security group.
      EventPattern:
        source: [aws.ec2]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName: [CreateTags, DeleteTags]
          errorCode: [{exists: false}]
          requestParameters:
            resourcesSet:
              items:
                resourceId: [{prefix: sg-}]
      Targets:
        - Id: queue
          Arn: !GetAtt NetworkQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  # ---- RDS -------------------------------------------------------------------------------------

  RdsFunction:
    Type: AWS::Serverless::Function
    DependsOn: BuiltArchitecture
    Metadata:
      BuildMethod: makefile
      ContextPath: !Sub functions/build/${Architecture}
      WorkingDirectory: .
    Properties:
      FunctionName: !Sub ${AWS::StackName}-rds
      Description: Holds RDS instances and clusters to the policy.
      CodeUri: functions/build
      Role: !GetAtt RdsRole.Arn
      LoggingConfig: {LogGroup: !Ref RdsLogGroup}
      Environment:
        Variables:
          DRIFTLESS_QUEUE_URL: !Ref RdsQueue
          DRIFTLESS_LEDGER_TABLE: !Ref Ledger
          DRIFTLESS_TOPIC_ARN: !Ref Topic
          DRIFTLESS_STACK: !Ref AWS::StackName
          DRIFTLESS_MONITORING: !Ref Monitoring
          DRIFTLESS_SPOKE_ROLE: !Ref SpokeRoleName
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt RdsQueue.Arn
            BatchSize: 10
            MaximumBatchingWindowInSeconds: 0
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  RdsRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: rds
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - ec2:DescribeVpcs
                  - rds:DescribeDBClusterParameters
                  - rds:DescribeDBClusterSnapshotAttributes
                  - rds:DescribeDBClusterSnapshots
                  - rds:DescribeDBClusters
                  - rds:DescribeDBEngineVersions
                  - rds:DescribeDBInstances
                  - rds:DescribeDBParameters
                  - rds:DescribeDBSnapshotAttributes
                  - rds:DescribeDBSnapshots
                  - rds:DescribeDBSubnetGroups
                  - rds:DescribePendingMaintenanceActions
                Resource: "*"
              - Effect: Allow
                Action:
                  - sqs:ChangeMessageVisibility*
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ReceiveMessage
                  - sqs:SendMessage*
                Resource: !GetAtt RdsQueue.Arn
              - Effect: Allow
                Action:
                  - dynamodb:DeleteItem
                  - dynamodb:GetItem
                  - dynamodb:PutItem
                  - dynamodb:Query
                Resource: !GetAtt Ledger.Arn
              - Effect: Allow
                Action: sns:Publish
                Resource: !Ref Topic
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource: !GetAtt RdsLogGroup.Arn
        - !If
          - MayWrite
          - PolicyName: rds-writes
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action:
                    - rds:ModifyDBCluster
                    - rds:ModifyDBInstance
                  Resource:
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:cluster:*
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:db:*
                    # RDS also checks the groups that a database belongs to.
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:cluster-pg:*
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:og:*
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:pg:*
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:secgrp:*
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:subgrp:*
                - Effect: Allow
                  Action:
                    - rds:ModifyDBClusterParameterGroup
                    - rds:ModifyDBParameterGroup
                    - rds:ResetDBClusterParameterGroup
                    - rds:ResetDBParameterGroup
                  Resource:
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:cluster-pg:*
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:pg:*
                - Effect: Allow
                  Action:
                    - rds:ModifyDBClusterSnapshotAttribute
                    - rds:ModifyDBSnapshotAttribute
                  Resource:
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:cluster-snapshot:*
                    - !Sub arn:${AWS::Partition}:rds:*:${AWS::AccountId}:snapshot:*
                # To turn on Performance Insights.
                - Effect: Allow
                  Action: [kms:CreateGrant, kms:DescribeKey]
                  Resource: !Sub arn:${AWS::Partition}:kms:*:*:key/*
                  Condition:
                    StringLike: {kms:ViaService: rds.*}
                - !If
                  - HasMonitoringRole
                  - Effect: Allow
                    Action: iam:PassRole
                    Resource: !Ref RdsMonitoringRoleArn
                    Condition:
                      StringEquals:
                        iam:PassedToService: [monitoring.rds.amazonaws.com, rds.amazonaws.com]
                  - !Ref AWS::NoValue
          - !Ref AWS::NoValue

  RdsLogGroup:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-rds
      RetentionInDays: !Ref LogRetentionDays

  RdsQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 720
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt RdsDeadLetterQueue.Arn
        maxReceiveCount: 5

  RdsDeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days, the most that SQS allows

  RdsQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref RdsQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt RdsQueue.Arn
            Condition:
              ArnLike:
                aws:SourceArn: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/*

  DatabaseEventRule:
    Type: AWS::Events::Rule
    DependsOn: [RdsQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: RDS reported on an instance or a cluster.
      EventPattern:
        source: [aws.rds]
        detail-type: [RDS DB Instance Event, RDS DB Cluster Event]
      Targets:
        - Id: queue
          Arn: !GetAtt RdsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  DatabaseTagChangeRule:
    Type: AWS::Events::Rule
    DependsOn: [RdsQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: The tags of a database instance or cluster changed.
      EventPattern:
        source: [aws.tag]
        detail-type: [Tag Change on Resource]
        detail:
          service: [rds]
          resource-type: [db, cluster]
      Targets:
        - Id: queue
          Arn: !GetAtt RdsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  DatabaseCallRule:
    Type: AWS::Events::Rule
    DependsOn: [RdsQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: A call changed a database, its parameters, or who may restore its snapshot.
      EventPattern:
        source: [aws.rds]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName:
            - AddTagsToResource
            - CreateDBCluster
            - CreateDBInstance
            - CreateDBInstanceReadReplica
            - ModifyDBCluster
            - ModifyDBClusterParameterGroup
            - ModifyDBClusterSnapshotAttribute
            - ModifyDBInstance
            - ModifyDBParameterGroup
            - ModifyDBSnapshotAttribute
            - PromoteReadReplica
            - PromoteReadReplicaDBCluster
            - RemoveTagsFromResource
            - ResetDBClusterParameterGroup
            - ResetDBParameterGroup
            - RestoreDBClusterFromS3
            - RestoreDBClusterFromSnapshot
            - RestoreDBClusterToPointInTime
            - RestoreDBInstanceFromDBSnapshot
            - RestoreDBInstanceFromS3
            - RestoreDBInstanceToPointInTime
            - StartDBCluster
            - StartDBInstance
          errorCode: [{exists: false}]
      Targets:
        - Id: queue
          Arn: !GetAtt RdsQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  # ---- Optional sites, which send no events: only the sweep feeds their queue ------------------

  SitesFunction:
    Type: AWS::Serverless::Function
    Condition: HasSites
    DependsOn: BuiltArchitecture
    Metadata:
      BuildMethod: makefile
      ContextPath: !Sub functions/build/${Architecture}
      WorkingDirectory: .
    Properties:
      FunctionName: !Sub ${AWS::StackName}-sites
      Description: Holds BIG-IP virtual addresses and OpenStack security groups to the policy.
      CodeUri: functions/build
      Role: !GetAtt SitesRole.Arn
      LoggingConfig: {LogGroup: !Ref SitesLogGroup}
      VpcConfig: !If
        - HasSiteSubnets
        - {SubnetIds: !Ref SiteSubnetIds, SecurityGroupIds: !Ref SiteSecurityGroupIds}
        - !Ref AWS::NoValue
      Environment:
        Variables:
          DRIFTLESS_QUEUE_URL: !Ref SitesQueue
          DRIFTLESS_LEDGER_TABLE: !Ref Ledger
          DRIFTLESS_TOPIC_ARN: !Ref Topic
          DRIFTLESS_STACK: !Ref AWS::StackName
          DRIFTLESS_MONITORING: !Ref Monitoring
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt SitesQueue.Arn
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  SitesRole:
    Type: AWS::IAM::Role
    Condition: HasSites
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: sites
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - !If
                - HasSiteSecrets
                - Effect: Allow
                  Action: secretsmanager:GetSecretValue
                  Resource: !Ref SiteSecretArns
                - !Ref AWS::NoValue
              - !If
                - HasSiteKeys
                - Effect: Allow
                  Action: kms:Decrypt
                  Resource: !Ref SiteKeyArns
                  Condition:
                    StringLike: {kms:ViaService: secretsmanager.*}
                - !Ref AWS::NoValue
              - Effect: Allow
                Action:
                  - sqs:ChangeMessageVisibility*
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ReceiveMessage
                  - sqs:SendMessage*
                Resource: !GetAtt SitesQueue.Arn
              - Effect: Allow
                Action:
                  - dynamodb:DeleteItem
                  - dynamodb:GetItem
                  - dynamodb:PutItem
                  - dynamodb:Query
                Resource: !GetAtt Ledger.Arn
              - Effect: Allow
                Action: sns:Publish
                Resource: !Ref Topic
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource: !GetAtt SitesLogGroup.Arn
        - !If
          - HasSiteSubnets
          - PolicyName: sites-vpc
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                # Lambda needs these on every resource. The function's own code is denied them.
                - Effect: Allow
                  Action:
                    - ec2:AssignPrivateIpAddresses
                    - ec2:CreateNetworkInterface
                    - ec2:DeleteNetworkInterface
                    - ec2:DescribeNetworkInterfaces
                    - ec2:DescribeSubnets
                    - ec2:UnassignPrivateIpAddresses
                  Resource: "*"
                - Effect: Deny
                  Action: ec2:*
                  Resource: "*"
                  Condition:
                    ArnEquals:
                      lambda:SourceFunctionArn: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-sites
          - !Ref AWS::NoValue

  SitesLogGroup:
    Type: AWS::Logs::LogGroup
    Condition: HasSites
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-sites
      RetentionInDays: !Ref LogRetentionDays

  SitesQueue:
    Type: AWS::SQS::Queue
    Condition: HasSites
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 720
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt SitesDeadLetterQueue.Arn
        maxReceiveCount: 5

  SitesDeadLetterQueue:
    Type: AWS::SQS::Queue
    Condition: HasSites
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days, the most that SQS allows

  # ---- Sweep -----------------------------------------------------------------------------------

  SweepFunction:
    Type: AWS::Serverless::Function
    DependsOn: BuiltArchitecture
    Metadata:
      BuildMethod: makefile
      ContextPath: !Sub functions/build/${Architecture}
      WorkingDirectory: .
    Properties:
      FunctionName: !Sub ${AWS::StackName}-sweep
      Description: Asks the other functions to check everything.
      CodeUri: functions/build
      Role: !GetAtt SweepRole.Arn
      LoggingConfig: {LogGroup: !Ref SweepLogGroup}
      Environment:
        Variables:
          DRIFTLESS_DNS_QUEUE_URL: !Ref DnsQueue
          DRIFTLESS_NETWORK_QUEUE_URL: !Ref NetworkQueue
          DRIFTLESS_RDS_QUEUE_URL: !Ref RdsQueue
          DRIFTLESS_SITES_QUEUE_URL: !If [HasSites, !Ref SitesQueue, !Ref AWS::NoValue]
          DRIFTLESS_LEDGER_TABLE: !Ref Ledger
          DRIFTLESS_STACK: !Ref AWS::StackName
          DRIFTLESS_MONITORING: !Ref Monitoring
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt SweepQueue.Arn
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  SweepRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: sweep
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                # On AWS this is SendMessage alone, which covers batches. The emulator that the
                # tests use checks SendMessageBatch as an action of its own.
                Action: sqs:SendMessage*
                Resource:
                  - !GetAtt DnsQueue.Arn
                  - !GetAtt NetworkQueue.Arn
                  - !GetAtt RdsQueue.Arn
                  - !If [HasSites, !GetAtt SitesQueue.Arn, !Ref AWS::NoValue]
              - Effect: Allow
                Action:
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ReceiveMessage
                Resource: !GetAtt SweepQueue.Arn
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt Ledger.Arn
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource: !GetAtt SweepLogGroup.Arn

  SweepLogGroup:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-sweep
      RetentionInDays: !Ref LogRetentionDays

  SweepQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 720
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt SweepDeadLetterQueue.Arn
        maxReceiveCount: 5

  SweepDeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days, the most that SQS allows

  SweepQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref SweepQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt SweepQueue.Arn
            Condition:
              ArnLike:
                aws:SourceArn: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/*

  SweepScheduleRule:
    Type: AWS::Events::Rule
    DependsOn: [SweepQueuePolicy, UndeliveredQueuePolicy]
    Properties:
      Description: It is time to check everything.
      ScheduleExpression: !Ref SweepSchedule
      Targets:
        - Id: queue
          Arn: !GetAtt SweepQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt UndeliveredQueue.Arn}

  # ---- Other accounts ----------------------------------------------------------------------------

  # Within the named accounts, only the role with which a spoke forwards may use the bus.
  OrganizationBusPolicy:
    Type: AWS::Events::EventBusPolicy
    Condition: HasOrganization
    Properties:
      StatementId: !Sub ${AWS::StackName}-org
      Statement:
        Effect: Allow
        Principal: "*"
        Action: events:PutEvents
        Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
        Condition:
          StringEquals: {aws:PrincipalOrgID: !Ref OrganizationId}
          ArnLike:
            aws:PrincipalArn: !Sub arn:${AWS::Partition}:iam::*:role/${SpokeRoleName}-events-*

  AccountsBusPolicy:
    Type: AWS::Events::EventBusPolicy
    Condition: HasSpokeAccounts
    Properties:
      StatementId: !Sub ${AWS::StackName}-accounts
      Statement:
        Effect: Allow
        Principal: {AWS: !Ref SpokeAccounts}
        Action: events:PutEvents
        Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
        Condition:
          ArnLike:
            aws:PrincipalArn: !Sub arn:${AWS::Partition}:iam::*:role/${SpokeRoleName}-events-*

  AssumeSpokePolicy:
    Type: AWS::IAM::Policy
    Condition: HasSpokes
    Properties:
      PolicyName: spokes
      Roles: [!Ref DnsRole, !Ref NetworkRole, !Ref RdsRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - !If
            - MayWrite
            - Effect: Allow
              Action: sts:AssumeRole
              Resource: !Sub arn:${AWS::Partition}:iam::*:role/${SpokeRoleName}
            # A read-only hub must not gain writes through a spoke that has them.
            - Effect: Allow
              Action: sts:AssumeRole
              Resource: !Sub arn:${AWS::Partition}:iam::*:role/${SpokeRoleName}
              Condition:
                StringEquals: {iam:ResourceTag/driftless:read-only: "true"}

  # ---- Optional trail ----------------------------------------------------------------------------

  Trail:
    Type: AWS::CloudTrail::Trail
    Condition: HasTrail
    DependsOn: TrailBucketPolicy
    Properties:
      TrailName: !Sub ${AWS::StackName}-writes
      S3BucketName: !Ref TrailBucket
      IsLogging: true
      IsMultiRegionTrail: true
      IncludeGlobalServiceEvents: true # Route 53
      EnableLogFileValidation: true
      EventSelectors: [{ReadWriteType: WriteOnly, IncludeManagementEvents: true}]

  # Retained, because a bucket that holds files cannot be deleted. It empties itself in time.
  TrailBucket:
    Type: AWS::S3::Bucket
    Condition: HasTrail
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}}]
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules: [{Status: Enabled, ExpirationInDays: !Ref LogRetentionDays}]

  TrailBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Condition: HasTrail
    Properties:
      Bucket: !Ref TrailBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: cloudtrail.amazonaws.com}
            Action: s3:GetBucketAcl
            Resource: !GetAtt TrailBucket.Arn
            Condition:
              StringEquals:
                aws:SourceArn: !Sub arn:${AWS::Partition}:cloudtrail:${AWS::Region}:${AWS::AccountId}:trail/${AWS::StackName}-writes
          - Effect: Allow
            Principal: {Service: cloudtrail.amazonaws.com}
            Action: s3:PutObject
            Resource: !Sub ${TrailBucket.Arn}/AWSLogs/${AWS::AccountId}/*
            Condition:
              StringEquals:
                aws:SourceArn: !Sub arn:${AWS::Partition}:cloudtrail:${AWS::Region}:${AWS::AccountId}:trail/${AWS::StackName}-writes
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt TrailBucket.Arn, !Sub "${TrailBucket.Arn}/*"]
            Condition:
              Bool: {aws:SecureTransport: "false"}

  # ---- Undelivered events ------------------------------------------------------------------------

  UndeliveredQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days, the most that SQS allows

  UndeliveredQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref UndeliveredQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt UndeliveredQueue.Arn
            Condition:
              ArnLike:
                aws:SourceArn: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/*

  # ---- Alarms and dashboard ----------------------------------------------------------------------

  TopicPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [!Ref Topic]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: cloudwatch.amazonaws.com}
            Action: sns:Publish
            Resource: !Ref Topic
            Condition:
              ArnLike:
                aws:SourceArn: !Sub arn:${AWS::Partition}:cloudwatch:${AWS::Region}:${AWS::AccountId}:alarm:*

  FailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Something could not be read or repaired. `driftless plan` names the cause.
      AlarmActions: [!Ref Topic]
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      # Longer than the schedule, so that it stays raised from one failing sweep to the next.
      EvaluationPeriods: !Ref SweepAlarmHours
      DatapointsToAlarm: 1
      TreatMissingData: notBreaching
      Namespace: Driftless
      MetricName: Failures
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Period: 3600
      Statistic: Sum

  SweepMissingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: No sweep ran. Check the schedule rule and the sweep function's log.
      AlarmActions: [!Ref Topic]
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      EvaluationPeriods: !Ref SweepAlarmHours
      TreatMissingData: breaching
      # SQS reports a zero too. With the Sweeps metric, which has gaps, CloudWatch would look
      # further back and find the last sweep.
      Namespace: AWS/SQS
      MetricName: NumberOfMessagesDeleted
      Dimensions: [{Name: QueueName, Value: !GetAtt SweepQueue.QueueName}]
      Period: 3600
      Statistic: Sum

  UndeliveredAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: EventBridge could not queue an event. The message's attributes say why.
      AlarmActions: [!Ref Topic]
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt UndeliveredQueue.QueueName}]
      Period: 300
      Statistic: Maximum

  # One for each function, alike but for the queue.
  DnsDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A message failed five times. The dns function's log says why.
      AlarmActions: [!Ref Topic]
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DnsDeadLetterQueue.QueueName}]
      Period: 300
      Statistic: Maximum

  NetworkDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A message failed five times. The network function's log says why.
      AlarmActions: [!Ref Topic]
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt NetworkDeadLetterQueue.QueueName}]
      Period: 300
      Statistic: Maximum

  RdsDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A message failed five times. The rds function's log says why.
      AlarmActions: [!Ref Topic]
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt RdsDeadLetterQueue.QueueName}]
      Period: 300
      Statistic: Maximum

  SitesDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasSites
    Properties:
      AlarmDescription: A message failed five times. The sites function's log says why.
      AlarmActions: [!Ref Topic]
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt SitesDeadLetterQueue.QueueName}]
      Period: 300
      Statistic: Maximum

  SweepDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A message failed five times. The sweep function's log says why.
      AlarmActions: [!Ref Topic]
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt SweepDeadLetterQueue.QueueName}]
      Period: 300
      Statistic: Maximum

  # One for each function. Two retries, each after a VisibilityTimeout, stay under 1800 seconds.
  DnsOldMessagesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasFullMonitoring
    Properties:
      AlarmDescription: A message has waited 30 minutes for the dns function.
      AlarmActions: [!Ref Topic]
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt DnsQueue.QueueName}]
      Period: 300
      Statistic: Maximum

  NetworkOldMessagesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasFullMonitoring
    Properties:
      AlarmDescription: A message has waited 30 minutes for the network function.
      AlarmActions: [!Ref Topic]
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt NetworkQueue.QueueName}]
      Period: 300
      Statistic: Maximum

  RdsOldMessagesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasFullMonitoring
    Properties:
      AlarmDescription: A message has waited 30 minutes for the rds function.
      AlarmActions: [!Ref Topic]
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt RdsQueue.QueueName}]
      Period: 300
      Statistic: Maximum

  SitesOldMessagesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasSitesAndFullMonitoring
    Properties:
      AlarmDescription: A message has waited 30 minutes for the sites function.
      AlarmActions: [!Ref Topic]
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt SitesQueue.QueueName}]
      Period: 300
      Statistic: Maximum

  SweepOldMessagesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasFullMonitoring
    Properties:
      AlarmDescription: A message has waited 30 minutes for the sweep function.
      AlarmActions: [!Ref Topic]
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt SweepQueue.QueueName}]
      Period: 300
      Statistic: Maximum

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasFullMonitoring
    Properties:
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region} # Dashboards are global.
      # In a list of metrics, "..." repeats the row above up to its last value.
      DashboardBody: !Sub
        - |
          {"widgets": [
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Drift", "region": "${AWS::Region}",
              "stat": "Sum", "period": 900, "metrics": [
                ["Driftless", "Drift", "Stack", "${AWS::StackName}", "Kind", "dns"],
                ["...", "network_acl"],
                ["...", "security_group"],
                ["...", "rds"]${SiteKinds}]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Repairs", "region": "${AWS::Region}",
              "stat": "Sum", "period": 900, "metrics": [
                ["Driftless", "Repairs", "Stack", "${AWS::StackName}", "Kind", "dns"],
                ["...", "network_acl"],
                ["...", "security_group"],
                ["...", "rds"]${SiteKinds}]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Held", "region": "${AWS::Region}",
              "stat": "Sum", "period": 900, "metrics": [
                ["Driftless", "Held", "Stack", "${AWS::StackName}", "Kind", "dns"],
                ["...", "network_acl"],
                ["...", "security_group"],
                ["...", "rds"]${SiteKinds}]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Failures", "region": "${AWS::Region}",
              "stat": "Sum", "period": 900, "metrics": [
                ["Driftless", "Failures", "Stack", "${AWS::StackName}", "Kind", "dns"],
                ["...", "network_acl"],
                ["...", "security_group"],
                ["...", "rds"]${SiteKinds}]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Event to repair, p95 (ms)", "region": "${AWS::Region}",
              "stat": "p95", "period": 900, "metrics": [
                ["Driftless", "EventToRepair", "Stack", "${AWS::StackName}", "Kind", "dns"],
                ["...", "network_acl"],
                ["...", "security_group"],
                ["...", "rds"]${SiteKinds}]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Sweeps", "region": "${AWS::Region}",
              "stat": "Sum", "period": 3600, "metrics": [
                ["Driftless", "Sweeps", "Stack", "${AWS::StackName}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Oldest message (s)", "region": "${AWS::Region}",
              "stat": "Maximum", "period": 300, "metrics": [
                ["AWS/SQS", "ApproximateAgeOfOldestMessage",
                  "QueueName", "${DnsQueue.QueueName}"],
                ["...", "${NetworkQueue.QueueName}"],
                ["...", "${RdsQueue.QueueName}"]${SiteMessages},
                ["...", "${SweepQueue.QueueName}"]]}},
            {"type": "metric", "width": 8, "height": 6, "properties": {
              "title": "Dead letters and undelivered events", "region": "${AWS::Region}",
              "stat": "Maximum", "period": 300, "metrics": [
                ["AWS/SQS", "ApproximateNumberOfMessagesVisible",
                  "QueueName", "${DnsDeadLetterQueue.QueueName}"],
                ["...", "${NetworkDeadLetterQueue.QueueName}"],
                ["...", "${RdsDeadLetterQueue.QueueName}"]${SiteDeadLetters},
                ["...", "${SweepDeadLetterQueue.QueueName}"],
                ["...", "${UndeliveredQueue.QueueName}"]]}}
          ]}
        - SiteKinds: !If
            - HasSites
            - ', ["...", "bigip_virtual_address"], ["...", "openstack_security_group"]'
            - ""
          SiteMessages: !If [HasSites, !Sub ', ["...", "${SitesQueue.QueueName}"]', ""]
          SiteDeadLetters: !If [HasSites, !Sub ', ["...", "${SitesDeadLetterQueue.QueueName}"]', ""]

Outputs:
  EventBusArn:
    Description: The HubEventBusArn of deploy/spoke.yaml.
    Value: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
  WorkerRoleArns:
    Description: The HubRoleArns of deploy/spoke.yaml.
    Value: !Sub ${DnsRole.Arn},${NetworkRole.Arn},${RdsRole.Arn}
  UndeliveredQueueUrl:
    Value: !Ref UndeliveredQueue
  LedgerTable:
    Value: !Ref Ledger
  TopicArn:
    Value: !Ref Topic
  DnsFunctionName:
    Value: !Ref DnsFunction
  DnsRoleArn:
    Value: !GetAtt DnsRole.Arn
  DnsQueueUrl:
    Value: !Ref DnsQueue
  DnsDeadLetterQueueUrl:
    Value: !Ref DnsDeadLetterQueue
  NetworkFunctionName:
    Value: !Ref NetworkFunction
  NetworkRoleArn:
    Value: !GetAtt NetworkRole.Arn
  NetworkQueueUrl:
    Value: !Ref NetworkQueue
  NetworkDeadLetterQueueUrl:
    Value: !Ref NetworkDeadLetterQueue
  RdsFunctionName:
    Value: !Ref RdsFunction
  RdsRoleArn:
    Value: !GetAtt RdsRole.Arn
  RdsQueueUrl:
    Value: !Ref RdsQueue
  RdsDeadLetterQueueUrl:
    Value: !Ref RdsDeadLetterQueue
  SitesFunctionName:
    Condition: HasSites
    Value: !Ref SitesFunction
  SitesRoleArn:
    Condition: HasSites
    Value: !GetAtt SitesRole.Arn
  SitesQueueUrl:
    Condition: HasSites
    Value: !Ref SitesQueue
  SitesDeadLetterQueueUrl:
    Condition: HasSites
    Value: !Ref SitesDeadLetterQueue
  SweepFunctionName:
    Value: !Ref SweepFunction
  SweepRoleArn:
    Value: !GetAtt SweepRole.Arn
  SweepQueueUrl:
    Value: !Ref SweepQueue
  SweepDeadLetterQueueUrl:
    Value: !Ref SweepDeadLetterQueue
